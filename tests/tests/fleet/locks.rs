//! A publisher's locks and grants reach the nodes, and bring nothing else along.

use std::fs;

use sup_tests::{Publisher, Site};

use crate::people::{count_users, fleet, is_in, publisher, run, take_down, with_users};
use crate::wrong_clock::{HOUR, has_keys_at, run_at};

#[test]
fn a_lock_travels_without_what_the_guard_holds_back_or_its_reason() {
    let (publisher, node) = fleet(60);
    publisher.configure("access.login = ['core']");
    with_users(&publisher, 30).sync().exits(3);
    run(&publisher, "lock u5 --reason phished").succeeds();
    node.sync().succeeds();
    assert!(!is_in(&node, "u5") && is_in(&node, "u59"));
    let listed = run(&node, "lock --list").says("u5 (uid 61005)");
    listed.says("from the publisher").never_shows("phished");

    publisher.map("shadow", "u6:*::::::1:\n").sync().exits(3);
    run(&publisher, "unlock u5").succeeds();
    node.sync().succeeds();
    assert!(is_in(&node, "u5") && !is_in(&node, "u6"));
    assert_eq!(count_users(&node), 60);
}

#[test]
fn a_lock_and_a_grant_reach_those_who_have_no_login_on_the_publisher() {
    let publisher = publisher(6);
    publisher.configure("access.login = ['core']");
    publisher.sync().succeeds();
    let (open, closed) = (publisher.node(), publisher.node());
    open.configure("access.login = true").sync().succeeds();
    let _down = take_down(&publisher, "source");
    run(&publisher, "lock u4").succeeds();
    let granted = run(&publisher, "grant u5 --until 1h").succeeds();
    granted.complains("0.1.0 knows no grants, so it gives none to u5");
    run(&publisher, "grant u3 --until 1h --nodes elsewhere").succeeds();
    open.sync().succeeds();
    closed.sync().succeeds();
    assert!(!is_in(&open, "u4") && is_in(&closed, "u5") && !is_in(&closed, "u3"));

    run(&publisher, "grant --remove u5").succeeds();
    closed.sync().succeeds();
    assert!(!is_in(&closed, "u5"));
}

#[test]
fn a_lock_raises_the_serial_and_gives_the_directory_no_new_lease() {
    let publisher = publisher(3);
    publisher.sync().succeeds();
    let node = publisher.node_at(&publisher.url(), "max_age = '3h'");
    let stamp = |ahead| {
        run_at(&node, ahead, "sync").succeeds();
        run_at(&node, ahead, "status --json").json()["snapshot"].take()
    };
    let (first, bring_back) = (stamp(0), take_down(&publisher, "source"));
    run_at(&publisher, 2 * HOUR, "sync").exits(1);
    fs::remove_file(publisher.file()).unwrap();
    run_at(&publisher, 2 * HOUR, "lock u1").succeeds();
    let second = stamp(2 * HOUR);
    assert!(second["serial"].as_u64() > first["serial"].as_u64());
    assert_eq!(second["signed_at"], first["signed_at"]);
    assert!(has_keys_at(&node, 2 * HOUR) && !has_keys_at(&node, 4 * HOUR));

    bring_back();
    run_at(&publisher, 2 * HOUR, "sync").succeeds();
    stamp(2 * HOUR);
    assert!(has_keys_at(&node, 4 * HOUR));
}

#[test]
fn a_rollback_sends_the_earlier_directory_with_todays_locks() {
    let (publisher, node) = fleet(4);
    run(&publisher, "lock u0").succeeds();
    with_users(&publisher, 5).sync().succeeds();
    run(&publisher, "lock u1").succeeds();
    run(&publisher, "unlock u0").succeeds();
    run(&publisher, "rollback").succeeds();
    run(&publisher, "lock u2").succeeds();
    publisher.sync().exits(3).never_shows("failed");
    node.sync().succeeds();
    let are_in = ["u0", "u1", "u2", "u3", "u4"].map(|it| is_in(&node, it));
    assert_eq!(are_in, [true, false, false, true, false]);
}

#[test]
fn a_lock_under_a_broken_configuration_is_sent_by_the_next_sync_and_keeps_the_way_back() {
    let (publisher, node) = fleet(4);
    with_users(&publisher, 5).sync().succeeds();
    run(publisher.configure("["), "lock u1").exits(4);
    let bring_back = take_down(publisher.configure(""), "source");
    publisher.sync().exits(1);
    node.sync().succeeds();
    assert!(!is_in(&node, "u1") && is_in(&node, "u4"));
    bring_back();
    publisher.sync().succeeds();
    run(&publisher, "rollback").succeeds();
    node.sync().succeeds();
    assert!(!is_in(&node, "u1") && !is_in(&node, "u4"));
}

#[test]
fn a_lock_that_cannot_be_sent_is_named_and_sent_later_with_what_was_outstanding() {
    let (publisher, node) = fleet(6);
    let bring_back = take_down(&publisher, "www");
    with_users(&publisher, 5).sync().exits(4);
    let _down = take_down(&publisher, "source");
    let locked = run(&publisher, "lock u1").exits(4);
    locked.complains("u1: they still have access on the nodes");
    publisher.sync().exits(1);
    let waiting = || run(&publisher, "status --json").json()["unrevoked"].to_string();
    assert!(waiting().contains("\"u1\"") && waiting().contains("\"u5\""));

    bring_back();
    publisher.sync().exits(1);
    assert_eq!(waiting(), "[]");
    node.sync().succeeds();
    assert!(is_in(&node, "u0") && !is_in(&node, "u1") && !is_in(&node, "u5"));
}

#[test]
fn with_a_damaged_archive_a_lock_goes_with_the_snapshot_in_place() {
    let (publisher, node) = fleet(3);
    for name in publisher.files().into_keys() {
        if name.contains("publisher-body") {
            publisher.write(&name, "damaged");
        }
    }
    run(&publisher, "lock u1").succeeds().complains("damaged");
    run(&publisher, "lock u2").succeeds();
    run(&publisher, "unlock u1").succeeds();
    node.sync().succeeds();
    assert!(is_in(&node, "u1") && !is_in(&node, "u2"));
    publisher.sync().succeeds();
    run(&publisher, "lock u0").succeeds().has_no_complaint();
}

#[test]
fn a_lock_leaves_another_publishers_snapshot_and_names_everybody_who_is_locked() {
    let ((own, _), (other, _)) = (fleet(3), fleet(2));
    run(&own, "lock u0").succeeds();
    fs::copy(other.file(), own.file()).unwrap();
    let locked = run(&own, "lock u1").exits(4).complains("did not write");
    locked.complains("from u0").complains("from u1");
    assert_eq!(own.snapshot(), other.snapshot());
}

#[test]
fn a_lock_travels_from_the_state_of_the_first_release_before_any_sync() {
    let publisher = Publisher::new(Site::for_pushes().with_released_state("publisher"));
    run(&publisher, "lock u10").succeeds().has_no_complaint();
    let node = publisher.node();
    node.sync().succeeds();
    node.getent(&["passwd", "u10"]).says("nologin");
    node.getent(&["passwd", "u11"])
        .succeeds()
        .never_shows("nologin");
    run(&publisher, "rollback").succeeds();
    node.sync().succeeds();
    node.getent(&["passwd", "u10"]).says("nologin");
    node.getent(&["passwd", "u0"]).succeeds();
}
