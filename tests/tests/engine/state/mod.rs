//! `state.db`: the move into it, its transaction, damage to it, and the command `state`.

mod commands;
mod damage;
mod migration;
mod transaction;

use std::fs;

use serde_json::Value;
use sup_tests::{Outcome, Run, Site, artifacts};

#[track_caller]
fn run(site: &Site, command: &str) -> Outcome {
    site.builder(&Vec::from_iter(command.split(' '))).run()
}

#[track_caller]
fn entry(site: &Site, name: &str) -> Value {
    run(site, &format!("state show {name}")).succeeds().json()
}

/// Kills `command` at each of its calls that change files, each time on a fresh site, and shows
/// `check` what is left. Gives the calls.
fn kill_at_each_step(
    command: &str,
    start: impl Fn() -> Site,
    check: impl Fn(&Site),
) -> Vec<String> {
    let mut calls = Vec::new();
    loop {
        let site = start();
        let mut builder = site.builder(&Vec::from_iter(command.split(' ')));
        builder
            .env("LD_PRELOAD", artifacts::saboteur())
            .env("SABOTAGE", "kill");
        let killed = builder
            .env("SABOTAGE_AT", (calls.len() + 1).to_string())
            .run();
        let call = killed
            .stderr
            .lines()
            .find_map(|it| it.strip_prefix("sabotaged "));
        println!("step {}: {call:?}", calls.len() + 1);
        check(&site);
        match call {
            Some(call) => calls.push(call.to_owned()),
            None => return calls,
        }
    }
}

/// It has had two snapshots. `www` holds the later one, and `older.snapshot` is the first.
fn released_node() -> Site {
    let node = Site::new().with_released_state("node");
    let key = fs::read_to_string(node.path("public-key")).unwrap();
    let url = format!("file://{}/", node.path("www").display());
    node.write(
        "sup.toml",
        format!("[source]\ntype = 'snapshot'\nurl = '{url}'\npublic_keys = ['{key}']\n"),
    );
    node
}

fn offer_older_snapshot(node: &Site) {
    fs::copy(node.path("older.snapshot"), node.path("www/sup.snapshot")).unwrap();
}
