//! A node takes its publisher's locks, whatever keeps it from the rest of the snapshot.

use std::fs;

use sup_tests::{Publisher, Site, ssh_key};

use crate::people::{count_users, is_in, publisher, run, with_users};

/// The node has had 40 users and then 41.
fn fleet() -> (Publisher, Site) {
    let publisher = publisher(40);
    let node = publisher.node();
    for count in [40, 41] {
        with_users(&publisher, count).sync().succeeds();
        node.sync().succeeds();
    }
    (publisher, node)
}

/// Each sync of the node exits with `status`.
fn assert_follows_locks(publisher: &Publisher, node: &Site, status: i32) {
    let (before, count) = (publisher.snapshot(), count_users(node));
    with_users(publisher, 45).sync().succeeds();
    run(publisher, "lock u1").succeeds();
    node.sync().exits(status);
    assert!(!is_in(node, "u1") && is_in(node, "u6"));

    let latest = publisher.snapshot();
    publisher.offer_only(before);
    node.sync().complains("an old copy");
    assert!(!is_in(node, "u1"));

    fs::write(publisher.file(), latest).unwrap();
    run(publisher, "unlock u1").succeeds();
    node.sync().exits(status);
    assert!(is_in(node, "u1"));
    assert_eq!(count_users(node), count);
}

#[test]
fn while_its_own_guard_refuses() {
    let (publisher, node) = fleet();
    node.configure("access.login = ['core']");
    assert_follows_locks(&publisher, &node, 3);
}

#[test]
fn while_its_own_rollback_holds() {
    let (publisher, node) = fleet();
    run(&node, "rollback").succeeds();
    assert_follows_locks(&publisher, &node, 3);
}

#[test]
fn while_it_cannot_take_the_defaults() {
    let (publisher, node) = fleet();
    publisher.configure("node = { sudo_group = 'pwsudo', sudo_gid = 60000 }");
    publisher.sync().succeeds();
    node.sync().succeeds();
    node.configure("accounts.id_pool = '60000-60001'");
    let before = publisher.snapshot();
    run(&publisher, "lock u5").succeeds();
    node.sync().exits(1).complains("cannot take");
    publisher.offer_only(before);
    node.sync().exits(1).complains("an old copy");
    assert!(!is_in(&node, "u5") && is_in(&node, "u6"));
}

#[test]
fn a_lift_brings_back_nothing_that_the_publisher_has_taken_since() {
    let (publisher, node) = fleet();
    run(&node, "rollback").succeeds();
    run(&publisher, "lock u1").succeeds();
    with_users(&publisher, 20).map("shadow", "u2:*::::::1:\n");
    publisher.sync().exits(3);
    node.sync().exits(3);

    publisher.map("sshkey", format!("u1:{}\n", ssh_key(99)));
    run(&publisher, "sync --force").succeeds();
    run(&publisher, "unlock u1").succeeds();
    node.sync().exits(3).complains("besides locking u1, u2");
    assert!(!is_in(&node, "u1") && !is_in(&node, "u2") && is_in(&node, "u30"));

    run(&node, "sync --force").succeeds();
    run(&node, "keys u1").says("key99");
    run(&node, "lock --list").prints("");
}

#[test]
fn nor_does_a_lock_that_runs_out() {
    let (publisher, node) = fleet();
    run(&node, "rollback").succeeds();
    publisher.map("sshkey", format!("u1:{}\n", ssh_key(99)));
    run(&publisher, "sync --force").succeeds();
    run(&publisher, "lock u1 --until 1h").succeeds();
    node.sync().exits(3).complains("besides locking u1");
    let locks = run(&node, "lock --list --json").json();
    assert!(
        locks
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["until"].is_null())
    );
}

#[test]
fn its_own_lock_is_local_and_outlasts_the_publishers() {
    let (publisher, node) = fleet();
    run(&node, "lock u1").succeeds();
    for command in ["lock u1", "lock u2", "unlock u1"] {
        run(&publisher, command).succeeds();
        node.sync().succeeds();
    }
    run(&node, "unlock u2")
        .exits(1)
        .complains("the publisher's");
    assert!(!is_in(&node, "u1") && !is_in(&node, "u2") && is_in(&publisher, "u1"));
    run(&node, "unlock u1").succeeds();
    assert!(is_in(&node, "u1"));
}

#[test]
fn state_from_an_old_backup_lifts_no_lock_while_the_publisher_is_out_of_reach() {
    let (publisher, node) = fleet();
    let backup = fs::read(node.path("var/state/state.db")).unwrap();
    run(&publisher, "lock u1").succeeds();
    node.sync().succeeds();
    fs::write(node.path("var/state/state.db"), backup).unwrap();
    fs::remove_file(publisher.file()).unwrap();
    node.sync().exits(1);
    assert!(!is_in(&node, "u1"));
}
