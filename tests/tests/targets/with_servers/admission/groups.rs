//! The ways by which a pod takes its user from another object.

use serde_json::{Value, json};

use super::bridge::{Bridge, JOB_CONTROLLER, SCHEDULING, USER, pod, with_templates, workload};

const COSCHEDULING: &str = "scheduling.x-k8s.io/pod-group";
const NOT_OWN: &str = "to join must begin with the user-id and --, as in bob--training";

fn group(kind: &str, name: &str, user: &str) -> Value {
    let mut group = workload(SCHEDULING, kind, user, "sup", json!({}));
    group["metadata"]["name"] = name.into();
    group
}

fn job_as_owner() -> Value {
    json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "a", "uid": "1", "controller": true}])
}

fn labelled(mut object: Value, label: &str, value: &str) -> Value {
    object["metadata"]["labels"][label] = value.into();
    object
}

pub fn a_group_is_its_makers(bridge: &Bridge) {
    for kind in ["PodGroup", "Workload"] {
        bridge.admits("bob", &group(kind, "any", "bob"));
        bridge.admits("bob", &group(kind, "bob--a--b", "bob"));
        bridge.denies("bob", &group(kind, "any", "alice"), "may not submit as");
        bridge.denies("bob", &group(kind, "any", ""), "must both be set");
        bridge.denies("bob", &group(kind, "alice--a", "bob"), "must begin");

        let mut generated = group(kind, "job-5d8f", "");
        generated["metadata"]["annotations"].take();
        bridge.denies(JOB_CONTROLLER, &generated, "must both be set");
        generated["metadata"]["ownerReferences"] = job_as_owner();
        bridge.admits(JOB_CONTROLLER, &generated);
        generated["metadata"]["name"] = "bob--job-5d8f".into();
        bridge.denies(JOB_CONTROLLER, &generated, "must begin");

        bridge
            .create("bob", &group(kind, "kept", "bob"), "")
            .succeeds();
        let patch = json!({"metadata": {"annotations": {USER: "alice"}}});
        let patch = format!("patch {kind}.v1alpha2.scheduling.k8s.io/kept --type=merge -p {patch}");
        (bridge.kubectl("bob", &patch).exits(1)).complains("cannot be changed");
    }
}

pub fn nobody_joins_anothers_group(bridge: &Bridge) {
    let joining = |name: &str| {
        let mut of_workload = group("PodGroup", "any", "bob");
        of_workload["spec"] = json!({"podGroupTemplateRef": {"workload": {"workloadName": name}}});
        // This server drops schedulingGroup from its own kinds, but not from a JobSet's template.
        let mut kinds = with_templates("bob").into_iter();
        let mut set = kinds.find(|it| it["kind"] == "JobSet").unwrap();
        set["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["schedulingGroup"] =
            json!({"podGroupName": name});
        let mut job = with_templates("bob").remove(0);
        job["spec"]["template"] = labelled(job["spec"]["template"].take(), COSCHEDULING, name);
        let leader = "leaderworkerset.sigs.k8s.io/group-key";
        let pods = [COSCHEDULING, leader].map(|label| labelled(pod("bob", "sup"), label, name));
        [of_workload, set, job].into_iter().chain(pods)
    };
    joining("bob--a").for_each(|it| bridge.admits("bob", &it));
    for name in ["alice--a", "bob", "bobby--a"] {
        joining(name).for_each(|it| bridge.denies("bob", &it, NOT_OWN));
    }

    let mut older = labelled(pod("bob", "sup"), COSCHEDULING, "older");
    older["metadata"]["name"] = "member".into();
    bridge.create(JOB_CONTROLLER, &older, "").succeeds();
    let label = |who, label| bridge.kubectl(who, &format!("label --overwrite pod/member {label}"));
    label("bob", "note=fine").succeeds();
    let hers = format!("{COSCHEDULING}=alice--a");
    label("bob", &hers).exits(1).complains(NOT_OWN);

    let (job_id, why) = (
        "scheduler.slinky.slurm.net/slurm-jobid",
        "only Slurm-bridge",
    );
    let into_job = format!("{job_id}=7");
    bridge.denies("bob", &labelled(pod("bob", "sup"), job_id, "7"), why);
    label("bob", &into_job).exits(1).complains(why);
    let scheduler = "system:serviceaccount:slurm:slurm-bridge-scheduler";
    label(scheduler, &into_job).succeeds();
    label("bob", "note=still").succeeds();
}

pub fn only_native_groups_are_owned_unless_the_site_chooses(bridge: &Bridge) {
    let mut of_workload = group("PodGroup", "any", "bob");
    of_workload["spec"] = json!({"podGroupTemplateRef": {"workload": {"workloadName": "ours"}}});
    bridge.configure("");
    bridge.site.sync().succeeds();
    bridge.soon_admits("bob", &labelled(pod("bob", "sup"), COSCHEDULING, "ours"));
    bridge.denies("bob", &of_workload, NOT_OWN);

    bridge.configure("owned_pod_groups = 'none'\n");
    bridge.site.sync().succeeds();
    bridge.soon_admits("bob", &of_workload);
    bridge.denies("bob", &group("Workload", "ours", "alice"), "may not submit");
}

pub fn owners_stay_as_they_were(bridge: &Bridge) {
    let set_owners = |who, object: &str, owners: Value| {
        let patch = json!({"metadata": {"ownerReferences": owners}});
        bridge.kubectl(who, &format!("patch {object} --type=merge -p {patch}"))
    };
    let mut orphan = pod("bob", "sup");
    orphan["metadata"]["name"] = "orphan".into();
    bridge.create("bob", &orphan, "").succeeds();
    let adopt = || set_owners(JOB_CONTROLLER, "pod/orphan", job_as_owner());
    adopt().exits(1).complains("may be adopted");

    let bind = |metadata: Value| {
        let target = json!({"name": "node"});
        let binding =
            json!({"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": target});
        let path = " --raw=/api/v1/namespaces/jobs/pods/orphan/binding";
        [path, ""].map(|how| bridge.create("bob", &binding, how))
    };
    for outcome in bind(json!({"name": "orphan", "annotations": {USER: "alice"}})) {
        outcome.exits(1).complains("cannot be changed");
    }
    let [first, _] = bind(json!({"name": "orphan"}));
    first.succeeds();
    adopt().succeeds();

    let mut between = with_templates("bob").remove(0);
    between["metadata"] = json!({"name": "between", "ownerReferences": job_as_owner()});
    bridge.create(JOB_CONTROLLER, &between, "").succeeds();
    (set_owners("bob", "job/between", json!([])).exits(1)).complains("must keep its owner");

    // It stands in for a pod, from which this server would drop the field.
    let spec = json!({"schedulingGroup": {"podGroupName": "job-5d8f"}});
    let mut member = workload("jobset.x-k8s.io/v1", "JobSet", "bob", "sup", spec);
    member["metadata"]["ownerReferences"] = job_as_owner();
    bridge.create(JOB_CONTROLLER, &member, "").succeeds();
    (set_owners("bob", "jobset/work", json!([])).exits(1)).complains("except under a plain Job");
}
