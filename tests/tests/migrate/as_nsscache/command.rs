use std::fs::File;

use sup_tests::{Run, Site};

use super::http::{serving_maps, site_of};

fn users(count: u32) -> String {
    (0..count)
        .map(|n| format!("u{n}:x:{}:700000::/home/u{n}:/bin/sh\n", 700_000 + n))
        .collect()
}

/// A site whose `nsscache.conf` is in truth a sup.toml.
fn site_of_toml(user_count: u32) -> Site {
    let site = Site::new();
    site.write("nsscache.conf", site.read("sup.toml"))
        .map("passwd", users(user_count));
    site
}

#[test]
fn update_is_silent_and_writes_the_timestamps_that_status_prints() {
    let server = serving_maps();
    let site = site_of(&server, "");
    site.nsscache(&["status", "-m", "group"]).succeeds().prints(
        "NSS map: group\nlast-modify-timestamp: Unknown\nNSS map: group\nlast-update-timestamp: Unknown\n",
    );
    site.nsscache(&["update", "--full", "--sleep", "0"])
        .succeeds()
        .prints("")
        .has_no_complaint();
    let stamp = site.read("stamps/timestamp-passwd-update");
    assert_eq!(
        stamp.replace(|c: char| c.is_ascii_digit(), "0"),
        "0000-00-00T00:00:00Z\n"
    );
    site.nsscache(&["status"])
        .succeeds()
        .says("NSS map: shadow")
        .never_shows("Unknown");
}

#[test]
fn an_update_that_changes_nothing_moves_only_the_update_timestamp() {
    let server = serving_maps();
    let site = site_of(&server, "");
    site.nsscache(&["update"]).succeeds();
    let old = "2020-02-03T04:05:06Z\n";
    site.write("stamps/timestamp-group-modify", old)
        .write("stamps/timestamp-group-update", old);
    site.nsscache(&["update"]).succeeds();
    assert_eq!(site.read("stamps/timestamp-group-modify"), old);
    assert_ne!(site.read("stamps/timestamp-group-update"), old);
}

#[test]
fn status_prints_local_time_or_the_epoch_in_any_template() {
    let server = serving_maps();
    let site = site_of(&server, "");
    site.write("stamps/timestamp-passwd-modify", "2020-02-03T04:05:06Z\n");
    site.write("stamps/timestamp-passwd-update", "damaged");
    (site.nsscache_command(&["status"]).env("TZ", "EST5").run())
        .says("last-modify-timestamp: Sun Feb  2 23:05:06 2020\n");
    (site.nsscache(&[
        "status",
        "--map=passwd",
        "--epoch",
        "--template",
        "%(map)-7s|%(key)s %(value)d%%",
    ]))
    .prints("passwd |last-modify-timestamp 1580702706%\npasswd |last-update-timestamp 0%\n");
    site.nsscache(&["status", "--template", "%(other)s"])
        .exits(2)
        .prints("");
}

#[test]
fn wrong_usage_has_nsscaches_exit_statuses() {
    let site = site_of_toml(1);
    site.nsscache(&[]).exits(64);
    site.nsscache(&["sync"]).exits(70);
    site.nsscache(&["update", "--fast"]).exits(2);
    site.nsscache(&["update", "-m", "hosts"])
        .exits(1)
        .complains("`hosts` is not among");
    site.nsscache(&["help", "update"])
        .succeeds()
        .says("--force-write");
    site.nsscache(&["--version"])
        .succeeds()
        .says("nsscache (SUP)");
    assert!(!site.cache().exists());
}

#[test]
fn a_source_that_is_down_exits_75_and_writes_no_timestamp() {
    let site = site_of_toml(1);
    std::fs::remove_file(site.path("source/passwd")).unwrap();
    site.nsscache(&["update"]).exits(75);
    site.nsscache(&["repair"]).exits(1);
    site.nsscache(&["status", "--epoch", "-m", "passwd", "--template=%(value)s"])
        .prints("0\n0\n");
}

#[test]
fn a_held_lock_exits_200_even_with_force_lock() {
    let site = site_of_toml(1);
    site.nsscache(&["update"]).succeeds();
    let lock = File::open(site.path("var/state/lock")).unwrap();
    lock.lock().unwrap();
    site.nsscache(&["update"]).exits(200);
    site.nsscache(&["update", "--force-lock"])
        .exits(200)
        .complains("--force-lock does not end");
}

#[test]
fn only_force_write_passes_the_guard() {
    let site = site_of_toml(30);
    site.nsscache(&["-v", "update"])
        .succeeds()
        .says("Published 30 users");
    site.map("passwd", users(2));
    site.nsscache(&["update", "-f"])
        .exits(1)
        .complains("--force-write");
    site.getent(&["passwd", "u29"]).succeeds();
    site.nsscache(&["update", "--force-write"]).succeeds();
    site.getent(&["passwd", "u29"]).exits(2);
}
