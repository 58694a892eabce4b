use std::fs;

use serde_json::Value;
use sup_tests::{Site, ssh_key};

use super::{entries, flip_a_bit, published, run, users};

/// The lines without their times, and without who ran the command.
#[track_caller]
fn story(site: &Site, arguments: &str) -> Vec<String> {
    let text = run(site, arguments).succeeds().has_no_complaint().stdout;
    let lines = text
        .lines()
        .map(|line| line.split_once(' ').unwrap().1)
        .map(|line| line.split(" [by ").next().unwrap().into());
    lines.collect()
}

#[test]
fn a_user_s_story_has_every_gain_and_loss_and_nobody_else_s() {
    let site = published(0..2);
    site.map("group", "ops:x:40000:u0,u1\n")
        .map("sshkey", format!("u1:{}\n", ssh_key(1)))
        .configure("[access]\nsudo = ['ops']\n");
    site.sync().succeeds();
    site.sync().succeeds();
    site.map("shadow", "u1:*::::::1:\n").sync().succeeds();
    site.map("passwd", users(0..1)).sync().succeeds();
    let expected = [
        "#1 sync: added user u1 (uid 700001)",
        "#2 sync: changed user u1 (uid 700001): access login -> sudo, gains 1 key, gains KEY",
        "#2 sync: added group ops (gid 40000): gains u1",
        "#3 sync: changed user u1 (uid 700001): access sudo -> parked, loses 1 key, loses KEY",
        "#3 sync: changed group ops (gid 40000): loses u1",
        "#4 sync: removed user u1 (uid 700001): parked",
    ];
    let key = entries(&site, "u1")[1]["keys_gained"][0].clone();
    let expected = expected.map(|it| it.replace("KEY", key.as_str().unwrap()));
    assert_eq!(story(&site, "log u1"), expected);
    assert_eq!(
        story(&site, "log ops")[0],
        "#2 sync: added group ops (gid 40000): gains u0 u1"
    );
    run(&site, "log stranger").succeeds().prints("");
}

#[test]
fn each_member_is_named_however_many_change() {
    let site = published(0..450);
    let members = Vec::from_iter((0..450).map(|n| format!("u{n}"))).join(",");
    site.map("group", format!("all:x:40000:{members}\n"));
    site.sync().succeeds();
    let entries = run(&site, "log --json all").stdout;
    let entries = entries
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let gains = entries.map(|entry| entry["gains"].as_array().unwrap().len());
    assert_eq!(gains.sum::<usize>(), 450);
    run(&site, "log u99").says("group all (gid 40000): gains u99\n");
}

#[test]
fn forced_runs_rollbacks_and_rebuilds_are_marked_and_refused_runs_are_absent() {
    let site = published(0..30);
    site.map("passwd", users(0..1)).sync().exits(3);
    run(&site, "sync --force").succeeds();
    run(&site, "rollback").succeeds();
    site.map("passwd", users(0..30));
    run(&site, "sync --force").succeeds().says("No change");
    let expected = [
        "#1 sync: added user u7 (uid 700007)",
        "#2 sync --force: removed user u7 (uid 700007)",
        "#3 rollback: added user u7 (uid 700007)",
    ];
    assert_eq!(story(&site, "log u7"), expected);
    flip_a_bit(&site, "var/cache.db");
    site.sync().succeeds();
    run(&site, "log")
        .says("#2 sync --force: passed the guard, although it would take away 29 of 30")
        .says("#3 rollback: went back")
        .says("#3 sync --force: lifted the hold")
        .says("#4 sync: the cache was missing or damaged");
}

#[test]
fn a_torn_last_line_spoils_no_other() {
    let site = published(0..2);
    let whole = fs::read(site.path("var/state/log")).unwrap();
    site.write("var/state/log", &whole[..whole.len() - 9]);
    site.map("passwd", users(0..3)).sync().succeeds();
    let expected = [
        "#1 sync: added user u0 (uid 700000)",
        "#2 sync: added user u2 (uid 700002)",
    ];
    assert_eq!(story(&site, "log"), expected);
}

#[test]
fn a_rename_and_its_rollback_are_under_both_names_and_nobody_regains_access() {
    let site = published(0..2);
    site.map("passwd", users(0..2).replace("u1:", "renamed:"));
    site.sync().succeeds();
    run(&site, "rollback")
        .succeeds()
        .says("Nobody regains access");
    for name in ["u1", "renamed"] {
        run(&site, &format!("log {name}"))
            .says("#2 sync: changed user renamed (uid 700001)")
            .says("#3 rollback: changed user u1 (uid 700001)");
    }
}

#[test]
fn a_bulk_change_takes_little_room_and_reads_like_any_other() {
    let site = published(0..3000);
    let size = site.path("var/state/log").metadata().unwrap().len();
    assert!(size < 3000 * 25, "{size}");
    assert_eq!(story(&site, "log").len(), 3000);
    assert_eq!(
        story(&site, "log u2345"),
        ["#1 sync: added user u2345 (uid 702345)"]
    );
    let entry = run(&site, "log --json u0").json();
    let fields = Vec::from_iter(entry.as_object().unwrap().keys());
    assert_eq!(
        fields,
        ["by", "event", "generation", "id", "kind", "name", "time"]
    );
}

#[test]
fn only_a_large_first_cache_goes_without_fingerprints() {
    let site = Site::new();
    let keys = (0..2000).map(|n| format!("u{n}:{}\n", ssh_key(n)));
    site.map("sshkey", String::from_iter(keys));
    site.map("passwd", users(0..1000)).sync().succeeds();
    let size = || site.path("var/state/log").metadata().unwrap().len();
    assert!(size() < 1000 * 25, "{}", size());
    run(&site, "log").says("their keys are not listed");

    site.map("passwd", users(1000..2000));
    run(&site, "sync --force").succeeds();
    assert!(size() < 3000 * 80, "{}", size());
    let [gone, come] = ["u7", "u1007"].map(|it| entries(&site, it).pop().unwrap());
    let keys = [&gone["keys_lost"][0], &come["keys_gained"][0]].map(|it| it.as_str().unwrap());
    assert!(keys[0] != keys[1] && keys.iter().all(|it| it.starts_with("SHA256:")));
}
