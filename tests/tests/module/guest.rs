//! The module leaves its host as it found it.

use sup_tests::caches::{self, ALICE, STAFF, TEAM, sample};
use sup_tests::{Probe, Run, Site, artifacts};

#[test]
fn a_lookup_from_an_exit_handler_is_answered() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    probe.tell("atexit pwnam alice");
    probe.expect("pwnam alice", ALICE);
    let exit = probe.finish().succeeds().has_no_complaint();
    exit.prints(&format!("{ALICE}\n"));
}

#[test]
fn a_lookup_from_a_key_destructor_is_answered() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    probe.expect("destructor pwnam alice", &format!("{ALICE}|{ALICE}"));
    probe.finish().succeeds().has_no_complaint();
}

#[test]
fn a_descriptor_number_that_the_host_reuses_is_left_alone() {
    let site = Site::with_cache(sample());
    site.write("hosts-own", "unread");
    let mut probe = Probe::new(&site);
    probe.expect("pwnam alice", ALICE).expect("grent", STAFF);
    probe.tell(format!("reopen {}", site.path("hosts-own").display()));
    site.publish(caches::version(2));
    probe
        .expect("pwnam alice", &caches::alice_in_version(2))
        .expect("grent", TEAM)
        .tell("endgrent")
        .expect("read", "unread");
}

#[test]
fn no_descriptor_thread_or_signal_handler_is_left_behind() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    let state = |probe: &Probe| {
        let status = probe.proc_file("status");
        let fields = ["Threads", "SigBlk", "SigIgn", "SigCgt"];
        let is_watched = |line: &&str| fields.iter().any(|field| line.starts_with(field));
        let lines = Vec::from_iter(status.lines().filter(is_watched).map(String::from));
        assert_eq!(lines.len(), fields.len());
        (probe.open_descriptors(), lines)
    };
    let before = state(probe.tell("buffer 1024 0"));
    probe.expect("pwnam alice", ALICE).expect("grent", STAFF);
    assert_eq!(state(&probe), before);
}

#[test]
fn opening_looking_up_walking_and_replacing_use_no_heap() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    let before = probe.ask("allocations");
    probe
        .expect("direct pwnam alice", ALICE)
        .expect("direct grgid 3001", TEAM)
        .expect("direct spnam bob", "bob:*:::::::")
        .expect("direct grent", STAFF)
        .expect("direct endgrent", "SUCCESS");
    site.publish(caches::version(2));
    probe.expect("direct pwnam bob", "NOTFOUND ENOENT");
    probe.expect("allocations", &before);

    // The probe's own array, and the one time that the module grows it.
    probe.expect("direct initgroups 7 1 -1 alice", "7,20002");
    let after = before.parse::<u32>().unwrap() + 2;
    probe.expect("allocations", &after.to_string());
}

#[test]
fn the_shipped_file_passes_its_check_and_another_library_does_not() {
    let site = Site::new();
    let check = || site.command(artifacts::checkout().join("scripts/check-module"));
    check().arg(artifacts::module()).run().succeeds();
    let refusal = check().arg(Probe::program()).run().exits(1);
    let refusal = refusal.complains("SONAME").complains("NODELETE");
    refusal.complains("exports").complains("thread-local");
}
