//! A publisher, nginx and a node that syncs from cron, on one machine.

use std::time::Instant;

use sup_tests::{Nginx, Publisher, Run, Site};

use super::Suite;
use crate::population::Population;
use crate::report::{self, Target, median};

pub const SUITE: Suite = Suite {
    name: "snapshot",
    title: "Snapshots",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 9 };
/// CPU time is counted in ticks, so many polls are summed.
const POLLS: usize = if cfg!(debug_assertions) { 5 } else { 200 };

fn run(population: &Population) {
    let population = population.or_few();
    let publisher = Publisher::new(population.site_with_keys());
    publisher.sync().succeeds();
    let nginx = Nginx::serve(&publisher.path("www"));
    let node = publisher.node_at(&nginx.url(), "");
    node.sync().succeeds();
    let size = publisher.snapshot().len();

    let before = nginx.exchanges().len();
    let (poll_cpu, poll_time) = polls(&node);
    let sent: usize = nginx.exchanges()[before..].iter().map(|it| it.sent).sum();

    let mut passwd = population.passwd_lines();
    let mut samples = [(); 3].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        passwd.pop();
        publisher.map("passwd", passwd.join("\n") + "\n");
        let removed = "users:  0 added, 0 changed, 1 removed";
        samples[0].push(seconds_to_sync(&publisher, removed));
        samples[1].push(seconds_to_sync(&node, removed));
        let (newcomer, added) = (publisher.node_at(&nginx.url(), ""), passwd.len());
        samples[2].push(seconds_to_sync(
            &newcomer,
            &format!("users:  {added} added"),
        ));
    }
    let [publishing, applying, joining] = samples.map(median);

    let time = |seconds| report::duration(seconds * 1e9);
    let figures = report::figures([
        ("the publisher's `sync`, one user removed", time(publishing)),
        ("a node's `sync` of that", time(applying)),
        ("a new node's first `sync`", time(joining)),
        ("a node's `sync` with no change", time(poll_time)),
        ("bytes to the node for that", (sent / POLLS).to_string()),
    ]);
    println!("Each user has a key. Rounds: {ROUNDS}.\n\n{figures}\n");
    let targets = [
        Target::at_most("megabytes of snapshot", size as f64 / 1e6, 8.0),
        Target::at_most("seconds to apply a change", applying, 0.5),
        Target::at_most("milliseconds of CPU with no change", poll_cpu * 1e3, 20.0),
    ];
    println!("{}", report::targets(targets));
}

fn seconds_to_sync(site: &Site, summary: &str) -> f64 {
    let (mut sync, started) = (site.builder(&["sync"]), Instant::now());
    let outcome = sync.run();
    let elapsed = started.elapsed();
    outcome.succeeds().says(summary);
    elapsed.as_secs_f64()
}

/// The mean seconds of CPU and of the clock for one, the shell's `fork` included.
fn polls(node: &Site) -> (f64, f64) {
    let sync = node.builder(&["-q", "sync"]);
    let script = format!("TIMEFORMAT='%U %S %R'; time for _ in {{1..{POLLS}}}; do \"$@\"; done");
    let mut bash = node.command("bash");
    bash.env("LC_ALL", "C")
        .args(["-ec", &script, "bash"])
        .arg(sync.get_program())
        .args(sync.get_args());
    let times = bash.run().succeeds().stderr;
    let times = Vec::from_iter(
        times
            .split_whitespace()
            .map(|it| it.parse::<f64>().unwrap() / POLLS as f64),
    );
    (times[0] + times[1], times[2])
}
