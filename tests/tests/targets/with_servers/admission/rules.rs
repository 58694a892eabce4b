//! What is admitted, and what is denied.

use serde_json::json;

use super::bridge::{ACCOUNT, Bridge, JOB_CONTROLLER, PASSWD, USER, pod, with_templates, workload};
use super::{elsewhere, groups};

const SCHEDULER: &str = "system:serviceaccount:slinky:slurm-bridge-scheduler";
const FROZEN: &str = "cannot be changed after submission";

#[test]
fn work_is_admitted_only_in_the_submitters_own_name_and_accounts() {
    let bridge = Bridge::start();
    bridge.define_workloads();
    let more = "Zoë.Ng@lab:x:5004:5000:::\ndave:x:5005:5000:::\n5002:x:5006:5000:::\n";
    bridge.site.map("passwd", format!("{PASSWD}{more}"));
    bridge.site.map("shadow", "dave:*::::::1:\n");
    bridge.configure(
        "exempt_users = ['portal-*', 'a\"b\\']\nexempt_groups = 'robots'\n\
         owned_pod_groups = 'all'\n\
         [accounts]\nallow_numeric_names = true\n",
    );
    bridge.sync_and_wait();

    users_and_accounts(&bridge);
    exemptions(&bridge);
    templates(&bridge);
    later_changes(&bridge);
    groups::a_group_is_its_makers(&bridge);
    groups::nobody_joins_anothers_group(&bridge);
    groups::owners_stay_as_they_were(&bridge);
    elsewhere::only_the_bridges_scheduler_is_denied(&bridge);
    groups::only_native_groups_are_owned_unless_the_site_chooses(&bridge);

    bridge.configure("user_prefix = 'oidc:'\n");
    bridge.site.sync().succeeds();
    bridge.soon_admits("oidc:alice", &pod("alice", "sup"));
    bridge.denies("alice", &pod("alice", "sup"), "may not submit as alice");
}

fn users_and_accounts(bridge: &Bridge) {
    bridge.admits("alice", &pod("alice", "sup"));
    bridge.admits("alice", &pod("5001", "Proj-A"));
    bridge.admits("carol", &pod("carol", "proj-b"));
    bridge.admits("Zoë.Ng@lab", &pod("Zoë.Ng@lab", "sup"));
    let why = "alice does not belong to the account proj-b, only to proj-a,sup";
    bridge.denies("alice", &pod("alice", "proj-b"), why);
    bridge.denies("alice", &pod("alice", "crew"), "does not belong");
    bridge.denies("alice", &pod("alice", "proj-a,sup"), "does not belong");
    bridge.denies("bob", &pod("alice", "sup"), "bob may not submit as alice");
    bridge.denies("bob", &pod("5001", "sup"), "bob may not submit as 5001");
    // 5002 is one user's name and another's uid.
    for stranger in [
        "dave",
        "root",
        "0",
        "Alice",
        "lice",
        "5002",
        "alice:alice",
        "a\nb",
    ] {
        let why = "is not that of an active user";
        bridge.denies(JOB_CONTROLLER, &pod(stranger, "sup"), why);
    }

    let mut former = pod("bob", "sup");
    former["metadata"]["annotations"]["slinky.slurm.net/user-id"] = "alice".into();
    bridge.denies("bob", &former, "must agree with");

    let mut bare = pod("alice", "");
    bridge.denies("alice", &bare, "must both be set");
    bare["metadata"] = json!({"name": "bare"});
    bridge.denies("alice", &bare, "must both be set");
    bridge.denies(JOB_CONTROLLER, &bare, "must both be set");
    bridge
        .create("alice", &bare, " --namespace=other")
        .succeeds();

    let group = |user, account| {
        workload(
            "scheduling.x-k8s.io/v1",
            "PodGroup",
            user,
            account,
            json!({}),
        )
    };
    bridge.admits("alice", &group("alice", "proj-a"));
    bridge.denies("bob", &group("bob", "proj-a"), "does not belong");
    bridge.denies("bob", &group("alice", "sup"), "may not submit as");
    bridge.denies("bob", &group("", ""), "must both be set");
}

fn exemptions(bridge: &Bridge) {
    for who in [JOB_CONTROLLER, "portal-1", "a\"b\\", "x --as-group=robots"] {
        bridge.admits(who, &pod("alice", "proj-a"));
    }
    bridge.denies("portal-1", &pod("bob", "proj-a"), "does not belong");
    let mut owned = pod("bob", "sup");
    owned["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "hers", "uid": "1"}]);
    bridge.denies("bob", &owned, "only an exempt submitter may add an owner");
    bridge.admits(JOB_CONTROLLER, &owned);
}

fn templates(bridge: &Bridge) {
    for (own, borrowed) in with_templates("bob").iter().zip(with_templates("alice")) {
        bridge.admits("bob", own);
        bridge.denies("alice", own, "alice may not submit as bob");
        bridge.denies("bob", &borrowed, "each template must have the same");
    }
    let deployment = with_templates("bob").pop().unwrap();
    bridge.create("bob", &deployment, "").succeeds();
    let set_image = |who| bridge.kubectl(who, "set image deployment/work main=another");
    set_image("alice")
        .exits(1)
        .complains("may not submit as bob");
    set_image("bob").succeeds();
    bridge
        .kubectl("alice", "label deployment/work seen=yes")
        .succeeds();
}

fn later_changes(bridge: &Bridge) {
    let mut stored = pod("alice", "sup");
    stored["metadata"]["name"] = "kept".into();
    bridge.create("alice", &stored, "").succeeds();
    let annotate = |who: &str, change: &str| {
        bridge.kubectl(who, &format!("annotate --overwrite pod/kept {change}"))
    };
    let node = "slinky.slurm.net/slurm-node";
    annotate("alice", &format!("{node}=n1"))
        .exits(1)
        .complains(&format!("{node} {FROZEN}"));
    annotate(SCHEDULER, &format!("{node}=n1")).succeeds();
    let installed_in = |namespace| SCHEDULER.replace("slinky", namespace);
    let (current, stranger) = (installed_in("slurm"), installed_in("slurm-bridge"));
    annotate(&current, &format!("{node}=n2")).succeeds();
    (annotate(&stranger, &format!("{node}=n3")).exits(1)).complains(FROZEN);
    for change in [
        format!("{node}-"),
        format!("{USER}=bob"),
        format!("{ACCOUNT}=proj-a"),
    ] {
        annotate("alice", &change).exits(1).complains(FROZEN);
    }
    annotate(JOB_CONTROLLER, &format!("{USER}=bob"))
        .exits(1)
        .complains(FROZEN);
    let patch = json!({"metadata": {"annotations": {USER: "bob"}}});
    let by_status = format!("patch pod/kept --subresource=status -p {patch}");
    bridge
        .kubectl("alice", &by_status)
        .exits(1)
        .complains(FROZEN);
    annotate("alice", "note=fine").succeeds();
}
