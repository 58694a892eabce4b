//! How long `lock` takes to return, by which time the key must be refused.

use std::time::Instant;

use sup_tests::{Publisher, Run, Site};

use super::Suite;
use crate::population::Population;
use crate::report::{self, Bound, Target, median};

pub const SUITE: Suite = Suite {
    name: "lock",
    title: "Locking one person",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 15 };
const CASES: [&str; 4] = [
    "a single host, 100,000 users",
    "a publisher, 100,000 users",
    "a single host, 2,000 users",
    "a publisher, 2,000 users",
];

fn run(population: &Population) {
    let (small, mut rows, mut targets) = (Population::of(2_000, 0), Vec::new(), Vec::new());
    for (population, most) in [(population, 500.0), (&small, 50.0)] {
        let publisher = Publisher::new(population.site_with_keys());
        for site in [&population.site_with_keys(), &*publisher] {
            site.sync().succeeds();
            let (what, [lock, unlock]) = (CASES[rows.len()], lock_and_unlock(site, population));
            let cells = [lock, unlock].map(|it| report::duration(it * 1e9));
            rows.push(Vec::from_iter([what.into()].into_iter().chain(cells)));
            targets.push(Target {
                what,
                figure: lock * 1e3,
                bound: Bound::AtMost(most),
            });
        }
    }
    println!("Each user has a key. A publisher also writes its snapshot. Rounds: {ROUNDS}.\n");
    let headings = ["host", "`lock`", "`unlock`"];
    println!("{}\n", report::table(&headings, rows));
    println!("`lock`, in milliseconds:\n\n{}", report::targets(targets));
}

/// The medians, with another person in each round.
fn lock_and_unlock(site: &Site, population: &Population) -> [f64; 2] {
    let people = population
        .users
        .iter()
        .step_by(population.users.len() / ROUNDS);
    let (mut locks, mut unlocks) = (Vec::new(), Vec::new());
    for user in people.take(ROUNDS) {
        let keys = || site.builder(&["keys", &user.name]).run().succeeds();
        locks.push(seconds(site, &["lock", &user.name, "--reason", "stolen"]));
        keys().prints("");
        unlocks.push(seconds(site, &["unlock", &user.name]));
        keys().says("ssh-ed25519");
    }
    [locks, unlocks].map(median)
}

fn seconds(site: &Site, arguments: &[&str]) -> f64 {
    let (mut command, started) = (site.builder(arguments), Instant::now());
    let outcome = command.run();
    let elapsed = started.elapsed();
    outcome.succeeds();
    elapsed.as_secs_f64()
}
