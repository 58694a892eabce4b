//! `fleet` over a folder of many receipts, each signed with a key of its own.

use std::fs;

use sup_fleet::receipts::{HostKey, SignedReceipt};

use super::Suite;
use crate::cluster;
use crate::population::Population;
use crate::report::{self, Target};
use crate::usage::Usage;

pub const SUITE: Suite = Suite {
    name: "receipts",
    title: "`fleet` over many receipts",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 5 };
const NODES: usize = if cfg!(debug_assertions) { 50 } else { 10_000 };

fn run(population: &Population) {
    let publisher = cluster::publisher(population.or_few().site_with_keys(), NODES);
    publisher.sync().succeeds();
    let real = cluster::node(&publisher, &publisher.url(), 1);
    real.sync().succeeds();
    let folder = publisher.path("www/receipts");
    let sample = fs::read(folder.join(cluster::node_name(1) + ".receipt")).unwrap();
    let mut receipt = SignedReceipt::open(&sample).unwrap().receipt;
    for number in 2..=NODES {
        let mut seed = [0; 32];
        fastrand::Rng::with_seed(number as u64).fill(&mut seed);
        receipt.node = cluster::node_name(number).parse().unwrap();
        let signed = receipt.signed_by(&HostKey::from_seed(&seed).unwrap());
        fs::write(folder.join(receipt.node.file_name()), signed.unwrap()).unwrap();
    }

    let fleet = || {
        let (usage, outcome) = Usage::of(&publisher.builder(&["fleet", "--json"]), |_| ());
        assert_eq!(outcome.json()["counts"]["current"], NODES);
        usage
    };
    let first = fleet();
    let later = Usage::typical(&Vec::from_iter((0..ROUNDS).map(|_| fleet())));
    let [_, memory] = Usage::typical(&[first, later]).cells();
    let size = sample.len();
    println!("{NODES} receipts of {size} bytes. Peak memory: {memory}. Rounds: {ROUNDS}.\n");
    let targets = [
        Target::at_most(
            "seconds for the first, which stores the keys",
            first.seconds,
            2.0,
        ),
        Target::at_most("seconds for a later `fleet`", later.seconds, 2.0),
    ];
    println!("{}", report::targets(targets));
}
