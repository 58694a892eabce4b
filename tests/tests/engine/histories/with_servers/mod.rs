//! Random revocations from a real source, through a publisher, to a node with a real sshd, among
//! cut replies, crashed servers, lost state and homes that are away or hang. After each run,
//! whoever has lost access cannot get in, or `status` fails.

mod cluster;
mod history;
mod people;
mod source;

use std::collections::BTreeMap;
use std::ops::Range;

use history::History;
use source::Kind;

const USUAL_SEEDS: Range<u64> = 0..2;

fn play(kind: Kind) {
    let mut tally = BTreeMap::<_, usize>::new();
    for seed in super::seeds(USUAL_SEEDS) {
        for verdict in History::new(kind, seed).play() {
            *tally.entry(verdict).or_default() += 1;
        }
    }
    println!("{kind:?}: {tally:?}");
    // A `status` that always failed would pass, and so would faults that never struck.
    for verdict in [history::Verdict::Healthy, history::Verdict::LeftIn] {
        assert!(tally.contains_key(&verdict), "no run was {verdict:?}");
    }
}

#[test]
fn from_maps_over_http() {
    play(Kind::Maps);
}

#[test]
fn from_slapd() {
    play(Kind::Ldap);
}

#[test]
fn from_pushes() {
    play(Kind::Pushes);
}
