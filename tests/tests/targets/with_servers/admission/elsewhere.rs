//! The namespaces that are not listed.

use serde_json::{Value, json};
use sup_tests::loopback::wait_until;

use super::bridge::{Bridge, JOB_CONTROLLER, pod, scheduled_by, with_templates};

const SCHEDULER: &str = "slurm-bridge-scheduler";
const WHY: &str = "only in the namespaces that SUP guards";

fn is_denied(bridge: &Bridge, who: &str, namespace: &str, object: &Value) -> bool {
    let options = format!(" --namespace={namespace} --dry-run=server");
    let outcome = bridge.create(who, object, &options);
    let is_denied = outcome.stderr.contains(WHY);
    outcome.exits(is_denied.into());
    is_denied
}

pub fn only_the_bridges_scheduler_is_denied(bridge: &Bridge) {
    let own = scheduled_by(SCHEDULER, &pod("bob", "sup"));
    wait_until(WHY, || is_denied(bridge, "bob", "other", &own));
    assert!(is_denied(bridge, JOB_CONTROLLER, "other", &own));
    bridge.admits("bob", &own);
    for object in with_templates("alice") {
        let bridged = scheduled_by(SCHEDULER, &object);
        assert!(is_denied(bridge, "bob", "other", &bridged), "{bridged}");
        assert!(!is_denied(bridge, "bob", "other", &object), "{object}");
    }

    let deployment = with_templates("alice").pop().unwrap();
    let elsewhere = " --namespace=other";
    bridge.create("bob", &deployment, elsewhere).succeeds();
    let switch = |name| {
        let patch = json!({"spec": {"template": {"spec": {"schedulerName": name}}}});
        bridge.kubectl(
            "bob",
            &format!("patch deployment/work -p {patch}{elsewhere}"),
        )
    };
    switch(SCHEDULER).exits(1).complains(WHY);
    switch("second").succeeds();

    bridge.configure("scheduler_names = ['first', 'second']\n");
    bridge.site.sync().succeeds();
    let renamed = scheduled_by("second", &pod("bob", "sup"));
    wait_until(WHY, || is_denied(bridge, "bob", "other", &renamed));
    assert!(!is_denied(bridge, "bob", "other", &own));
    // What was there before the rule can be wound down.
    let pause = format!("rollout pause deployment/work{elsewhere}");
    bridge.kubectl("bob", &pause).succeeds();
}

/// For a bridge that lacks a shard. The next sync mends what this breaks.
pub fn no_fault_stops_other_pods(bridge: &Bridge) {
    let root = "root --as-group=system:masters";
    let plain = pod("", "");
    let bridged = scheduled_by(SCHEDULER, &plain);
    assert!(is_denied(bridge, root, "kube-system", &bridged));
    assert!(!is_denied(bridge, root, "kube-system", &plain));

    let patch = json!({"spec": {"validations": [{"expression": "object.spec.missing==1"}]}});
    let edit = format!("patch validatingadmissionpolicy sup-scheduler --type=merge -p {patch}");
    bridge.admin(&edit).succeeds();
    wait_until("the expression fails", || {
        !is_denied(bridge, root, "kube-system", &bridged)
    });
    assert!(!is_denied(bridge, root, "kube-system", &plain));
}
