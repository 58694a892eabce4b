//! A cluster whose namespace `jobs` is open to all, and a site that guards it.

use std::io::Write;

use serde_json::{Value, json};
use sup_tests::kubernetes::Kubernetes;
use sup_tests::loopback::wait_until;
use sup_tests::{Outcome, Run, Site};
use tempfile::NamedTempFile;

pub const USER: &str = "slurmjob.slinky.slurm.net/user-id";
pub const ACCOUNT: &str = "slurmjob.slinky.slurm.net/account";
pub const JOB_CONTROLLER: &str = "system:serviceaccount:kube-system:job-controller";
pub const PASSWD: &str = "alice:x:5001:5000:::\nbob:x:5002:5000:::\ncarol:x:5003:6002:::\n";
pub const GROUP: &str = "crew:x:5000:\nProj-A:x:6001:alice\nproj-b:x:6002:\n";
pub const SCHEDULING: &str = "scheduling.k8s.io/v1alpha2";
const RBAC: &str = "rbac.authorization.k8s.io";

pub struct Bridge {
    pub cluster: Kubernetes,
    pub site: Site,
}

impl Bridge {
    /// SUP has the rights that the docs name, and no others.
    pub fn start() -> Self {
        // Its own kinds in this API group would hide the CRDs that stand in for those of 1.36.
        let cluster = Kubernetes::with_flags(&[
            "--runtime-config=scheduling.k8s.io/v1=false",
            "--disable-admission-plugins=Priority",
        ]);
        let site = Site::new();
        let verbs = ["get", "create", "update"];
        let publisher = json!({"kind": "ServiceAccount", "name": "publisher", "namespace": "sup"});
        let everyone = json!({"kind": "Group", "name": "system:authenticated"});
        let mut items = Vec::from(["jobs", "other", "sup"].map(|name| core("Namespace", name)));
        items.push(core("ServiceAccount", "publisher"));
        items[3]["metadata"]["namespace"] = "sup".into();
        let admission = json!({
            "apiGroups": ["admissionregistration.k8s.io"],
            "resources": ["validatingadmissionpolicies", "validatingadmissionpolicybindings"],
            "verbs": verbs,
        });
        let star = json!({
            "apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["*"], "verbs": ["get"],
        });
        let maps = json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs});
        let all = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]});
        items.extend(grant("admission", None, admission, &publisher));
        items.extend(grant("star", None, star, &publisher));
        items.extend(grant("maps", Some("sup"), maps, &publisher));
        items.extend(grant("all", Some("jobs"), all.clone(), &everyone));
        items.extend(grant("all", Some("other"), all, &everyone));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        cluster.create(&list).succeeds();
        site.write("token", cluster.service_account_token("sup", "publisher"));
        site.map("passwd", PASSWD).map("group", GROUP);
        let bridge = Self { cluster, site };
        bridge.configure("");
        bridge
    }

    pub fn configure(&self, more: &str) {
        self.site.configure(&format!(
            "[target.kubernetes]\nnamespaces = ['jobs']\nparameters_namespace = 'sup'\n\
             account_groups = 'proj-*'\nurl = '{}'\nca_file = '{}'\ntoken_file = 'token'\n{more}",
            self.cluster.url(),
            self.cluster.ca_file().display()
        ));
    }

    /// Returns once the binding of the last shard is in force.
    pub fn sync_and_wait(&self) -> Outcome {
        let outcome = self.site.sync().succeeds();
        self.soon_denies(JOB_CONTROLLER, &pod("i", "sup"), "sup-users-15");
        outcome
    }

    /// `arguments` are split at spaces.
    pub fn admin(&self, arguments: &str) -> Outcome {
        self.cluster.kubectl().args(arguments.split(' ')).run()
    }

    /// In `jobs`. `who` is a user's name, and then any `--as-group`.
    pub fn kubectl(&self, who: &str, arguments: &str) -> Outcome {
        self.admin(&format!("--namespace=jobs --as={who} {arguments}"))
    }

    pub fn create(&self, who: &str, object: &Value, options: &str) -> Outcome {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(object.to_string().as_bytes()).unwrap();
        let path = file.path().display();
        self.kubectl(who, &format!("create --validate=false -f {path}{options}"))
    }

    fn submit(&self, who: &str, object: &Value) -> Outcome {
        self.create(who, object, " --dry-run=server")
    }

    #[track_caller]
    pub fn admits(&self, who: &str, object: &Value) {
        self.submit(who, object).succeeds();
    }

    #[track_caller]
    pub fn denies(&self, who: &str, object: &Value, why: &str) {
        self.submit(who, object).exits(1).complains(why);
    }

    /// The API server takes up to a second to notice a change.
    #[track_caller]
    pub fn soon_admits(&self, who: &str, object: &Value) {
        wait_until("it is admitted", || {
            self.submit(who, object).status.success()
        });
    }

    #[track_caller]
    pub fn soon_denies(&self, who: &str, object: &Value, why: &str) {
        wait_until(why, || self.submit(who, object).stderr.contains(why));
    }

    pub fn define_workloads(&self) {
        for (version, kind) in [
            (SCHEDULING, "PodGroup"),
            (SCHEDULING, "Workload"),
            ("scheduling.x-k8s.io/v1", "PodGroup"),
            ("jobset.x-k8s.io/v1", "JobSet"),
            ("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"),
        ] {
            self.define(version, kind, &(kind.to_lowercase() + "s"), "Namespaced");
        }
    }

    /// A CRD that takes any content.
    pub fn define(&self, api_version: &str, kind: &str, plural: &str, scope: &str) {
        let (group, version) = api_version.split_once('/').unwrap();
        let name = format!("{plural}.{group}");
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved"}},
            "spec": {
                "group": group,
                "scope": scope,
                "names": {"kind": kind, "plural": plural},
                "versions": [{
                    "name": version, "served": true, "storage": true,
                    "schema": {"openAPIV3Schema": schema},
                }],
            },
        });
        self.cluster.create(&definition).succeeds();
        wait_until(&name, || {
            self.admin(&format!("get {name}")).status.success()
        });
    }
}

pub fn core(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}})
}

fn grant(name: &str, namespace: Option<&str>, rule: Value, subject: &Value) -> [Value; 2] {
    let kind = namespace.map_or("ClusterRole", |_| "Role");
    let (version, metadata) = (
        format!("{RBAC}/v1"),
        json!({"name": name, "namespace": namespace}),
    );
    [
        json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": [rule]}),
        json!({
            "apiVersion": version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
            "subjects": [subject],
        }),
    ]
}

pub fn workload(version: &str, kind: &str, user: &str, account: &str, spec: Value) -> Value {
    let metadata = json!({"name": "work", "annotations": {USER: user, ACCOUNT: account}});
    json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
}

pub fn pod(user: &str, account: &str) -> Value {
    let spec = json!({"containers": [{"name": "main", "image": "none"}]});
    workload("v1", "Pod", user, account, spec)
}

/// Each kind with templates. All is bob's but the last pod template, which names `user`.
pub fn with_templates(user: &str) -> Vec<Value> {
    let template = |user, restart| {
        let pod = pod(user, "sup");
        let metadata = json!({"labels": {"a": "b"}, "annotations": pod["metadata"]["annotations"]});
        let mut template = json!({"metadata": metadata, "spec": pod["spec"]});
        template["spec"]["restartPolicy"] = json!(restart);
        template
    };
    let (once, always) = (template(user, "Never"), template(user, "Always"));
    let job = json!({
        "metadata": {"annotations": {USER: "bob", ACCOUNT: "sup"}},
        "spec": {"template": once},
    });
    let set = json!({"selector": {"matchLabels": {"a": "b"}}, "template": always});
    let pair = json!({"leaderTemplate": template("bob", "Always"), "workerTemplate": always});
    let kinds = [
        ("batch/v1", "Job", json!({"template": once})),
        (
            "batch/v1",
            "CronJob",
            json!({"schedule": "@daily", "jobTemplate": job}),
        ),
        ("v1", "ReplicationController", json!({"template": always})),
        ("apps/v1", "DaemonSet", set.clone()),
        ("apps/v1", "ReplicaSet", set.clone()),
        ("apps/v1", "StatefulSet", set.clone()),
        (
            "jobset.x-k8s.io/v1",
            "JobSet",
            json!({"replicatedJobs": [{"template": job}]}),
        ),
        (
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            json!({"leaderWorkerTemplate": pair}),
        ),
        ("apps/v1", "Deployment", set),
    ];
    Vec::from(kinds.map(|(version, kind, spec)| workload(version, kind, "bob", "sup", spec)))
}

/// With that scheduler in its own spec, or in each of its pod templates.
pub fn scheduled_by(scheduler: &str, object: &Value) -> Value {
    let named = format!("\"schedulerName\":\"{scheduler}\",\"containers\"");
    serde_json::from_str(&object.to_string().replace("\"containers\"", &named)).unwrap()
}
