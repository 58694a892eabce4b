//! Both kinds of policy in Kyverno's own engine, by its CLI. That judges each object as if it were
//! being created, and runs no webhook.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use sup_tests::{Run, artifacts};

use crate::with_servers::admission::bridge::{
    Bridge, JOB_CONTROLLER, SCHEDULING, pod, scheduled_by, with_templates, workload,
};

const CLI: &str = "cli.kyverno.io/v1alpha1";
const VALIDATING: &str = "KyvernoValidatingPolicy";

#[test]
fn kyverno_judges_as_the_api_server_does() {
    let bridge = Bridge::start();
    bridge.define_workloads();
    bridge.configure("policies = false\nowned_pod_groups = 'all'\n");
    bridge.site.sync().succeeds();
    print_policies(&bridge);
    stored_objects(&bridge);
    pods_with_a_scheduling_group(&bridge);
}

fn print_policies(bridge: &Bridge) {
    let print = |kind| {
        let printed = bridge.site.builder(&["kyverno", "--kind", kind]).run();
        printed.succeeds().stdout
    };
    bridge.site.write("new.yaml", print("ValidatingPolicy"));
    // The CLI crashes on a ClusterPolicy's webhookConfiguration, which comes last and is not for it.
    let older = print("ClusterPolicy");
    let (older, _) = older.split_once("  webhookConfiguration:").unwrap();
    bridge.site.write("old.yaml", older);
}

fn stored_objects(bridge: &Bridge) {
    let bridged = |object: &Value| scheduled_by("slurm-bridge-scheduler", object);
    let group = |kind, user| workload(SCHEDULING, kind, user, "sup", json!({}));
    let mut joining = pod("bob", "sup");
    joining["metadata"]["labels"] = json!({"scheduling.x-k8s.io/pod-group": "alice--a"});
    let [own, borrowed] = ["bob", "alice"].map(|user| with_templates(user).remove(1));
    let cases = [
        ("jobs", bridged(&pod("bob", "sup")), None),
        ("jobs", own.clone(), None),
        ("jobs", group("PodGroup", "bob"), None),
        ("other", pod("alice", "sup"), None),
        ("jobs", pod("alice", "sup"), Some("users")),
        ("jobs", pod("bob", "proj-a"), Some("users")),
        ("jobs", group("PodGroup", "alice"), Some("users")),
        ("jobs", group("Workload", "nobody"), Some("users")),
        ("jobs", pod("", ""), Some("annotations")),
        ("jobs", borrowed, Some("annotations")),
        ("jobs", joining, Some("annotations")),
        ("other", bridged(&pod("bob", "sup")), Some("scheduler")),
        ("other", bridged(&own), Some("scheduler")),
    ];
    let mut expected = BTreeSet::new();
    for (index, (namespace, mut object, policy)) in cases.into_iter().enumerate() {
        object["metadata"]["name"] = format!("case-{index}").into();
        object["metadata"]["namespace"] = namespace.into();
        bridge.cluster.create(&object).succeeds();
        for source in ["kyverno", VALIDATING] {
            expected.extend(policy.map(|it| format!("{source} sup-{it} fail case-{index}")));
        }
    }
    let arguments = ["old.yaml", "new.yaml", "--cluster"];
    assert_eq!(objections(bridge, "bob", &arguments), expected);
}

/// From a file, since the API server is too old to store that field. The CLI has no ConfigMaps then.
fn pods_with_a_scheduling_group(bridge: &Bridge) {
    let member = |name: &str, group: &str, owner: &str, labels: Value| {
        let mut pod = pod("bob", "sup");
        pod["spec"]["schedulingGroup"] = json!({"podGroupName": group});
        let metadata = &mut pod["metadata"];
        metadata["name"] = name.into();
        metadata["namespace"] = "jobs".into();
        metadata["labels"] = labels;
        metadata["ownerReferences"] =
            json!([{"apiVersion": "batch/v1", "kind": owner, "name": "a", "uid": "1"}]);
        pod.to_string()
    };
    let of_set = json!({"jobset.sigs.k8s.io/jobset-name": "a"});
    let pods = [
        member("job", "a-5d8f", "Job", json!({})),
        member("own", "bob--a", "Job", of_set.clone()),
        member("set", "a-5d8f", "Job", of_set),
        member("stateful", "a-5d8f", "StatefulSet", json!({})),
    ];
    bridge.site.write("pods.yaml", pods.join("\n---\n"));
    let found = objections(bridge, JOB_CONTROLLER, &["new.yaml", "-r", "pods.yaml"]);
    let expected = ["set", "stateful"].map(|it| format!("{VALIDATING} sup-annotations fail {it}"));
    let [annotations, users] = ["sup-annotations", "sup-users"]
        .map(|policy| Vec::from_iter(found.iter().filter(|it| it.contains(policy)).cloned()));
    assert_eq!(annotations, expected);
    assert_eq!(users.len(), pods.len(), "a missing shard admits nobody");
}

/// `SOURCE POLICY RESULT OBJECT` for each result that would deny.
fn objections(bridge: &Bridge, submitter: &str, arguments: &[&str]) -> BTreeSet<String> {
    let write = |kind: &str, field: &str, content: Value| {
        let file =
            json!({"apiVersion": CLI, "kind": kind, "metadata": {"name": "a"}, field: content});
        bridge.site.write(&format!("{kind}.yaml"), file.to_string());
    };
    let user = json!({"username": submitter, "groups": ["system:authenticated"]});
    write("UserInfo", "userInfo", user);
    let namespaces = ["jobs", "other"]
        .map(|name| json!({"name": name, "labels": {"kubernetes.io/metadata.name": name}}));
    write("Values", "namespaceSelector", json!(namespaces));

    let mut kyverno = bridge.cluster.client(installed_cli());
    kyverno.current_dir(bridge.site.path("."));
    kyverno.arg("apply").args(arguments);
    kyverno.args(["--userinfo=UserInfo.yaml", "--values-file=Values.yaml"]);
    kyverno.args(["--policy-report", "--output-format=json"]);
    let report = kyverno.run().exits(1).json();
    let results = report["results"].as_array().unwrap().iter();
    let results = results.filter(|it| it["result"] != "pass" && it["result"] != "skip");
    let line = |it: &Value| {
        let name = &it["resources"][0]["name"];
        let fields = [&it["source"], &it["policy"], &it["result"], name];
        fields.map(|field| field.as_str().unwrap()).join(" ")
    };
    results.map(line).collect()
}

fn installed_cli() -> PathBuf {
    let prefix = artifacts::target_dir("servers").join("kyverno");
    let program = prefix.join("bin/kyverno");
    if !program.exists() {
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "-qy", "-c", "conda-forge", "kyverno-cli", "-p"]);
        micromamba.arg(prefix).run().succeeds();
    }
    program
}
