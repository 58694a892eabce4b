//! Threads and forks. `hold` stops threads in the middle of a lookup, with their version pinned.

use std::collections::BTreeSet;

use sup_cache::file::LEASE_NANOS;
use sup_tests::caches::{ALICE, alice_in_version, outlast_lease, sample, version};
use sup_tests::{Probe, Site};

const GROWING_LOOKUP: &str = "direct initgroups 7 1 -1 alice";

fn join(probe: &mut Probe) -> BTreeSet<String> {
    probe.ask("join").split('|').map(String::from).collect()
}

#[test]
fn a_thousand_children_answer_while_four_threads_look_up() {
    let site = Site::with_cache(sample());
    Probe::new(&site)
        .expect("grouplist 3000 alice", "3000,3001")
        .tell("spin 4 grnam staff")
        .expect("fork 1000 grouplist 3000 alice", "3000,3001")
        .expect("join", "staff:x:3000:");
}

#[test]
fn replacements_under_busy_threads_tear_no_answer_and_leak_nothing() {
    let site = Site::with_cache(version(0));
    let mut probe = Probe::new(&site);
    let descriptors = probe.tell("clock 0").open_descriptors();
    probe.tell("spin 4 pwnam alice");
    for n in 1..=200 {
        site.replace_cache(version(n));
        probe.tell(format!("clock {}", n as u64 * LEASE_NANOS));
        probe.expect("pwnam alice", &alice_in_version(n));
    }
    let (seen, whole) = (join(&mut probe), (0..=200).map(alice_in_version));
    assert!(seen.is_subset(&whole.collect()), "{seen:?}");

    probe.tell("clock 0");
    probe.expect("pwnam alice", &alice_in_version(200));
    assert_eq!(probe.mapped_caches(), 1);
    assert_eq!(probe.open_descriptors(), descriptors);
}

#[test]
fn more_threads_than_pin_slots_all_get_their_answer() {
    let site = Site::with_cache(version(1));
    let mut probe = Probe::new(&site);
    probe.tell(format!("hold 200 {GROWING_LOOKUP}"));
    assert!(probe.mapped_caches() > 1, "the slots did not run out");

    site.publish(version(2));
    probe
        .expect("pwnam alice", &alice_in_version(2))
        .expect("fork 1 pwnam alice", &alice_in_version(2))
        .expect("join", "7,20001")
        .expect("pwnam alice", &alice_in_version(2));
    assert_eq!(probe.mapped_caches(), 1);
}

#[test]
fn more_versions_in_use_than_slots_each_stay_mapped_until_their_lookup_ends() {
    let site = Site::new();
    let mut probe = Probe::new(&site);
    for n in 1..=12 {
        site.publish(version(n));
        probe.tell(format!("hold 1 {GROWING_LOOKUP}"));
        assert_eq!(probe.mapped_caches(), n);
        probe.expect("fork 1 pwnam alice", &alice_in_version(n));
    }
    let own_versions = (20_001..=20_012).map(|gid| format!("7,{gid}"));
    assert_eq!(join(&mut probe), own_versions.collect());

    outlast_lease();
    probe.expect("pwnam alice", &alice_in_version(12));
    assert_eq!(probe.mapped_caches(), 1);
}

#[test]
fn a_cancelled_thread_finishes_its_lookup_first() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    probe
        .expect("cancelled direct pwnam alice", ALICE)
        .expect("cancelled direct pwent", ALICE)
        .expect("pwnam alice", ALICE);
    probe.finish().succeeds().has_no_complaint();
}
