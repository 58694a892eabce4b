//! `sync --watch`.

mod files;
mod guard;
mod supervised;
mod web;

use std::fs::{self, File};
use std::ops::Range;

use rustix::process::Signal;
use serde_json::Value;
use sup_tests::{Publisher, Running, Site, caches};

use super::{break_source, published, run, users};

fn has(site: &Site, name: &str) -> bool {
    site.getent(&["passwd", name]).status.success()
}

/// It has connected, and so has made its first two runs.
fn watch(site: &Site, flags: &str) -> Running {
    let before = syncs(site);
    let watcher = Running::start(site, format!("sync --watch {flags}").trim_end());
    watcher.until("it watches", || syncs(site) >= before + 2);
    watcher
}

fn record(site: &Site) -> Value {
    let record = fs::read(site.path("var/state/last-run.json")).unwrap_or_default();
    serde_json::from_slice(&record).unwrap_or_default()
}

fn syncs(site: &Site) -> u64 {
    record(site)["syncs"].as_u64().unwrap_or(0)
}

fn put(site: &Site, range: Range<u32>) {
    site.write("next", users(range));
    fs::rename(site.path("next"), site.path("source/passwd")).unwrap();
}

#[test]
fn it_prints_only_news_and_a_failure_once_and_ends_at_a_signal() {
    let site = published(0..2);
    let watcher = watch(&site, "--json");
    let fail_thrice = || {
        let before = syncs(&site);
        fs::create_dir(site.path("source/group")).unwrap();
        watcher.until("it tries again", || syncs(&site) >= before + 3);
    };
    put(&site, 0..3);
    watcher.wait_for("\"published\"", 1);
    fail_thrice();
    run(&site, "status").exits(1);
    fs::remove_dir(site.path("source/group")).unwrap();
    watcher.wait_for("\"unchanged\"", 2);
    fs::create_dir(site.path("source/group")).unwrap();
    watcher.wait_for("error: ", 2);

    watcher.signal(Signal::TERM);
    assert_eq!(watcher.exit_status(), Some(0));
    let output = fs::read_to_string(site.path("output")).unwrap();
    let said = output
        .lines()
        .map(|line| match serde_json::from_str::<Value>(line) {
            Ok(json) => json["result"].as_str().unwrap().to_owned(),
            Err(_) => line[..5].to_owned(),
        });
    let expected = "unchanged published failed error unchanged failed error";
    assert_eq!(Vec::from_iter(said).join(" "), expected, "{output}");
}

#[test]
fn a_burst_costs_few_runs_and_its_end_is_not_lost() {
    let site = published(0..1);
    let (watcher, before) = (watch(&site, ""), syncs(&site));
    (2..=1000).for_each(|count| put(&site, 0..count));
    watcher.until("the last arrives", || has(&site, "u999"));
    let runs = syncs(&site) - before;
    assert!(runs < 100, "{runs}");
}

#[test]
fn it_reloads_at_sighup_and_before_a_sync_and_keeps_a_configuration_that_is_broken() {
    let site = published(0..2);
    let watcher = watch(&site, "");
    site.configure("[accounts]\nignore_users = ['u0']");
    watcher.signal(Signal::HUP);
    watcher.until("it reloads", || !has(&site, "u0"));
    site.configure("");
    put(&site, 0..3);
    watcher.until("it reloads unasked", || has(&site, "u0"));
    site.configure("nonsense");
    put(&site, 0..4);
    watcher.until("it goes on", || has(&site, "u3"));
    watcher.wait_for("the old configuration stays", 1);

    run(&site, "sync --watch").exits(2);
    site.configure("");
    for flag in ["--force", "--dry-run", "--full", "--every=1s"] {
        run(&site, &format!("sync --watch {flag}")).exits(2);
    }
}

#[test]
fn news_outlasts_a_busy_lock_and_a_failed_target_is_tried_again_without_any() {
    let site = published(0..2);
    site.configure("[target.text]\ndir = 'maps/text'");
    site.write("maps", "a file in the way");
    let watcher = watch(&site, "");
    watcher.wait_for("The next run tries again", 1);
    fs::remove_file(site.path("maps")).unwrap();
    fs::create_dir_all(site.path("maps/text")).unwrap();
    watcher.until("it is mended", || run(&site, "status").status.success());
    assert!(site.path("maps/text/passwd.cache").exists());

    let lock = File::open(site.path("var/state/lock")).unwrap();
    lock.lock().unwrap();
    put(&site, 0..3);
    site.getent(&["passwd", "u2"]).exits(2);
    lock.unlock().unwrap();
    watcher.until("it arrives", || has(&site, "u2"));
    site.sync().succeeds();
}

#[test]
fn a_lock_that_another_process_has_placed_ends_on_time() {
    let site = published(0..2);
    let watcher = watch(&site, "");
    let shell = || site.getent(&["passwd", "u1"]).stdout;
    let before = shell();
    run(&site, "lock u1 --until 2s").succeeds();
    watcher.until("it is lifted", || shell() == before);
    run(&site, "log u1").says("lock");
}

#[test]
fn it_syncs_when_an_account_ends() {
    let site = published(0..2);
    let watcher = watch(&site, "");
    // No text map can give an end to the second.
    let end = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 2;
    let mut contents = caches::contents(&["u0:x:700000:30000::/:/bin/sh"], &[""; 0]);
    contents.users[0].account.expiry = Some((end / 86_400).try_into().unwrap());
    let cache = contents.encode_with_times(|_| (end % 86_400).try_into().unwrap());
    site.write("var/next", cache.unwrap());
    fs::rename(site.path("var/next"), site.cache()).unwrap();
    watcher.until("it syncs", || has(&site, "u1"));
}

#[test]
fn a_publisher_signs_again_as_often_as_it_is_told() {
    let publisher = Publisher::new(published(0..2));
    publisher.publish_to(&publisher.url(), "resign_after = '1s'");
    let watcher = watch(&publisher, "");
    watcher.until("it signs", || {
        watcher.output().matches("serial").count() >= 3
    });
}

#[test]
fn a_node_syncs_when_max_age_has_run_out() {
    let publisher = Publisher::new(published(0..2));
    publisher.sync().succeeds();
    let node = publisher.node_at(&publisher.url(), "max_age = '3s'");
    let watcher = Running::start(&node, "sync --watch");
    watcher.until("it has synced", || syncs(&node) > 0);
    let expiry = fs::read_to_string(node.path("var/keys-expire")).unwrap();
    let ended = || record(&node)["last_run"]["ended"].as_i64();
    watcher.until("it syncs again", || ended() > expiry.trim().parse().ok());
}

#[test]
fn a_source_that_is_gone_fails_the_run_and_not_the_process() {
    let site = published(0..2);
    break_source(&site);
    let watcher = Running::start(&site, "sync --watch");
    watcher.wait_for("there is no passwd", 1);
    put(&site, 0..3);
    watcher.until("it is back", || has(&site, "u2"));
}
