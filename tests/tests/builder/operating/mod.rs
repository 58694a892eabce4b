//! Running it day by day: `sync --every`, `status`, the metrics, `log` and `rollback`.

mod every;
mod forwarding;
mod journal;
mod log;
mod metrics;
mod orders;
mod overlap;
mod rollback;
mod status;
mod unfinished;
mod unrevoked;
mod watch;

use std::fs;
use std::ops::Range;

use sup_tests::{Outcome, Run, Site};

/// The users `u0`, `u1`, … for the numbers in `range`.
fn users(range: Range<u32>) -> String {
    let line = |n| format!("u{n}:x:{}:30000::/home/u{n}:/bin/sh\n", 700_000 + n);
    range.map(line).collect()
}

fn published(range: Range<u32>) -> Site {
    let site = Site::new();
    site.map("passwd", users(range)).sync().succeeds();
    site
}

#[track_caller]
fn run(site: &Site, arguments: &str) -> Outcome {
    site.builder(&Vec::from_iter(arguments.split(' '))).run()
}

/// Of the log, about `name` unless that is empty.
#[track_caller]
fn entries(site: &Site, name: &str) -> Vec<serde_json::Value> {
    let log = run(site, format!("log --json {name}").trim_end()).succeeds();
    let lines = log.stdout.lines();
    lines.map(|it| serde_json::from_str(it).unwrap()).collect()
}

fn break_source(site: &Site) {
    fs::remove_file(site.path("source/passwd")).unwrap();
}

fn flip_a_bit(site: &Site, file: &str) {
    let mut bytes = fs::read(site.path(file)).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    site.write(file, bytes);
}

/// The causes that `status` gives, once they are seen to agree with its exit status.
#[track_caller]
fn problems(site: &Site, flags: &str) -> Vec<String> {
    let outcome = run(site, format!("status --json {flags}").trim_end());
    let status = outcome.json();
    let causes = status["problems"].as_array().unwrap().iter();
    let causes = Vec::from_iter(causes.map(|it| it["cause"].as_str().unwrap().to_owned()));
    assert_eq!(status["healthy"], causes.is_empty());
    outcome.exits((!causes.is_empty()).into());
    causes
}
