//! `sup-builder` as an admin runs it, on the `files` source, with answers read through glibc.

mod access;
mod broken_maps;
mod check;
mod commands;
mod configuration;
mod drop_ins;
mod effective_settings;
mod explain;
mod groups;
mod guard;
mod http;
mod limits;
mod netgroups;
mod operating;
mod overrides;
mod passwords;
mod records;
mod saved_files;
mod text_target;
mod unfinished_files;

use sup_tests::{Run, Site};

/// A passwd line. Ids are far above any that the host has, whose own accounts would win.
fn user(name: &str, uid: u32) -> String {
    format!("{name}:x:{uid}:{uid}:{name}:/home/{name}:/bin/sh\n")
}

/// The users `u0`, `u1`, … for the numbers in `range`.
fn users(range: std::ops::Range<u32>) -> String {
    range.map(|n| user(&format!("u{n}"), 700_000 + n)).collect()
}

/// A group line that lists those users.
fn group(name: &str, gid: u32, range: std::ops::Range<u32>) -> String {
    let members: Vec<String> = range.map(|n| format!("u{n}")).collect();
    format!("{name}:x:{gid}:{}\n", members.join(","))
}

/// The names in a map, as glibc lists them.
fn names(site: &Site, map: &str) -> Vec<String> {
    let listing = site.getent(&[map]).succeeds().stdout;
    listing
        .lines()
        .map(|line| line.split(':').next().unwrap().into())
        .collect()
}

/// Syncs, and gives the name and cause of each refusal.
fn refusals(site: &Site) -> Vec<(String, String)> {
    findings(site, "refused")
}

/// Syncs, and gives the name and cause of each warning.
fn warnings(site: &Site) -> Vec<(String, String)> {
    findings(site, "warnings")
}

fn findings(site: &Site, list: &str) -> Vec<(String, String)> {
    let report = site.builder(&["sync", "--json"]).run().succeeds().json();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let listed = report[list].as_array().unwrap().iter();
    listed
        .map(|finding| (text(&finding["name"]), text(&finding["cause"])))
        .collect()
}

fn pairs(expected: &[(&str, &str)]) -> Vec<(String, String)> {
    expected
        .iter()
        .map(|&(name, cause)| (name.into(), cause.into()))
        .collect()
}
