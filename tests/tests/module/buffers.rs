//! The caller's buffer. The probe checks guard bytes, pointers and alignment in every lookup.

use sup_tests::caches::{ALICE, BOB, STAFF, TEAM, sample};
use sup_tests::{Probe, Site};

const TOO_SMALL: &str = "TRYAGAIN ERANGE";

#[test]
fn every_length_at_every_offset_gives_erange_or_the_whole_entry() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    for (lookup, entry) in [
        ("pwnam alice", ALICE),
        ("pwuid 2002", BOB),
        ("grnam team", TEAM),
        ("grgid 3000", STAFF),
        ("spnam alice", "alice:*:::::::"),
    ] {
        for offset in 0..8 {
            let answers = Vec::from_iter((0..80).map(|len| {
                probe.tell(format!("buffer {len} {offset}"));
                probe.ask(format!("direct {lookup}"))
            }));
            let needed = answers.iter().take_while(|&it| it == TOO_SMALL).count();
            assert!((1..=64).contains(&needed), "{lookup}: {answers:?}");
            let is_whole = answers[needed..].iter().all(|answer| answer == entry);
            assert!(is_whole, "{lookup}: {answers:?}");
        }
    }
}

#[test]
fn glibc_hands_erange_to_the_caller() {
    let site = Site::with_cache(sample());
    Probe::new(&site)
        .tell("buffer 8 0")
        .expect("pwnam alice", "ERANGE")
        .expect("grgid 3001", "ERANGE");
}

#[test]
fn a_miss_needs_no_room() {
    let site = Site::with_cache(sample());
    Probe::new(&site)
        .tell("buffer 0 0")
        .expect("pwnam carol", "none")
        .expect("grgid 3002", "none");
}
