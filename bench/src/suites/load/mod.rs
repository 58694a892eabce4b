//! Many simulated nodes on one real nginx, with one change.

mod node;

use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use rustix::process::{Resource, getrlimit, setrlimit};
use sup_tests::Nginx;

use super::Suite;
use crate::cluster::{self, HEAD, POLL, TAKE_RECEIPTS};
use crate::population::Population;
use crate::{process, report};
use node::{MOST_UPLOADS, Node, Tally};

pub const SUITE: Suite = Suite {
    name: "load",
    title: "One nginx under many nodes",
    run,
};

/// A debug build only shows that the suite works.
const NODES: usize = if cfg!(debug_assertions) { 100 } else { 10_000 };
const POLLS: u32 = if cfg!(debug_assertions) { 6 } else { 60 };

fn run(_: &Population) {
    let mut files = getrlimit(Resource::Nofile);
    files.current = files.maximum;
    setrlimit(Resource::Nofile, files).unwrap();

    // The size of the directory changes neither a poll nor a delta.
    let population = Population::of(200, 0);
    let publisher = cluster::publisher(population.site_with_keys(), NODES);
    publisher.sync().succeeds();
    let directives = format!("access_log off; {TAKE_RECEIPTS}");
    let nginx = Nginx::serve_many(
        &publisher.path("www"),
        &directives,
        NODES + MOST_UPLOADS + 2000,
    );
    let real = cluster::node(&publisher, &nginx.url(), 1);
    real.sync().succeeds();
    let receipt = format!("www/receipts/{}.receipt", cluster::node_name(1));
    let receipt = fs::read(publisher.path(&receipt)).unwrap();

    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().unwrap();
    let join = |number| runtime.block_on(Node::join(nginx.address(), number, receipt.clone()));
    let nodes = Vec::from_iter((1..=NODES).map(join));

    let cpu = || process::cpu_seconds(nginx.pid());
    let (cpu_at_start, started) = (cpu(), Instant::now());
    let (cores_at_rest, tallies) = thread::scope(|scope| {
        let change = scope.spawn(|| {
            thread::sleep(POLL * POLLS / 3);
            let cores = (cpu() - cpu_at_start) / started.elapsed().as_secs_f64();
            publisher.map("passwd", population.passwd_lines()[1..].join("\n") + "\n");
            publisher.sync().succeeds();
            cores
        });
        let tasks = nodes
            .into_iter()
            .map(|it| runtime.spawn(it.watch(started, POLLS)));
        let tasks = Vec::from_iter(tasks).into_iter();
        let tallies = Vec::from_iter(tasks.map(|it| runtime.block_on(it).unwrap()));
        (change.join().unwrap(), tallies)
    });
    let (cpu, seconds) = (cpu() - cpu_at_start, started.elapsed().as_secs_f64());

    let head = publisher.path("www").join(HEAD).metadata().unwrap();
    // Its time of modification is its serial.
    let since_1970 = Duration::new(
        head.ctime().unsigned_abs(),
        head.ctime_nsec().try_into().unwrap(),
    );
    let published = SystemTime::UNIX_EPOCH + since_1970;
    let delays = |event: fn(&Tally) -> Option<SystemTime>| {
        let times = tallies
            .iter()
            .map(|it| event(it).expect("a node never got the change"));
        let delays = times.map(|it| it.duration_since(published).unwrap());
        let mut delays = Vec::from_iter(delays);
        delays.sort();
        delays
    };
    let (receipts, delays) = (
        delays(|it| it.left_receipt_at),
        delays(|it| it.had_change_at),
    );
    let time = |it: Duration| report::duration(it.as_secs_f64() * 1e9);
    let rate =
        |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>() as f64 / seconds;
    let megabytes = |count| format!("{:.2}", rate(count) / 1e6);
    let percent = |cores: f64| format!("{:.1}%", cores * 100.0);
    let memory = process::mebibytes(nginx.pid(), "VmHWM:");
    let figures = report::figures([
        (
            "requests a second",
            format!("{:.0}", rate(|it| it.requests)),
        ),
        ("MB a second to the nodes", megabytes(|it| it.bytes_down)),
        ("MB a second from the nodes", megabytes(|it| it.bytes_up)),
        ("nginx's share of a core", percent(cpu / seconds)),
        ("the same, before the change", percent(cores_at_rest)),
        ("nginx's peak memory", format!("{memory:.0} MiB")),
        (
            "from the new head until half have the change",
            time(delays[NODES / 2]),
        ),
        ("until 99% have it", time(delays[NODES * 99 / 100 - 1])),
        ("until all have it", time(delays[NODES - 1])),
        ("until all have left a receipt", time(receipts[NODES - 1])),
    ]);
    println!("{NODES} simulated nodes for {seconds:.0} s.\n\n{figures}");
}
