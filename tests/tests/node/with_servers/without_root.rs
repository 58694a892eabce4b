//! What `status` and `doctor` tell somebody who is not root.

use serde_json::Value;
use sup_tests::Outcome;
use sup_tests::host::Host;
use sup_tests::loopback::wait_until;

use super::{Cluster, EVERYTHING, host};

#[track_caller]
pub fn as_nobody(host: &Host, command: &str) -> Outcome {
    host.sh(&format!(
        "setpriv --reuid 65534 --regid 65534 --clear-groups {command}"
    ))
}

/// The causes, once it is seen that root gets the same.
#[track_caller]
fn causes(host: &Host) -> Vec<String> {
    let essence = |outcome: Outcome| {
        let status = outcome.json();
        let problems = status["problems"].as_array().unwrap().iter();
        let causes = Vec::from_iter(problems.map(|it| it["cause"].as_str().unwrap().to_owned()));
        let fields = [
            "generation",
            "totals",
            "last_good_run",
            "held_since",
            "running_since",
            "guard",
        ];
        (causes, outcome.status, fields.map(|it| status[it].clone()))
    };
    let own = essence(as_nobody(host, "sup-builder status --json"));
    assert_eq!(own, essence(host.builder(&["status", "--json"])));
    own.0
}

#[test]
fn status_gives_the_same_verdict_as_for_root_but_no_error_text_and_no_name() {
    let host = host(EVERYTHING);
    host.set_up().sh("umask 077; sup-builder sync").succeeds();
    assert_eq!(causes(&host), [""; 0]);
    as_nobody(&host, "sup-builder status --max-age 1h")
        .succeeds()
        .says("status:        healthy");

    host.map("passwd", "# nobody\n").sync().exits(3);
    assert_eq!(causes(&host), ["guard"]);
    let status = as_nobody(&host, "sup-builder status --json").never_shows("boris");
    assert_eq!(status.json()["unrevoked"], Value::Null);

    host.people(&["amara"]).sync().succeeds();
    host.builder(&["rollback"]).succeeds();
    assert_eq!(causes(&host), ["hold"]);
    host.builder(&["sync", "--force"]).succeeds();

    host.sh("rm /etc/sup/source/passwd; sup-builder sync")
        .exits(1);
    assert_eq!(causes(&host), ["last-run"]);
    as_nobody(&host, "cat /var/lib/sup/runs.json")
        .succeeds()
        .never_shows("/etc/sup");
    as_nobody(&host, "ls /var/lib/sup/state").complains("Permission denied");
    as_nobody(&host, "flock /var/lib/sup/sync-mark true").complains("Permission denied");
}

#[test]
fn status_tells_a_sync_that_runs_from_one_that_was_killed() {
    let host = host("");
    host.set_up();
    // Nothing answers on this port, so the sync goes on trying.
    let source = "[source]\ntype = 'http'\npasswd_url = 'http://127.0.0.1:9/'\nretries = 99";
    host.write("/etc/sup/sup.toml", source);
    host.sh("sup-builder sync >/dev/null 2>&1 & echo $! >/run/pid")
        .succeeds();
    wait_until("the sync runs", || {
        !as_nobody(&host, "sup-builder status --json").json()["running_since"].is_null()
    });
    assert_eq!(causes(&host), [""; 0]);
    host.sh("kill -9 $(cat /run/pid)").succeeds();
    wait_until("it has died", || causes(&host) == ["last-run"]);
}

#[test]
fn doctor_takes_a_closed_configuration_for_no_fault() {
    let host = host(EVERYTHING);
    host.set_up().sh("chmod 700 /etc/sup").succeeds();
    as_nobody(&host, "sup-builder doctor")
        .succeeds()
        .says("configuration: not checked")
        .says("ok       cache: ");
}
