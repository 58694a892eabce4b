//! `sync --watch` on slapd.

use rustix::process::Signal;
use sup_tests::Running;
use sup_tests::ldap::Slapd;

use super::*;

fn is_heard(watcher: &Running, slapd: &Slapd, number: u32) {
    slapd.modify(&delete(&format!("uid=user{number},ou=people")));
    let line = format!("- user user{number} ");
    watcher.until("it hears", || watcher.output().contains(&line));
}

#[test]
fn one_persistent_search_tells_of_changes_and_is_made_again_after_a_crash() {
    let mut slapd = (Slapd::setup().with_change_marker())
        .entries(bystanders())
        .start();
    let site = Site::of_ldap(&slapd.uri());
    // No poll would come in time, and all that it hears would exceed the quota of one read.
    site.configure_source("poll = '1h'\nmax_records = 50");
    let watcher = Running::start(&site, "sync --watch");
    watcher.wait_for("Published", 1);
    is_heard(&watcher, &slapd, 1);
    let many = (0..2500).map(|it| set("uid=user9,ou=people", "description", &it.to_string()));
    slapd.modify(&String::from_iter(many));
    is_heard(&watcher, &slapd, 2);
    let persistent = format!("SRCH base=\"{BASE}\" scope=2 deref=0 filter=\"(objectClass=*)\"");
    let log = slapd.log();
    let requests = log
        .lines()
        .filter_map(|it| Some(it.split_once(" conn=")?.1.split_once(&persistent)?.0));
    let is_persistent = |it: &&str| log.contains(&format!("conn={it}SRCH attr=1.1"));
    assert_eq!(requests.filter(is_persistent).count(), 1);
    assert!(
        !watcher.output().contains("cannot watch"),
        "{}",
        watcher.output()
    );

    slapd.crash_and_restart(|_| ());
    (3..5).for_each(|number| is_heard(&watcher, &slapd, number));
}

#[test]
fn a_server_without_a_marker_is_read_at_each_poll_and_a_silent_one_is_given_up() {
    let slapd = Slapd::holding(bystanders());
    let site = Site::of_ldap(&slapd.uri());
    site.configure_source("poll = '100ms'\ntimeout = '1s'");
    let watcher = Running::start(&site, "sync --watch");
    watcher.wait_for("Published", 1);
    is_heard(&watcher, &slapd, 1);
    slapd.halt(Signal::STOP);
    watcher.until("it notices", || watcher.output().contains("cannot watch"));
    slapd.resume();
    is_heard(&watcher, &slapd, 2);
}
