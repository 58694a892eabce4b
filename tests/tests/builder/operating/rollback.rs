use std::fs::{self, File};

use sup_tests::{Site, ssh_key};

use super::{flip_a_bit, problems, published, run, users};
use sup_tests::Running;

/// `u2` has been removed by the second of two generations.
fn after_a_removal() -> Site {
    let site = published(0..3);
    site.map("passwd", users(0..2)).sync().succeeds();
    site
}

#[test]
fn a_rollback_names_who_regains_what_and_a_dry_one_changes_nothing() {
    let site = Site::new();
    site.map("passwd", users(0..3))
        .map("group", "ops:x:40000:u0\n")
        .map("sshkey", format!("u1:{}\n", ssh_key(1)))
        .configure("[access]\nsudo = ['ops']\n");
    site.sync().succeeds();
    let first = fs::read(site.cache()).unwrap();
    site.map("group", "ops:x:40000:\n").map("sshkey", "");
    site.map("passwd", users(0..2)).sync().succeeds();

    let regained = "These regain access:\n  u0: sudo, group ops\n  u1: 1 key\n  u2: login\n";
    let dry = site.untouched_by(|site| run(site, "rollback --dry-run"));
    dry.succeeds().says(regained).says("would roll back");
    run(&site, "rollback").succeeds().says(regained);
    assert_eq!(fs::read(site.cache()).unwrap(), first);
    site.getent(&["passwd", "u2"]).succeeds();
}

#[test]
fn it_holds_against_syncs_until_one_is_forced() {
    let site = after_a_removal();
    run(&site, "rollback").succeeds();
    site.unchanged_by(Site::sync)
        .exits(3)
        .complains("sync --force");
    assert_eq!(run(&site, "sync --json").exits(3).json()["result"], "held");
    assert_eq!(problems(&site, ""), ["hold"]);
    run(&site, "sync -n").says("- user u2").complains("holds");
    site.untouched_by(|site| run(site, "sync -n --force"))
        .succeeds();

    super::break_source(&site);
    site.unchanged_by(|site| run(site, "sync --force")).exits(1);
    site.map("passwd", users(0..2));
    run(&site, "sync --force").succeeds();
    site.getent(&["passwd", "u2"]).exits(2);
    site.sync().succeeds();
    run(&site, "status").succeeds();
}

#[test]
fn there_is_nothing_earlier_than_the_first_generation_or_than_a_rollback() {
    let rolled_back = after_a_removal();
    run(&rolled_back, "rollback").succeeds();
    for site in [Site::new(), published(0..2), rolled_back] {
        let outcome = site.untouched_by(|site| run(site, "rollback"));
        outcome.exits(1).complains("nothing earlier");
    }
}

#[test]
fn a_damaged_previous_generation_is_not_published() {
    let site = after_a_removal();
    flip_a_bit(&site, "var/state/previous/cache.db");
    let outcome = site.untouched_by(|site| run(site, "rollback"));
    outcome.exits(1).complains("no going back");
}

#[test]
fn neither_a_damaged_cache_nor_an_idle_run_displaces_the_previous_generation() {
    let site = after_a_removal();
    site.sync().says("No change");
    flip_a_bit(&site, "var/cache.db");
    site.sync().says("Published");
    run(&site, "rollback").succeeds();
    site.getent(&["passwd"]).prints(&users(0..3));
}

#[test]
fn a_cache_damaged_during_the_hold_is_mended_to_what_the_rollback_restored() {
    let site = after_a_removal();
    run(&site, "rollback").succeeds();
    flip_a_bit(&site, "var/cache.db");
    site.sync().exits(3).complains("put back");
    site.getent(&["passwd"]).prints(&users(0..3));
}

#[test]
fn targets_follow_at_once_or_else_when_the_configuration_loads_again() {
    const TARGET: &str = "[target.text]\ndir = 'maps'\n";
    let map = |site: &Site| fs::read_to_string(site.path("maps/passwd.cache")).unwrap();
    let site = after_a_removal();
    run(site.configure(TARGET), "rollback").succeeds();
    assert_eq!(map(&site), users(0..3));

    let site = after_a_removal();
    let outcome = run(site.configure("not toml"), "rollback");
    outcome.succeeds().complains("no target follows");
    site.configure(TARGET).sync().exits(3);
    assert_eq!(map(&site), users(0..3));
}

#[test]
fn it_waits_for_a_run_that_is_under_way() {
    let site = after_a_removal();
    let lock = File::open(site.path("var/state/lock")).unwrap();
    lock.lock().unwrap();
    let rollback = Running::start(&site, "rollback");
    rollback.wait_for("waiting for the sync", 1);
    site.getent(&["passwd", "u2"]).exits(2);
    lock.unlock().unwrap();
    assert_eq!(rollback.exit_status(), Some(0));
    site.getent(&["passwd", "u2"]).succeeds();
}
