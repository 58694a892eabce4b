//! What the ledger adds to a `sync` that changes one user.

use std::time::Instant;

use sup_tests::{Run, Site};

use super::Suite;
use crate::population::Population;
use crate::report::{self, Bound, Target};

pub const SUITE: Suite = Suite {
    name: "ledger",
    title: "The cost of the ledger",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 9 };
const PASSES: [(&str, &str); 2] = [
    ("`sync`", ""),
    ("`sync`, `ledger = false`", "accounts.ledger = false"),
];

fn run(population: &Population) {
    let sites = PASSES.map(|(_, settings)| synced(population, settings));
    let mut times = PASSES.map(|_| Vec::new());
    for round in 0..ROUNDS {
        let passwd = with_one_change(population, round);
        // Each goes first in turn, so that neither always finds the other's writes pending.
        for place in [round % 2, (round + 1) % 2] {
            times[place].push(seconds_to_sync(sites[place].map("passwd", &passwd)));
        }
    }
    let medians = times.map(report::median);

    let rows = (PASSES.iter().zip(medians))
        .map(|((name, _), seconds)| vec![name.to_string(), report::duration(seconds * 1e9)]);
    println!("One user's shell changes before each run. Rounds: {ROUNDS}.\n");
    println!("{}\n", report::table(&["pass", "time"], rows));
    let target = Target {
        what: "seconds that the ledger adds",
        figure: medians[0] - medians[1],
        bound: Bound::AtMost(0.3),
    };
    println!("{}", report::targets([target]));
}

fn synced(population: &Population, settings: &str) -> Site {
    let site = population.site();
    site.configure(settings).sync().succeeds();
    site
}

/// The passwd map, in which one user has a shell that no earlier round gave them.
fn with_one_change(population: &Population, round: usize) -> String {
    let mut lines = population.passwd_lines();
    let middle = lines.len() / 2;
    let changed = format!("{}{round}", lines[middle]);
    lines[middle] = &changed;
    lines.join("\n") + "\n"
}

fn seconds_to_sync(site: &Site) -> f64 {
    let mut sync = site.builder(&["sync"]);
    let started = Instant::now();
    let outcome = sync.run();
    let elapsed = started.elapsed();
    (outcome.succeeds()).says("users:  0 added, 1 changed, 0 removed, 0 refused");
    elapsed.as_secs_f64()
}
