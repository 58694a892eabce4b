//! Who ran a command, and why.

use std::fs;

use serde_json::{Value, json};
use sup_tests::loopback::wait_until;
use sup_tests::{Run, Site};

use super::{entries, published, run, users};

/// The entries that a command adds to the log.
#[track_caller]
fn logged_by(site: &Site, arguments: &str) -> Vec<Value> {
    let before = entries(site, "").len();
    run(site, arguments).succeeds();
    entries(site, "").split_off(before)
}

fn fields(entry: &Value, names: &str) -> Value {
    names.split(' ').map(|it| entry[it].clone()).collect()
}

#[test]
fn each_command_is_logged_with_its_actor_and_reason_even_if_the_cache_stays() {
    let site = published(0..3);
    site.map("passwd", users(0..2)).sync().succeeds();
    site.write("old", "old:x:700900:30000::/:/bin/sh\n");
    let import = format!("ids import {}", site.path("old").display());
    let login_uid = fs::read_to_string("/proc/self/loginuid").unwrap_or_default();
    let login_uid = login_uid.parse().ok().filter(|&it: &u32| it != u32::MAX);
    for (command, by) in [
        ("sync --force", "forced-sync"),
        ("rollback", "rollback"),
        ("sync --force", "forced-sync"),
        ("lock u0", "lock"),
        ("lock u0", "lock"),
        ("unlock u0", "unlock"),
        ("grant u1 --until 1h", "grant"),
        ("grant --remove u1", "grant-removal"),
        ("ids release u2", "ids-release"),
        (&import, "ids-import"),
        ("state reset overrides", "state-reset"),
    ] {
        let logged = logged_by(&site, &format!("{command} --reason INC-1"));
        assert!(!logged.is_empty(), "{command}");
        for entry in logged {
            assert_eq!(fields(&entry, "by reason"), json!([by, "INC-1"]), "{entry}");
            assert_eq!(entry["actor"].get("login_uid"), Some(&json!(login_uid)));
        }
    }
    run(&site, "log u2").says("ids release: released u2 (uid 700002) [by ");
    for command in ["sync", "sync --force -n", "state reset slurm"] {
        assert_eq!(logged_by(&site, command), [Value::Null; 0]);
    }
}

#[test]
fn a_reason_and_a_claim_stay_text() {
    let site = published(0..1);
    let forged = "a\n2030-01-01T00:00:00Z #9 unlock: \"x\"]\x1b[2J\u{202e}";
    let mut lock = site.builder(&["lock", "u0", "--reason", forged]);
    lock.env("SUDO_USER", "eve\n\x1b").run().succeeds();
    let text = run(&site, "log").stdout;
    assert_eq!(text.lines().count(), entries(&site, "").len());
    assert!(!text.contains(['\x1b', '\u{202e}']), "{text}");
    assert!(text.contains(r#"who claims to be "eve\n\u{1b}"; reason "a 2030"#));

    for (reason, fault) in [(" ", "is empty"), (&"x".repeat(501), "500 characters")] {
        let unlock = |site: &Site| site.builder(&["unlock", "u0", "--reason", reason]).run();
        site.untouched_by(unlock).exits(2).complains(fault);
    }
    run(&site, "sync --reason x").exits(2).complains("--force");
}

#[test]
fn a_lock_and_a_grant_have_their_flags_and_nobody_is_blamed_for_their_end() {
    let site = published(0..2);
    let names = "kind event name id until end sudo nodes";
    let mut date = site.command("date");
    let until = date.args(["-u", "-d", "tomorrow", "+%FT%TZ"]).run().stdout;
    let until = until.trim();
    let lock = &logged_by(&site, &format!("lock u0 --until {until}"))[0];
    let expected = json!([
        "override", "locked", "u0", 700_000, until, false, null, null
    ]);
    assert_eq!(fields(lock, names), expected);
    let grant = format!("grant u1 --until {until} --sudo --nodes n[1-2]");
    let expected = json!([
        "override", "granted", "u1", 700_001, until, null, true, "n[1-2]"
    ]);
    assert_eq!(fields(&logged_by(&site, &grant)[0], names), expected);

    run(&site, "lock u0 --until 2s --reason brief").succeeds();
    let ended = || (entries(&site, "u0").into_iter()).find(|it| it["event"] == "lock-ended");
    wait_until("the lock runs out", || {
        run(&site, "sync --force --reason other").succeeds();
        ended().is_some()
    });
    let ended = ended().unwrap();
    assert_eq!(fields(&ended, "actor reason"), json!([null, null]));
    assert!(ended["placed_by"].as_str().unwrap().contains("uid"));
}

#[test]
fn somebody_who_is_parked_while_the_guard_refuses_is_logged_once() {
    let site = published(0..30);
    site.map("passwd", users(0..2))
        .map("shadow", "u1:*::::::1:\n");
    site.sync().exits(3);
    site.sync().exits(3);
    let events = entries(&site, "u1")
        .into_iter()
        .map(|it| it["event"].clone());
    assert_eq!(Vec::from_iter(events), ["added", "parked-early", "changed"]);
}

#[test]
fn a_log_that_cannot_be_written_stops_no_lock_and_gets_its_entries_later() {
    let site = published(0..2);
    let log = site.path("var/state/log");
    fs::remove_file(&log).unwrap();
    fs::create_dir(&log).unwrap();
    for command in ["lock u0", "lock u1", "sync --force"] {
        run(&site, command).succeeds().complains("the log");
    }
    site.getent(&["passwd", "u1"]).says("nologin");
    fs::remove_dir(&log).unwrap();
    site.sync().succeeds().has_no_complaint();
    run(&site, "log")
        .says("locked u0")
        .says("locked u1")
        .says("the guard had no objection");
}
