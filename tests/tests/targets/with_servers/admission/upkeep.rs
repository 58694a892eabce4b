//! Following the directory, and mending what others have changed.

use serde_json::{Value, json};
use sup_tests::Run;

use super::bridge::{Bridge, GROUP, PASSWD, core, pod};

const KINDS: &str = "configmaps,validatingadmissionpolicies,validatingadmissionpolicybindings";

#[test]
fn the_cluster_follows_the_directory_and_is_mended() {
    let bridge = Bridge::start();
    first_run(&bridge);
    a_name_that_would_split_a_list_is_no_account(&bridge);
    departures_and_rollback(&bridge);
    locks_and_grants(&bridge);
    a_shard_that_is_not_written_names_its_leavers(&bridge);
    mending(&bridge);
    super::kyverno::prints_the_rules_in_force(&bridge);
    a_server_that_stops_watching_is_noticed(&bridge);
}

fn own_objects(bridge: &Bridge) -> Vec<Value> {
    let list = bridge.admin(&format!("get {KINDS} -A -l sup-builder/admission -o json"));
    list.succeeds().json()["items"].as_array().unwrap().clone()
}

fn first_run(bridge: &Bridge) {
    let site = &bridge.site;
    let dry_run = site.builder(&["sync", "--dry-run"]).run();
    dry_run.succeeds().says("create ConfigMap sup-users-0");
    assert!(own_objects(bridge).is_empty());

    let mut foreign = core("ConfigMap", "sup-users-3");
    foreign["metadata"]["namespace"] = "sup".into();
    bridge.cluster.create(&foreign).succeeds();
    site.sync()
        .exits(4)
        .complains("ConfigMap sup-users-3 exists without SUP's label");
    assert_eq!(
        own_objects(bridge).len(),
        15,
        "no binding may lack its shard"
    );
    bridge
        .admin("delete -n sup configmap sup-users-3")
        .succeeds();

    let rename = |to| {
        let patch = json!([{"op": "replace", "path": "/rules/0/resourceNames/0", "value": to}]);
        bridge
            .admin(&format!("patch clusterrole star --type=json -p {patch}"))
            .succeeds();
    };
    rename("none");
    site.sync()
        .exits(4)
        .complains("get on the configmaps named \"*\"");
    rename("*");
    let token = std::fs::read_to_string(site.path("token")).unwrap();
    bridge.sync_and_wait().never_shows(&token);
    let mut kubectl = bridge.cluster.kubectl_with(&token);
    let elsewhere = kubectl.args(["get", "-n", "kube-system", "configmap", "any"]);
    elsewhere.run().exits(1).complains("Forbidden");

    let before = own_objects(bridge);
    assert_eq!(before.len(), 17 + 4 + 19);
    site.sync().succeeds().never_shows("kubernetes");
    assert_eq!(own_objects(bridge), before);
    let explanation = site.builder(&["explain", "alice"]).run();
    explanation.says("may submit to proj-a,sup");
}

fn a_name_that_would_split_a_list_is_no_account(bridge: &Bridge) {
    let site = &bridge.site;
    site.map(
        "group",
        format!("{GROUP}\nproj-x,proj-b' (&):x:6099:alice\n"),
    );
    (site.builder(&["sync", "--dry-run"]).run().succeeds())
        .says("+ group proj-x,proj-b' (&)")
        .complains("is no account")
        .never_shows("ConfigMap");
    site.map("group", GROUP);
}

fn departures_and_rollback(bridge: &Bridge) {
    let site = &bridge.site;
    let mut running = pod("bob", "sup");
    running["metadata"]["name"] = "running".into();
    bridge.create("bob", &running, "").succeeds();
    site.map("passwd", PASSWD.replace("bob:x:5002", "erin:x:5009"));
    site.map("group", GROUP.replace("6002:", "6002:alice"));
    site.sync().succeeds().says("for bob").never_shows("Policy");
    bridge.soon_denies("bob", &pod("bob", "sup"), "not that of an active user");
    bridge.soon_admits("erin", &pod("erin", "sup"));
    bridge.soon_admits("alice", &pod("alice", "proj-b"));
    bridge
        .kubectl("bob", "label pod/running done=yes")
        .succeeds();

    site.builder(&["rollback"]).run().succeeds();
    bridge.soon_admits("bob", &pod("bob", "sup"));
    bridge.soon_denies("erin", &pod("erin", "sup"), "not that of an active user");
    bridge.admits("alice", &pod("alice", "proj-a"));
    site.map("passwd", PASSWD).map("group", GROUP);
    site.builder(&["sync", "--force"]).run().succeeds();
    bridge.soon_denies("alice", &pod("alice", "proj-b"), "does not belong");
}

fn locks_and_grants(bridge: &Bridge) {
    let run = |words: &[&str]| bridge.site.builder(words).run().succeeds();
    let lists = || Vec::from_iter(own_objects(bridge).iter().map(|it| it["data"].clone()));
    let before = lists();
    run(&["lock", "alice"]);
    bridge.soon_denies("alice", &pod("alice", "sup"), "not that of an active user");
    run(&["unlock", "alice"]);
    assert_eq!(lists(), before);

    run(&["rollback"]);
    run(&["lock", "alice"]).says("for alice");
    run(&["unlock", "alice"]);
    bridge.configure("[access]\nlogin = ['proj-a', 'proj-b']");
    run(&["sync", "--force"]);
    let without_bob = lists();
    run(&["grant", "bob", "--until", "1h"]);
    assert_eq!(lists(), before);
    run(&["grant", "--remove", "bob"]);
    assert!(lists() == without_bob && without_bob != before);
    bridge.configure("");
    run(&["sync"]);
    bridge.soon_admits("alice", &pod("alice", "proj-a"));
}

fn a_shard_that_is_not_written_names_its_leavers(bridge: &Bridge) {
    let site = &bridge.site;
    let label = |label| {
        let command = format!("label -n sup configmaps --all sup-builder/admission{label}");
        bridge.admin(&command).succeeds();
    };
    label("-");
    site.map("group", GROUP.replace("6001:alice", "6001:"));
    for _ in 0..2 {
        (site.sync().exits(4))
            .complains("not revoked from alice: can still submit pods to account proj-a,")
            .never_shows("from bob");
    }
    bridge.admits("alice", &pod("alice", "proj-a"));
    label("=sup");
    site.map("group", GROUP).sync().succeeds();
}

fn mending(bridge: &Bridge) {
    let site = &bridge.site;
    let doctor = || site.builder(&["doctor"]).run();
    doctor().says("its admission rules agree with the directory");
    bridge
        .admin("delete -n sup configmap sup-users-15")
        .succeeds();
    bridge.soon_denies("i", &pod("i", "sup"), "no params found");
    super::elsewhere::no_fault_stops_other_pods(bridge);
    doctor()
        .says("still to do: create ConfigMap sup-users-15")
        .says("update ValidatingAdmissionPolicy sup-scheduler");

    // With this policy gone, the probe's must keep the API server watching ConfigMaps.
    bridge
        .admin("delete validatingadmissionpolicy sup-users")
        .succeeds();
    let patch = json!({"spec": {"validationActions": ["Audit"]}});
    let binding = "validatingadmissionpolicybinding sup-annotations";
    bridge
        .admin(&format!("patch {binding} --type=merge -p {patch}"))
        .succeeds();
    bridge
        .admin(&format!("annotate {binding} note=mine"))
        .succeeds();
    bridge.soon_admits("bob", &pod("alice", ""));

    bridge
        .sync_and_wait()
        .says("create ConfigMap sup-users-15")
        .says("update ValidatingAdmissionPolicyBinding sup-annotations")
        .says("create ValidatingAdmissionPolicy sup-users");
    bridge.admits("alice", &pod("alice", "sup"));
    bridge.denies("alice", &pod("alice", ""), "must both be set");
    bridge
        .admin(&format!("get {binding} -o yaml"))
        .says("note: mine");
}

/// Whether the watch ends depends on the server's version. A leaver must not stay in unnoticed.
fn a_server_that_stops_watching_is_noticed(bridge: &Bridge) {
    bridge
        .admin("delete validatingadmissionpolicybindings --all --wait=false")
        .succeeds();
    bridge.soon_admits("bob", &pod("alice", ""));
    bridge.soon_admits("i", &pod("i", "sup"));
    bridge.sync_and_wait();
    bridge
        .site
        .map("passwd", PASSWD.replace("bob:x:5002", "erin:x:5009"));
    let outcome = bridge.site.sync();
    if outcome.status.success() {
        bridge.denies("bob", &pod("bob", "sup"), "not that of an active user");
    } else {
        outcome.exits(4).complains("Restart kube-apiserver");
        bridge.admits("bob", &pod("bob", "sup"));
    }
}
