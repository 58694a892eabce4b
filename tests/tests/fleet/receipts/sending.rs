//! When a node writes a receipt, and what a failure costs it.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::loopback::wait_until;

use super::{collecting, folder_url, node_to};
use crate::people::{count_users, run, with_users};
use crate::wrong_clock::run_at;

#[test]
fn one_is_sent_after_a_change_and_otherwise_every_few_minutes() {
    let (publisher, server) = (collecting(""), ScriptedHttp::start(|_| Reply::status(201)));
    let node = node_to(&format!("{}/r", server.url()), &publisher, "a", "");
    let sent_by = |ahead, command| {
        run_at(&node, ahead, command).succeeds();
        server.take_requests().len()
    };
    assert_eq!(sent_by(0, "sync --dry-run"), 0);
    assert_eq!(sent_by(0, "sync --while-busy 1m"), 1);
    assert_eq!(sent_by(0, "sync"), 0);
    assert_eq!(sent_by(0, "sync --full"), 1);
    with_users(&publisher, 4).sync().succeeds();
    assert_eq!(sent_by(0, "sync"), 1);
    assert_eq!(sent_by(250, "sync"), 1);
    assert_eq!(sent_by(0, "sync"), 1, "the clock was set back");
}

#[test]
fn a_failure_fails_no_sync_is_told_once_and_is_retried() {
    let (publisher, count) = (collecting(""), Arc::new(AtomicUsize::new(0)));
    let attempts = Arc::clone(&count);
    let server = ScriptedHttp::start(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        0..4 => Reply::status(405),
        _ => Reply::status(204),
    });
    let node = node_to(&server.url(), &publisher, "a", "");
    run(&node, "sync -q").succeeds().complains("takes PUT");
    run(&node, "sync -q").succeeds().has_no_complaint();
    run(&node, "sync").succeeds().complains("405");
    run(&node, "status").succeeds().complains("gets no receipt");

    let mut service = node.builder(&["sync", "--every", "1h"]);
    let mut service = service
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until("it has tried again by itself", || {
        attempts.load(Ordering::SeqCst) == 5 && run(&node, "status").stderr.is_empty()
    });
    service.kill().and_then(|()| service.wait()).unwrap();
}

#[test]
fn a_server_that_hangs_holds_up_no_sync() {
    let (publisher, server) = (collecting(""), ScriptedHttp::start(|_| Reply::silence()));
    let node = node_to(&server.url(), &publisher, "a", "timeout = '1h'");
    node.sync().succeeds().complains("gets no receipt");
    assert_eq!(count_users(&node), 3);
}

#[test]
fn a_key_that_cannot_sign_is_named_but_never_shown() {
    let publisher = collecting("");
    let node = node_to(&folder_url(&publisher), &publisher, "a", "");
    let outcome = node.write("host-key", "hunter2").sync().succeeds();
    outcome.complains("receipt_key_file").never_shows("hunter2");
}
