//! A publisher's or a node's clock that is wrong, and is then mended.

use std::fs;

use sup_tests::{Publisher, Site};

use crate::people::{count_users, publisher, with_users};
use crate::wrong_clock::{HOUR, YEAR, causes_at, has_keys_at, run_at};

fn node_of(publisher: &Publisher) -> Site {
    let node = publisher.node();
    node.configure("source.max_age = '3h'\nstatus.metrics_file = 'sup.prom'");
    node
}

fn metric(node: &Site, name: &str) -> i64 {
    let text = fs::read_to_string(node.path("sup.prom")).unwrap();
    let mut lines = text.lines();
    let value = lines.find_map(|line| line.strip_prefix(&format!("sup_{name} ")));
    value.unwrap().parse().unwrap()
}

#[test]
fn a_snapshot_from_the_future_revokes_but_is_not_healthy_and_ages_from_its_arrival() {
    let publisher = publisher(3);
    let node = node_of(&publisher);
    publisher.sync().succeeds();
    node.sync().succeeds();
    assert_eq!(metric(&node, "snapshot_from_future"), 0);

    run_at(with_users(&publisher, 2), YEAR, "sync").succeeds();
    node.sync().succeeds().complains("signed in the future");
    assert_eq!(count_users(&node), 2);
    assert_eq!(causes_at(&node, 0), ["clock"]);
    run_at(&node, 0, "doctor").exits(1).says("in the future");
    assert_eq!(metric(&node, "snapshot_from_future"), 1);
    assert!(
        metric(&node, "snapshot_signed_timestamp_seconds")
            <= metric(&node, "last_run_timestamp_seconds")
    );

    assert!(has_keys_at(&node, 2 * HOUR) && !has_keys_at(&node, 4 * HOUR));
    for (ahead, command) in [(4 * HOUR, "sync --force"), (YEAR + 60, "sync")] {
        run_at(&node, ahead, command).succeeds();
        assert!(!has_keys_at(&node, ahead), "{command}");
    }
}

#[test]
fn a_publisher_signs_again_as_soon_as_its_clock_is_mended() {
    for (error, cause) in [(YEAR, "clock"), (HOUR / 2, "clock"), (-YEAR, "snapshot")] {
        let publisher = publisher(3);
        let node = node_of(&publisher);
        publisher.sync().succeeds();
        node.sync().succeeds();
        run_at(with_users(&publisher, 2), error, "sync").succeeds();
        node.sync().succeeds().says("- user u2");
        assert_eq!(causes_at(&node, 0), [cause]);

        publisher.sync().succeeds().says("> snapshot: sign again");
        node.sync().succeeds().has_no_complaint();
        assert_eq!(causes_at(&node, 0), [""; 0]);
        assert!(has_keys_at(&node, 0) && !has_keys_at(&node, 4 * HOUR));
    }
}

#[test]
fn a_node_is_well_at_its_next_sync_once_its_own_clock_is_mended() {
    for (error, cause) in [(YEAR, "snapshot"), (-YEAR, "clock")] {
        let publisher = publisher(2);
        let node = node_of(&publisher);
        publisher.sync().succeeds();
        run_at(&node, error, "sync").succeeds();
        assert_eq!(causes_at(&node, error), [cause]);
        assert!(!has_keys_at(&node, error + 4 * HOUR));

        node.sync().succeeds().has_no_complaint();
        assert_eq!(causes_at(&node, 0), [""; 0]);
        assert!(has_keys_at(&node, 0) && !has_keys_at(&node, 4 * HOUR));
    }
}

#[test]
fn a_clock_that_is_set_back_makes_no_snapshot_fresh() {
    let publisher = publisher(2);
    let node = node_of(&publisher);
    publisher.sync().succeeds();
    node.sync().succeeds();
    assert!(has_keys_at(&node, -60) && !has_keys_at(&node, -YEAR));
    run_at(&node, -YEAR, "sync").succeeds();
    run_at(&node, -YEAR, "keys u0").exits(1).complains("clock");
}

#[test]
fn clocks_that_are_a_minute_apart_are_no_problem() {
    let publisher = publisher(2);
    let node = node_of(&publisher);
    run_at(&publisher, 60, "sync").succeeds();
    node.sync().succeeds().has_no_complaint();
    assert!(has_keys_at(&node, 0) && causes_at(&node, 0).is_empty());
}

#[test]
fn a_publisher_that_lost_its_state_goes_on_above_the_serial_of_a_wrong_clock() {
    for (before, after) in [(10 * YEAR, 0), (0, -YEAR)] {
        let publisher = publisher(4);
        let node = publisher.node();
        run_at(&publisher, before, "sync").succeeds();
        node.sync().succeeds();
        let start_afresh = |users| {
            run_at(&publisher, 0, "state reset publisher").succeeds();
            run_at(with_users(&publisher, users), after, "sync --force").succeeds();
        };
        start_afresh(3);
        node.sync().succeeds().says("- user u3");

        // Without the snapshot too, only a node knows the serial.
        fs::remove_dir_all(publisher.path("www")).unwrap();
        start_afresh(2);
        node.sync().exits(1).complains("has lost its state");
        fs::copy(node.path("var/state/snapshot"), publisher.file()).unwrap();
        run_at(&publisher, after, "sync --force").succeeds();
        node.sync().succeeds().says("- user u2");
    }
}

#[test]
fn a_released_node_that_took_one_from_the_future_counts_from_then_once_it_is_upgraded() {
    let publisher = publisher(2);
    let node = node_of(&publisher);
    run_at(&publisher, YEAR, "sync").succeeds();
    node.sync().succeeds();
    let expiry = metric(&node, "snapshot_serial") + 3 * HOUR;
    node.write("var/keys-expire", format!("{expiry}\n"));
    fs::remove_file(node.path("var/snapshot-age")).unwrap();
    assert_eq!(causes_at(&node, 0), ["clock"]);

    fs::remove_file(publisher.file()).unwrap();
    run_at(&node, 4 * HOUR, "sync").exits(1);
    assert!(!has_keys_at(&node, 4 * HOUR));
}
