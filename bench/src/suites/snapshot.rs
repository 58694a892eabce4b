//! A publisher, nginx and nodes on one machine.

use std::thread;
use std::time::Instant;

use sup_tests::{Nginx, Publisher, Run, Site};

use super::Suite;
use crate::population::Population;
use crate::report::{self, Bound, Target, median};

pub const SUITE: Suite = Suite {
    name: "snapshot",
    title: "Snapshots",
    run,
};

/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 9 };
const NODES: usize = if cfg!(debug_assertions) { 2 } else { 100 };
/// CPU time is counted in ticks, so many polls are summed.
const POLLS: usize = 200;

fn run(population: &Population) {
    let publisher = Publisher::new(population.site_with_keys());
    publisher.sync().succeeds();
    let nginx = Nginx::serve(&publisher.path("www"));
    let node = publisher.node_at(&nginx.url(), "");
    node.sync().succeeds();
    let size = publisher.snapshot().len();

    let (poll_cpu, poll_time) = polls(&node);
    let bodies: usize = nginx.replies(POLLS + 1)[1..]
        .iter()
        .map(|(_, bytes)| bytes)
        .sum();

    let mut passwd = population.passwd_lines();
    let mut revoke = || {
        passwd.pop();
        seconds_to_remove_one(publisher.map("passwd", passwd.join("\n") + "\n"))
    };
    let rounds = (0..ROUNDS).map(|_| (revoke(), seconds_to_remove_one(&node)));
    let (publishing, applying): (Vec<_>, Vec<_>) = rounds.unzip();
    let (publishing, applying) = (median(publishing), median(applying));

    let fleet = Vec::from_iter((0..NODES).map(|_| publisher.node_at(&nginx.url(), "")));
    on_every_core(&fleet, |node| _ = node.sync().succeeds());
    let started = Instant::now();
    revoke();
    on_every_core(&fleet, |node| _ = seconds_to_remove_one(node));
    let fleet_time = started.elapsed().as_secs_f64();

    let fleet_label = format!("from the source's change until {NODES} nodes here have applied it");
    let times = [
        ("the publisher's `sync`, one user removed", publishing),
        ("a node's `sync` of that", applying),
        ("a node's `sync` with no change", poll_time),
        (&fleet_label, fleet_time),
    ];
    let rows = times.map(|(name, seconds)| vec![name.into(), report::duration(seconds * 1e9)]);
    println!("Each user has a key. Rounds: {ROUNDS}.\n");
    println!("{}\n", report::table(&["step", "time"], rows));
    let targets = [
        ("megabytes of snapshot", size as f64 / 1e6, 8.0),
        ("seconds to apply a changed one", applying, 0.5),
        (
            "milliseconds of CPU for an unchanged poll",
            poll_cpu * 1e3,
            20.0,
        ),
        ("bytes of body in unchanged polls", bodies as f64, 0.0),
    ];
    let targets = targets.map(|(what, figure, most)| Target {
        what,
        figure,
        bound: Bound::AtMost(most),
    });
    println!("{}", report::targets(targets));
}

fn seconds_to_remove_one(site: &Site) -> f64 {
    let (mut sync, started) = (site.builder(&["sync"]), Instant::now());
    let outcome = sync.run();
    let elapsed = started.elapsed();
    outcome
        .succeeds()
        .says("users:  0 added, 0 changed, 1 removed");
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

fn on_every_core(nodes: &[Site], visit: impl Fn(&Site) + Sync) {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for share in nodes.chunks(nodes.len().div_ceil(cores)) {
            scope.spawn(|| share.iter().for_each(&visit));
        }
    });
}
