//! Runs that must leave the folder alone.

use std::sync::mpsc;
use std::thread;

use sup_tests::ldap::Entry;
use sup_tests::ldap::scripted::{ScriptedLdap, unpaged};
use sup_tests::{Run, Site};

use super::{NEW, OLD, assert_is_tidy, published};

#[test]
fn a_run_with_nothing_new_does_not_rewrite_the_cache() {
    let site = published(OLD);
    let modified = || site.cache().metadata().unwrap().modified().unwrap();
    let before = modified();
    site.unchanged_by(Site::sync).succeeds().says("No change");
    assert_eq!(modified(), before);
}

#[test]
fn a_dry_run_changes_nothing_and_does_not_even_make_the_folder() {
    for site in [Site::new(), published(OLD)] {
        site.map("passwd", NEW)
            .untouched_by(|site| site.builder(&["sync", "--dry-run"]).run())
            .succeeds()
            .says("would publish");
    }
}

#[test]
fn a_refused_run_changes_nothing() {
    let site = published(OLD);
    site.map("passwd", "").unchanged_by(Site::sync).exits(3);
    site.map("passwd", format!("{NEW}toor:x:0:0::/:/bin/sh\n"))
        .unchanged_by(|site| site.builder(&["sync", "--strict"]).run())
        .exits(1);
}

#[test]
fn a_failed_run_changes_nothing() {
    let site = published(OLD);
    std::fs::remove_file(site.path("source/passwd")).unwrap();
    site.failing_sync().complains("passwd");
}

#[test]
fn a_second_sync_at_the_same_time_exits_1_and_the_first_finishes() {
    let (arrive, arrived) = mpsc::channel();
    let (resume, resumed) = mpsc::channel::<()>();
    let server = ScriptedLdap::start(move |search| {
        arrive.send(()).unwrap();
        let _ = resumed.recv();
        unpaged((search.asks_for("uidNumber")).then(|| Entry::user("alice", 20001)))
    });
    let site = Site::of_ldap_with_cache(&server.uri());
    let mut first = site.builder(&["sync"]);
    let first = thread::spawn(move || first.run());
    sup_tests::loopback::wait_until("the first sync searches", || arrived.try_recv().is_ok());

    site.failing_sync().complains("already running");
    site.getent(&["passwd", "earlier"]).succeeds();
    drop(resume);
    first.join().unwrap().succeeds();
    site.getent(&["passwd", "alice"]).succeeds();
    assert_is_tidy(&site);
}
