//! Random histories through the real builder, ledger and cache. No id may ever have two owners,
//! and nobody may have access without a grant.
//!
//! `SUP_SEEDS=100..200` picks other histories. A failure prints its seed and all that happened.

mod history;
mod mishap;
mod oracle;
mod overrides;
mod source;
#[cfg(feature = "servers")]
mod with_servers;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ops::Range;

use history::History;
use world::Traits;

const USUAL_SEEDS: Range<u64> = 0..5;

fn seeds(usual: Range<u64>) -> Range<u64> {
    env::var("SUP_SEEDS").map_or(usual, |range| {
        let (start, end) = range.split_once("..").expect("SUP_SEEDS is START..END");
        start.parse().unwrap()..end.parse().unwrap()
    })
}

fn play(has_stable_ids: bool, has_pool: bool) {
    let traits = Traits {
        has_stable_ids,
        has_pool,
    };
    let mut tally = BTreeMap::<_, usize>::new();
    for seed in seeds(USUAL_SEEDS) {
        for ending in History::new(traits, seed).play() {
            *tally.entry(ending).or_default() += 1;
        }
    }
    println!("{traits:?}: {tally:?}");
    if seeds(USUAL_SEEDS).count() >= USUAL_SEEDS.count() {
        for ending in history::COMMON_ENDINGS {
            assert!(tally.contains_key(&ending), "no run was {ending:?}");
        }
    }
}

#[test]
fn with_stable_ids_and_a_pool() {
    play(true, true);
}

#[test]
fn with_stable_ids_and_no_pool() {
    play(true, false);
}

#[test]
fn with_a_pool_and_no_stable_ids() {
    play(false, true);
}

#[test]
fn with_neither_stable_ids_nor_a_pool() {
    play(false, false);
}

#[test]
fn with_locks_and_grants() {
    let mut done = BTreeSet::new();
    for seed in seeds(0..8) {
        let traits = Traits {
            has_stable_ids: seed & 1 == 0,
            has_pool: seed & 2 == 0,
        };
        done.extend(overrides::History::new(traits, seed).play());
    }
    assert_eq!(done.len(), 6, "only {done:?} got through");
}
