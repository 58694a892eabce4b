//! From a change in slapd until `fleet --wait` has the receipts of many real nodes.

use std::thread::sleep;
use std::time::Instant;

use sup_tests::Site;

use super::Suite;
use crate::cluster::{self, Cluster, POLL, refuses};
use crate::directory::Directory;
use crate::population::Population;
use crate::report::{self, Target, median};

pub const SUITE: Suite = Suite {
    name: "nodes",
    title: "From slapd to many watching nodes, with proof",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 5 };
const NODES: usize = if cfg!(debug_assertions) { 5 } else { 200 };

fn run(_: &Population) {
    let population = Population::of(2_000, 0);
    let population = population.or_few();
    let directory = Directory::serve(population);
    let cluster = Cluster::start(Site::of_ldap(&directory.uri()), NODES);
    let seconds = Vec::from_iter(population.sample(ROUNDS).map(|user| {
        sleep(POLL);
        cluster::pause_at_random();
        let started = Instant::now();
        directory.disable(user);
        cluster.await_receipts();
        let elapsed = started.elapsed();
        assert!(cluster.nodes.iter().all(|node| refuses(node, &user.name)));
        elapsed.as_secs_f64()
    }));

    let (users, spread) = (population.users.len(), report::spread(&seconds));
    println!("{users} users and {NODES} node processes: {spread}. Rounds: {ROUNDS}.\n");
    let target = Target::at_most("seconds until `fleet --wait` returns", median(seconds), 5.0);
    println!("{}", report::targets([target]));
}
