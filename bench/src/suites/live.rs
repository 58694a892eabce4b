//! From a change in slapd to refusal on watching nodes, and what such a node costs.

use std::thread::sleep;
use std::time::{Duration, Instant};

use sup_tests::{Exchange, Site};

use super::Suite;
use crate::cluster::{self, Cluster, Refusal};
use crate::directory::{self, Directory};
use crate::population::{Population, User};
use crate::process;
use crate::report::{self, Target, median};

pub const SUITE: Suite = Suite {
    name: "live",
    title: "From slapd to four watching nodes",
    run,
};

const NODES: usize = 4;
/// A debug build only shows that the suite works.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 9 };
/// A node looks at the start of `sup.snapshot` in every fifth poll, which belongs to a change's cost.
const AFTERMATH: Duration = Duration::from_secs(if cfg!(debug_assertions) { 0 } else { 5 });
/// A node syncs once a minute whatever happens.
const SECONDS_AT_REST: u32 = if cfg!(debug_assertions) { 2 } else { 60 };

/// Bytes and CPU are for one node.
struct Round {
    published: f64,
    refused: f64,
    proven: f64,
    bytes_down: f64,
    bytes_up: f64,
    cpu: f64,
}

fn run(population: &Population) {
    let population = population.or_few();
    let directory = Directory::serve(population);
    let d = directory::unit(|| directory.dump());
    let cluster = Cluster::start(Site::of_ldap(&directory.uri()), NODES);
    let rounds = (population.sample(ROUNDS + 1)).map(|user| revoke(&directory, &cluster, user));
    let rounds = Vec::from_iter(rounds);
    // slapd's session log cannot answer for the time before its first entry.
    let (first, rounds) = rounds.split_first().unwrap();
    let all = |figure: fn(&Round) -> f64| Vec::from_iter(rounds.iter().map(figure));
    let rest = rest(&cluster);

    let time = |figure| report::spread(&all(figure));
    let figures = report::figures([
        ("until the head is published", time(|it| it.published)),
        ("until the last node refuses", time(|it| it.refused)),
        ("until `fleet --wait` returns", time(|it| it.proven)),
        (
            "until the last refuses, for slapd's first change",
            report::duration(first.refused * 1e9),
        ),
        ("a node's CPU for one change", time(|it| it.cpu)),
        (
            "bytes from a node for one change",
            format!("{:.0}", median(all(|it| it.bytes_up))),
        ),
        (
            "bytes a second to a node at rest",
            format!("{:.0}", rest.bytes_per_second),
        ),
    ]);
    println!("One user is disabled in each round. Rounds: {ROUNDS}.\n\n{figures}\n");
    let [refused, bytes, cpu] = [
        all(|it| it.refused),
        all(|it| it.bytes_down),
        all(|it| it.cpu),
    ]
    .map(median);
    let targets = [
        Target::at_most("D until the last node refuses", refused / d, 1.5),
        Target::at_most("bytes to a node for one change", bytes, 4000.0),
        Target::at_most("D of a node's CPU for one change", cpu / d, 0.15),
        Target::at_most("MiB of a node's own memory at rest", rest.mebibytes, 16.0),
        Target::at_most("% of a core for a node at rest", rest.cores * 100.0, 0.1),
    ];
    println!("{}", report::targets(targets));
}

fn revoke(directory: &Directory, cluster: &Cluster, user: &User) -> Round {
    let refusal = Refusal::expect(&cluster.nodes, &user.name);
    cluster::pause_at_random();
    let (cpu, logged) = (mean_cpu(cluster), cluster.nginx.exchanges().len());
    let (head, started) = (cluster.head(), Instant::now());
    directory.disable(user);
    cluster.await_head_after(&head);
    let published = started.elapsed().as_secs_f64();
    refusal.wait();
    let refused = started.elapsed().as_secs_f64();
    let logged_at_refusal = cluster.nginx.exchanges().len();
    cluster.await_receipts();
    let proven = started.elapsed().as_secs_f64();
    sleep(AFTERMATH);

    let log = cluster.nginx.exchanges();
    let later = log[logged_at_refusal..]
        .iter()
        .filter(|it| it.status != 304);
    let caused = log[logged..logged_at_refusal].iter().chain(later);
    let bytes = |way: fn(&Exchange) -> usize| caused.clone().map(way).sum::<usize>() as f64;
    Round {
        published,
        refused,
        proven,
        bytes_down: bytes(|it| it.sent) / NODES as f64,
        bytes_up: bytes(|it| it.received) / NODES as f64,
        cpu: mean_cpu(cluster) - cpu,
    }
}

struct Rest {
    mebibytes: f64,
    cores: f64,
    bytes_per_second: f64,
}

fn rest(cluster: &Cluster) -> Rest {
    let (cpu, logged) = (mean_cpu(cluster), cluster.nginx.exchanges().len());
    let started = Instant::now();
    let largest = (0..SECONDS_AT_REST).map(|_| {
        sleep(Duration::from_secs(1));
        let pids = cluster.node_pids().into_iter();
        pids.map(|pid| process::mebibytes(pid, "RssAnon:"))
            .fold(0.0, f64::max)
    });
    let mebibytes = median(largest.collect());
    let (cpu, seconds) = (mean_cpu(cluster) - cpu, started.elapsed().as_secs_f64());
    let log = cluster.nginx.exchanges();
    let bytes: usize = log[logged..].iter().map(|it| it.sent).sum();
    assert!(bytes > 0, "the nodes have stopped polling");
    Rest {
        mebibytes,
        cores: cpu / seconds,
        bytes_per_second: bytes as f64 / seconds / NODES as f64,
    }
}

fn mean_cpu(cluster: &Cluster) -> f64 {
    let pids = cluster.node_pids().into_iter();
    pids.map(process::cpu_seconds).sum::<f64>() / NODES as f64
}
