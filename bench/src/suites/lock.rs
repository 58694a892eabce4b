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

fn run(population: &Population) {
    let (small, mut rows, mut targets) = (Population::of(2_000, 0), Vec::new(), Vec::new());
    for (population, what, most) in [
        (population, "milliseconds to lock among 100,000", 500.0),
        (&small, "milliseconds to lock among 2,000", 50.0),
    ] {
        let (alone, publisher) = (
            population.site_with_keys(),
            Publisher::new(population.site_with_keys()),
        );
        for (host, site) in [("a single host", &alone), ("a publisher", &*publisher)] {
            site.sync().succeeds();
            let [lock, unlock] = lock_and_unlock(site, population);
            let cells = [lock, unlock].map(|it| report::duration(it * 1e9));
            let label = format!("{host}, {} users", population.users.len());
            rows.push(Vec::from_iter([label].into_iter().chain(cells)));
            targets.extend((host == "a single host").then_some(Target {
                what,
                figure: lock * 1e3,
                bound: Bound::AtMost(most),
            }));
        }
    }
    println!("Each user has a key. A publisher also writes its snapshot. Rounds: {ROUNDS}.\n");
    let headings = ["host", "`lock`", "`unlock`"];
    println!("{}\n", report::table(&headings, rows));
    println!("{}", report::targets(targets));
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
