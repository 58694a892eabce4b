use rustix::process::Signal;
use sup_tests::{Publisher, Running, Site};

use super::{has, published, put, run, watch};

const REFUSAL: &str = "with the runs of the last 1h, it would take away 24 of 100 active users";

/// Of 100 users, 16 have gone in two runs.
fn begun() -> (Site, Running) {
    let site = published(0..100);
    let watcher = watch(&site, "");
    for left in [92, 84] {
        put(&site, 0..left);
        watcher.until("they go", || !has(&site, &format!("u{left}")));
    }
    (site, watcher)
}

fn stop(watcher: Running) {
    watcher.signal(Signal::TERM);
    assert_eq!(watcher.exit_status(), Some(0));
}

#[test]
fn a_deletion_in_pieces_is_refused_across_restarts_and_by_other_syncs_until_it_is_forced() {
    let (site, watcher) = begun();
    drop(watcher);
    let watcher = watch(&site, "");
    put(&site, 0..76);
    watcher.wait_for(REFUSAL, 1);
    site.sync().exits(3).complains(REFUSAL);
    run(&site, "sync --dry-run").exits(3).complains(REFUSAL);
    run(&site, "status").exits(1).complains(REFUSAL);
    stop(watcher);
    site.sync().exits(3).complains(REFUSAL);
    let watcher = watch(&site, "");
    assert!(has(&site, "u83"));

    run(&site, "sync --force").succeeds();
    put(&site, 0..68);
    watcher.until("the count has started again", || !has(&site, "u68"));
}

#[test]
fn lone_syncs_after_a_watch_weigh_what_it_counted_and_add_nothing() {
    let (site, watcher) = begun();
    stop(watcher);
    put(&site, 0..76);
    site.sync().exits(3).complains(REFUSAL);
    for left in [84, 76, 68, 60, 52] {
        put(&site, 0..left);
        site.sync().succeeds();
    }
}

#[test]
fn netgroups_add_up_too() {
    let site = published(0..2);
    let leave = |count| {
        let lines = (0..count).map(|n| format!("net{n} (host{n},,)\n"));
        site.map("netgroup", String::from_iter(lines));
    };
    leave(30);
    let watcher = watch(&site, "");
    leave(24);
    watcher.wait_for("6 removed", 1);
    leave(18);
    watcher.wait_for("12 of 30 netgroups", 1);
}

#[test]
fn a_node_takes_all_that_its_publisher_has_let_through() {
    let publisher = Publisher::new(published(0..100));
    publisher.sync().succeeds();
    let node = publisher.node();
    let watcher = Running::start(&node, "sync --watch");
    watcher.until("it starts", || has(&node, "u99"));
    for left in [85, 70, 60] {
        put(&publisher, 0..left);
        publisher.sync().succeeds();
        watcher.signal(Signal::HUP);
        watcher.until("it follows", || !has(&node, &format!("u{left}")));
    }
}
