//! `backup` and `restore`. Slurm's part is in the `targets` suite.

mod file;
mod publisher;
mod pushed;
mod single_host;

use std::fs;

use sup_tests::{Outcome, Run, Site};

const POOL: &str = "[accounts]\nid_pool = '200000-299999'\n";

#[track_caller]
fn run(site: &Site, command: &str) -> Outcome {
    let mut builder = site.builder(&Vec::from_iter(command.split(' ')));
    builder.current_dir(site.path("")).run()
}

/// Each must succeed.
#[track_caller]
fn run_all(site: &Site, commands: &[&str]) {
    for command in commands {
        run(site, command).succeeds();
    }
}

/// They get their uids from the pool.
fn people<'a>(site: &'a Site, names: &str) -> &'a Site {
    let line = |name| format!("{name}:x::5000::/home/{name}:/bin/sh\n");
    site.map("passwd", String::from_iter(names.split(' ').map(line)))
}

fn site_with(names: &str) -> Site {
    let site = Site::new();
    people(&site, names)
        .map("group", "staff:x:5000:\n")
        .configure(POOL);
    site
}

fn lose(site: &Site, folder: &str) {
    fs::remove_dir_all(site.path(folder)).unwrap();
}

#[track_caller]
fn may_log_in(site: &Site, name: &str) -> bool {
    let shadow = site.builder(&["show", "shadow", name]).run();
    shadow.status.success() && shadow.stdout.split(':').nth(7) != Some("1")
}

/// What the file `backup` holds.
fn unpacked(site: &Site) -> String {
    let bytes = fs::read(site.path("backup")).unwrap();
    let start = bytes.iter().position(|&it| it == b'\n').unwrap() + 1;
    String::from_utf8(zstd::decode_all(&bytes[start..]).unwrap()).unwrap()
}
