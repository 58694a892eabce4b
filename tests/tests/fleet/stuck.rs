//! Nodes learn that their publisher is stuck.

use std::fs;

use sup_tests::{Publisher, Site};

use crate::people::{publisher, run, take_down, with_users};
use crate::wrong_clock::{HOUR, causes_at, has_keys_at, run_at};

const METRICS: &str = "status.metrics_file = 'sup.prom'";

fn fleet() -> (Publisher, Site) {
    let publisher = publisher(59);
    publisher.configure(METRICS).sync().succeeds();
    with_users(&publisher, 60).sync().succeeds();
    let node = publisher.node_at(&publisher.url(), "max_age = '3h'");
    node.configure(METRICS).sync().succeeds();
    (publisher, node)
}

fn has_metric(site: &Site, line: &str) -> bool {
    let metrics = fs::read_to_string(site.path("sup.prom")).unwrap();
    metrics.lines().any(|it| it == line)
}

/// After a sync of the node.
fn news(node: &Site) -> serde_json::Value {
    node.sync().succeeds();
    run(node, "status --json").json()["publisher_stuck"].take()
}

#[test]
fn a_node_shows_it_everywhere_until_the_publisher_recovers() {
    let (publisher, node) = fleet();
    with_users(&publisher, 30).sync().exits(3);
    let why = "its guard refuses (it would take away 30 of 60";
    for _ in 0..2 {
        node.sync().succeeds().complains(why);
    }
    let status = run(&node, "status").exits(1);
    status.says("stuck (guard) since").complains(why);
    assert_eq!(causes_at(&node, 0), ["publisher"]);
    run(&node, "doctor").exits(1).says(why);
    assert!(has_metric(&node, "sup_publisher_stuck 1"));

    with_users(&publisher, 60).sync().succeeds();
    node.sync().succeeds().has_no_complaint();
    run(&node, "status").succeeds();
    assert!(has_metric(&node, "sup_publisher_stuck 0"));
}

#[test]
fn only_a_new_cause_makes_a_new_snapshot_and_no_lock_clears_it() {
    let (publisher, node) = fleet();
    with_users(&publisher, 30).sync().exits(3);
    let (first, snapshot) = (news(&node), publisher.snapshot());
    with_users(&publisher, 29);
    run_at(&publisher, 2 * HOUR, "sync").exits(3);
    assert_eq!(publisher.snapshot(), snapshot);
    run(&publisher, "lock u1").succeeds();
    assert_eq!(news(&node), first);

    let _down = take_down(&publisher, "source");
    run_at(&publisher, HOUR, "sync").exits(1);
    let second = news(&node);
    assert_eq!([&second["cause"], &second["detail"]], ["source", ""]);
    assert_eq!(second["since"], first["since"]);
}

#[test]
fn a_hold_is_told_at_once_and_does_not_run_out_the_nodes_max_age() {
    let (publisher, node) = fleet();
    run(&publisher, "rollback").succeeds();
    assert_eq!(news(&node)["cause"], "hold");
    run_at(&publisher, 2 * HOUR, "sync").exits(3);
    run_at(&node, 2 * HOUR, "sync").succeeds();
    assert!(has_keys_at(&node, 4 * HOUR));
    run(&publisher, "sync --force").succeeds();
    assert!(news(&node).is_null());
}

#[test]
fn a_publisher_shows_the_serial_that_is_in_place() {
    let (publisher, node) = fleet();
    run(&publisher, "lock u1").succeeds();
    let _down = take_down(&publisher, "source");
    publisher.sync().exits(1);
    node.sync().succeeds();
    let serial = |site: &Site| run(site, "status --json").json()["snapshot"]["serial"].take();
    let sent = serial(&node);
    let _gone = take_down(&publisher, "www");
    run(&publisher, "lock u2").exits(4);
    assert_eq!(serial(&publisher), sent);
    run(&publisher, "status").says(&format!("serial {sent} of default"));
    assert!(has_metric(
        &publisher,
        &format!("sup_snapshot_serial {sent}")
    ));
}
