//! `sup-builder keys` as sshd runs it: a whole process for each key that a client offers.

use std::process::Command;
use std::time::Instant;

use sup_tests::{Run, artifacts, ssh_key};

use super::Suite;
use crate::population::Population;
use crate::report::{self, Bound, Target};

pub const SUITE: Suite = Suite {
    name: "keys",
    title: "SSH keys",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 3 } else { 1001 };

fn run(population: &Population) {
    let site = population.site_with_keys();
    site.sync().succeeds();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        let place = rng.usize(..population.users.len());
        let mut keys = Command::new(artifacts::builder());
        keys.env_clear().env("SUP_DIR", site.path("var"));
        keys.args(["keys", &population.users[place].name]);
        times[0].push(nanos(&mut keys, &(ssh_key(place as u64) + "\n")));
        times[1].push(nanos(Command::new("/bin/true").env_clear(), ""));
    }
    let figures = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        [times[ROUNDS / 2], times[ROUNDS * 99 / 100]]
    });

    let rows = ["`sup-builder keys USER`", "`/bin/true`"]
        .iter()
        .zip(figures);
    let rows = rows
        .map(|(name, figures)| [&[name.to_string()][..], &figures.map(report::duration)].concat());
    println!("Each user has a key, and each round asks for a random one. Rounds: {ROUNDS}.\n");
    println!(
        "{}\n",
        report::table(&["process", "median", "99th percentile"], rows)
    );
    let target = Target {
        what: "milliseconds for `keys`",
        figure: figures[0][0] / 1e6,
        bound: Bound::AtMost(5.0),
    };
    println!("{}", report::targets([target]));
}

fn nanos(command: &mut Command, output: &str) -> f64 {
    let started = Instant::now();
    let outcome = command.run();
    let elapsed = started.elapsed();
    outcome.succeeds().prints(output);
    elapsed.as_secs_f64() * 1e9
}
