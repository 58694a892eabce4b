//! System calls, as a seccomp filter sees them.

use std::os::unix::process::ExitStatusExt;

use rustix::process::{Signal, geteuid};
use sup_cache::file::LEASE_NANOS;
use sup_tests::caches::{self, ALICE, BOB, STAFF, TEAM, outlast_lease, sample};
use sup_tests::{Probe, Site};

/// What a lookup costs besides when the tests, and so their caches, are not root's.
fn for_own_cache() -> &'static str {
    if geteuid().is_root() { "" } else { " geteuid" }
}

#[test]
fn within_a_lease_there_is_no_system_call() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    probe.tell("clock 0");
    probe.expect("direct pwnam alice", ALICE);
    probe.expect("direct initgroups 7 8 -1 bob", "7,3001");
    probe
        .tell(format!("allow{}", for_own_cache()))
        .expect("direct pwuid 2002", BOB)
        .expect("direct pwnam carol", "NOTFOUND ENOENT")
        .expect("direct grnam team", TEAM)
        .expect("direct spnam bob", "bob:*:::::::")
        .expect("direct initgroups 7 8 -1 alice", "7,3001");

    // The filter is in force: the first call after the lease is fatal.
    probe.tell(format!("clock {LEASE_NANOS}"));
    probe.send("direct pwnam alice");
    assert_eq!(probe.finish().status.signal(), Some(Signal::SYS.as_raw()));
}

#[test]
fn the_absence_of_a_cache_is_leased_too() {
    Probe::new(&Site::new())
        .tell("clock 0")
        .expect("direct pwnam alice", "NOTFOUND ENOENT")
        .tell("allow")
        .expect("direct pwnam alice", "NOTFOUND ENOENT");
}

#[test]
fn renewing_a_lease_takes_only_a_stat() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    probe.expect("direct pwnam alice", ALICE);
    probe.tell(format!("allow newfstatat{}", for_own_cache()));
    outlast_lease();
    probe.expect("direct pwnam alice", ALICE);
}

#[test]
fn everything_else_takes_only_the_calls_of_files_and_those_for_mapping() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    probe
        .tell(format!(
            "allow openat newfstatat close mmap munmap{}",
            for_own_cache()
        ))
        .expect("direct pwnam alice", ALICE)
        .expect("direct grent", STAFF);
    site.publish(caches::version(2));
    probe
        .expect("direct pwnam alice", &caches::alice_in_version(2))
        .expect("direct grent", TEAM)
        .expect("direct endgrent", "SUCCESS");
    probe.finish().succeeds();
}

#[test]
fn a_stat_that_is_denied_keeps_the_mapping_and_errno() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    probe.expect("pwnam alice", ALICE).expect("grent", STAFF);
    probe.tell("deny newfstatat openat");
    site.publish(caches::version(2));
    probe.expect("direct pwnam alice", ALICE);
    probe.expect("direct grent", TEAM);
}

#[test]
fn a_denied_call_on_first_use_is_reported_and_leaks_nothing() {
    let site = Site::with_cache(sample());
    for call in ["openat", "newfstatat", "mmap"] {
        let mut probe = Probe::new(&site);
        let descriptors = probe.tell(format!("deny {call}")).open_descriptors();
        probe.expect("direct pwnam alice", "UNAVAIL EACCES");
        probe.expect("direct pwent", "UNAVAIL EACCES");
        assert_eq!(probe.open_descriptors(), descriptors);
    }
}
