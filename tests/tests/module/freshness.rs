//! The lease, and the ways in which a cache can change under a running process.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use sup_cache::file::LEASE_NANOS;
use sup_tests::caches::{alice_in_version, outlast_lease, version};
use sup_tests::{Probe, Site};

const START: u64 = 5_000_000_000;

/// A probe that has seen version 1, with its clock stopped at `START`.
fn stopped() -> (Site, Probe) {
    let site = Site::with_cache(version(1));
    let mut probe = Probe::new(&site);
    probe.tell(format!("clock {START}"));
    probe.expect("pwnam alice", &alice_in_version(1));
    (site, probe)
}

fn running() -> (Site, Probe) {
    let site = Site::with_cache(version(1));
    let mut probe = Probe::new(&site);
    probe.expect("pwnam alice", &alice_in_version(1));
    (site, probe)
}

#[test]
fn the_lease_ends_on_the_nanosecond() {
    let (site, mut probe) = stopped();
    site.replace_cache(version(2));
    probe
        .tell(format!("clock {}", START + LEASE_NANOS - 1))
        .expect("pwnam alice", &alice_in_version(1))
        .tell(format!("clock {}", START + LEASE_NANOS))
        .expect("pwnam alice", &alice_in_version(2));
}

#[test]
fn a_clock_that_jumps_back_ends_the_lease() {
    let (site, mut probe) = stopped();
    site.replace_cache(version(2));
    probe.tell(format!("clock {}", START - 1));
    probe.expect("pwnam alice", &alice_in_version(2));
}

#[test]
fn two_hundred_replacements_leak_no_descriptor_and_no_mapping() {
    let (site, mut probe) = stopped();
    let usage = |probe: &Probe| {
        let mappings = probe.proc_file("maps").lines().count();
        (probe.open_descriptors(), probe.mapped_caches(), mappings)
    };
    let (descriptors, _, mappings) = usage(&probe);
    for n in 2..202 {
        site.replace_cache(version(n));
        probe
            .tell(format!("clock {}", START + n as u64 * LEASE_NANOS))
            .expect("pwnam alice", &alice_in_version(n))
            .expect("direct setpwent", "SUCCESS")
            .expect("direct pwent", &alice_in_version(n))
            .expect("direct endpwent", "SUCCESS");
        assert_eq!(usage(&probe), (descriptors, 1, mappings));
    }
}

#[test]
fn a_removed_cache_is_forgotten_and_a_new_one_is_found() {
    let (site, mut probe) = running();
    fs::remove_dir_all(site.path("var")).unwrap();
    outlast_lease();
    probe.expect("direct pwnam alice", "NOTFOUND ENOENT");
    assert_eq!(probe.mapped_caches(), 0);
    site.publish(version(2));
    probe.expect("pwnam alice", &alice_in_version(2));
}

#[test]
fn a_cache_cut_short_in_place_is_unavailable_after_the_lease() {
    for len in [100, 0] {
        let (site, mut probe) = running();
        let cache = File::options().write(true).open(site.cache()).unwrap();
        cache.set_len(len).unwrap();
        outlast_lease();
        probe.expect("direct pwnam alice", "UNAVAIL EIO");
        assert_eq!(probe.mapped_caches(), 0);
    }
}

#[test]
fn a_copy_onto_the_cache_is_noticed_even_if_it_keeps_the_time() {
    let (site, mut probe) = running();
    let modified = fs::metadata(site.cache()).unwrap().modified().unwrap();
    outlast_lease();
    fs::write(site.cache(), version(100)).unwrap();
    let cache = File::open(site.cache()).unwrap();
    cache.set_modified(modified).unwrap();
    probe.expect("pwnam alice", &alice_in_version(100));
}

#[test]
fn a_folder_swapped_for_a_link_is_noticed() {
    let (site, mut probe) = running();
    site.write("next/cache.db", version(2));
    fs::rename(site.path("var"), site.path("old")).unwrap();
    symlink("next", site.path("var")).unwrap();
    outlast_lease();
    probe.expect("pwnam alice", &alice_in_version(2));
}

#[test]
fn a_process_that_clears_its_environment_keeps_its_folder() {
    let (site, mut probe) = running();
    probe.tell("clearenv");
    site.publish(version(2));
    probe.expect("pwnam alice", &alice_in_version(2));
}

#[test]
fn a_lack_of_descriptors_gives_no_stale_answer_and_is_not_remembered() {
    let (site, mut probe) = stopped();
    site.replace_cache(version(2));
    probe
        .tell(format!("clock {}", START + LEASE_NANOS))
        .tell("descriptors 3")
        .expect("direct pwnam alice", "UNAVAIL EMFILE")
        .tell("descriptors 64")
        .expect("direct pwnam alice", &alice_in_version(2));
}
