//! Many replacements of the cache under busy threads. `make soak` sets `SUP_REPLACEMENTS=10000`.

use std::env;

use sup_tests::soak::{Order, Soak};
use sup_tests::{Probe, Site, artifacts};

const USUAL_REPLACEMENTS: u32 = 400;
/// Enough for every kind of version, and for glibc to have its heap.
const WARM_UP: u32 = 100;
/// Threads touch more or less of their stacks. A page lost with each version would be far more.
const RESIDENT_SLACK_KIB: u64 = 256;
/// The module's 8 slots, and one for each thread and each walk.
const MOST_MAPPED_CACHES: usize = 8 + 8 + 3;

#[derive(Debug, PartialEq)]
struct Holdings {
    address_space_kib: u64,
    file_mappings: usize,
    mapped_caches: usize,
    descriptors: usize,
}

fn kib(host: &Probe, field: &str) -> u64 {
    let status = host.proc_file("status");
    let mut words = status.split_whitespace().skip_while(|&word| word != field);
    words.nth(1).unwrap().parse().unwrap()
}

fn holdings(host: &Probe) -> Holdings {
    Holdings {
        address_space_kib: kib(host, "VmSize:"),
        // Others merge with their neighbours by chance, and count in the address space.
        file_mappings: host.proc_file("maps").matches(" /").count(),
        mapped_caches: host.mapped_caches(),
        descriptors: host.open_descriptors(),
    }
}

pub fn soak(order: Order, clock_speed: u32) {
    let count = env::var("SUP_REPLACEMENTS").map_or(USUAL_REPLACEMENTS, |it| it.parse().unwrap());
    let site = Site::new();
    let mut program = order.command(&site, artifacts::linked_to_module("soak"));
    // Which stacks glibc keeps for later threads is chance, and would show among the mappings.
    program.env("GLIBC_TUNABLES", "glibc.pthread.stack_cache_size=0");
    let mut soak = Soak::new(&site, order, program, clock_speed);
    soak.run(1..=WARM_UP);
    let (before, resident_before) = (holdings(&soak.host), kib(&soak.host, "RssAnon:"));
    let work = soak.run(WARM_UP + 1..=WARM_UP + count);
    let (after, resident) = (holdings(&soak.host), kib(&soak.host, "RssAnon:"));

    let most_mapped = soak.most_mapped_caches;
    println!(
        "clock at {clock_speed} times its speed: {work:?}\n\
         before: {before:?}, {resident_before} KiB resident\n\
         after:  {after:?}, {resident} KiB resident\n\
         at most {most_mapped} caches mapped at once"
    );
    soak.finish().succeeds().has_no_complaint();
    assert_eq!(work.versions_met, u64::from(1 + WARM_UP + count));
    assert_eq!(after, before);
    assert_eq!(after.mapped_caches, 1);
    assert!(resident <= resident_before + RESIDENT_SLACK_KIB);
    assert!(most_mapped <= MOST_MAPPED_CACHES);
}

#[test]
fn every_version_is_met_whole_and_in_time_and_nothing_grows() {
    soak(Order::AfterFiles, 1);
}

/// A lease then lasts 10 µs, so threads race to renew it all the time.
#[test]
fn the_same_holds_with_a_clock_a_thousand_times_as_fast() {
    soak(Order::AfterFiles, 1000);
}
