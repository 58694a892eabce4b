//! `initgroups GID SIZE LIMIT NAME` starts with an array of SIZE gids, of which GID is the first.

use sup_tests::caches::{self, ALICE, BOB};
use sup_tests::{Probe, Site};

use crate::layout;

fn site() -> Site {
    let groups = [
        "a:x:13:alice",
        "b:x:12:alice",
        "c:x:11:alice",
        "d:x:11:alice",
    ];
    Site::with_cache(caches::encode(&[ALICE, BOB], &groups))
}

#[test]
fn the_array_grows_from_any_size_and_holds_each_gid_once() {
    let site = site();
    let mut probe = Probe::new(&site);
    for (size, no_limit) in [(1, -1), (2, 0), (3, -1), (4, 0), (64, -1)] {
        let lookup = format!("direct initgroups 7 {size} {no_limit} alice");
        probe.expect(lookup, "7,11,12,13");
    }
}

#[test]
fn the_limit_ends_the_list_quietly() {
    Probe::new(&site())
        .expect("direct initgroups 7 1 1 alice", "7")
        .expect("direct initgroups 7 1 3 alice", "7,11,12")
        .expect("direct initgroups 7 3 3 alice", "7,11,12")
        .expect("direct initgroups 7 1 4 alice", "7,11,12,13");
}

#[test]
fn the_primary_gid_is_not_repeated() {
    Probe::new(&site())
        .expect("direct initgroups 12 1 -1 alice", "12,11,13")
        .expect("grouplist 12 alice", "12,11,13");
}

#[test]
fn nothing_to_add_is_not_found() {
    Probe::new(&site())
        .expect("direct initgroups 7 1 -1 bob", "NOTFOUND ENOENT")
        .expect("direct initgroups 7 1 -1 carol", "NOTFOUND ENOENT")
        .expect("grouplist 7 carol", "7");
}

#[test]
fn a_failed_realloc_leaves_the_array_as_it_was() {
    Probe::new(&site())
        .tell("out-of-memory")
        .expect("direct initgroups 7 1 -1 alice", "TRYAGAIN ENOMEM")
        .expect("direct initgroups 7 4 -1 alice", "7,11,12,13");
}

#[test]
fn three_groups_among_fifty_thousand_are_found_without_reading_any_group() {
    let groups = Vec::from_iter((10_000..60_000).map(|gid| {
        let members = if gid % 20_000 == 19_999 { "alice" } else { "" };
        format!("g{gid}:x:{gid}:{members}")
    }));
    let mut cache = caches::encode(&[ALICE], &groups);
    let records = layout::section(&cache, layout::GROUPS);
    cache[records].fill(0xff);
    Probe::new(&Site::with_cache(cache))
        .expect("direct grent", "UNAVAIL EIO")
        .expect("grouplist 3000 alice", "3000,19999,39999,59999");
}
