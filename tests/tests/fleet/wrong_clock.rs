//! Running the builder at another time.

use sup_tests::{Outcome, Run, Site, artifacts};

pub const HOUR: i64 = 3600;
pub const YEAR: i64 = 365 * 24 * HOUR;

/// With the clock so many seconds ahead.
#[track_caller]
pub fn run_at(site: &Site, ahead: i64, command: &str) -> Outcome {
    site.builder(&Vec::from_iter(command.split(' ')))
        .env("LD_PRELOAD", artifacts::wrong_clock())
        .env("CLOCK_ERROR", ahead.to_string())
        .run()
}

#[track_caller]
pub fn has_keys_at(node: &Site, ahead: i64) -> bool {
    !run_at(node, ahead, "keys u0").stdout.is_empty()
}

/// Of the problems that `status` finds.
#[track_caller]
pub fn causes_at(site: &Site, ahead: i64) -> Vec<String> {
    let status = run_at(site, ahead, "status --json").json();
    let problems = status["problems"].as_array().unwrap().iter();
    Vec::from_iter(problems.map(|it| it["cause"].as_str().unwrap().into()))
}
