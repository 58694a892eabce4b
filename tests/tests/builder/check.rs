//! `check` says yes or no only where that is true, and `explain` and `doctor` know locks and grants.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;
use sup_tests::{Outcome, Run, Site, artifacts, ssh_key};

use crate::user;

#[track_caller]
fn run(site: &Site, command: &str) -> Outcome {
    site.builder(&Vec::from_iter(command.split(' '))).run()
}

/// ann and bob have login, and out has no grant.
fn synced() -> Site {
    let (site, names) = (Site::new(), ["ann", "bob", "out"]);
    let users = names.iter().zip(700_001..).map(|(it, uid)| user(it, uid));
    let keys = names.map(|it| format!("{it}:{}\n", ssh_key(1)));
    site.map("passwd", String::from_iter(users))
        .map("sshkey", keys.concat())
        .map("group", "hpc:x:800000:ann,bob\n")
        .configure("access.login = ['hpc']");
    site.sync().succeeds();
    site
}

fn causes(subject: &Value) -> Vec<&str> {
    let obstacles = subject["obstacles"].as_array().unwrap().iter();
    Vec::from_iter(obstacles.map(|it| it["cause"].as_str().unwrap()))
}

#[test]
fn it_needs_neither_the_source_nor_the_configuration_nor_the_lock() {
    let site = synced();
    fs::remove_dir_all(site.path("source")).unwrap();
    let lock = File::open(site.path("var/state/lock")).unwrap();
    lock.lock().unwrap();
    run(&site, "check ann")
        .succeeds()
        .prints("yes: ann may log in here\n");
    run(&site, "check out").exits(1).says("one of: hpc.");
    site.write("sup.toml", "[broken");
    run(&site, "-q check ann").succeeds().prints("");
    let checked = run(&site, "check --json out").exits(1).has_no_complaint();
    assert_eq!(causes(&checked.json()), ["not-in-cache"]);
}

#[test]
fn only_the_exact_name_may_log_in() {
    let site = synced();
    let long = "a".repeat(100_000);
    for name in ["ANN", "ann ", "ann\n", "", "-h", "700001", "\x1b[2J", &long] {
        let checked = site.builder(&["check", "--", name]).run();
        checked.exits(1).never_shows("\x1b");
    }
    let mut check = site.builder(&["check", "--json"]);
    let checked = check.arg(OsStr::from_bytes(b"ann\xff")).run().exits(1);
    assert_eq!(checked.json()["login"], "no");
}

#[test]
fn whatever_fails_it_cannot_tell() {
    let site = synced();
    let cannot_tell = || {
        for name in ["ann", "out"] {
            let report = run(&site, &format!("check --json {name}")).exits(2).json();
            assert_eq!(causes(&report), ["no-cache"]);
        }
    };
    run(&site, "check root").exits(2).says("local account");
    for name in ["ann", "out"] {
        let full = File::create("/dev/full").unwrap();
        let status = site.builder(&["check", name]).stdout(full).output();
        assert_eq!(status.unwrap().status.code(), Some(2));
    }
    let sound = fs::read(site.cache()).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.windows(4).position(|it| it == b"/bin").unwrap() + 1] ^= 1;
    for (bytes, mode) in [
        (&flipped[..], 0o644),
        (&sound[..sound.len() / 2], 0o644),
        (&[], 0o644),
        (&sound, 0o666),
        (&sound, 0o600),
    ] {
        site.write("var/cache.db", bytes);
        fs::set_permissions(site.cache(), Permissions::from_mode(mode)).unwrap();
        cannot_tell();
    }
    fs::remove_file(site.cache()).unwrap();
    cannot_tell();
}

#[test]
fn check_explain_and_doctor_name_each_override() {
    let site = synced();
    let explained = |name| {
        let report = run(&site, &format!("explain --json {name}")).json();
        causes(&report["subjects"][0]).join(" ")
    };
    run(&site, "doctor").says("overrides: no lock or grant stands");
    run(&site, "lock ann --reason stolen").succeeds();
    run(&site, "grant out --until 2h --sudo --reason repairs").succeeds();
    run(&site, "doctor").says("locked: ann; with a grant: out.");
    for command in ["check", "explain"] {
        run(&site, &format!("{command} ann"))
            .says("with the reason \"stolen\"")
            .says("As root on this host, `sup-builder lock --list` says who placed it, and `sup-builder unlock ann`");
        run(&site, &format!("{command} out"))
            .succeeds()
            .says("repairs")
            .never_shows("none")
            .never_shows("next:");
    }
    assert_eq!([explained("ann"), explained("out")], ["locked", ""]);
    let report = run(&site, "check --json out").json();
    assert!(report["access"] == "sudo" && report["until"].is_string());

    run(&site, "lock out").succeeds();
    assert_eq!(explained("out"), "locked");
    run(&site, "unlock out").succeeds();
    run(&site, "lock bob --until 1h").succeeds();
    let tomorrow = |command: &str| {
        let mut builder = site.builder(&Vec::from_iter(command.split(' ')));
        builder.env("LD_PRELOAD", artifacts::wrong_clock());
        builder.env("CLOCK_ERROR", "86400").run()
    };
    for command in ["check", "explain"] {
        tomorrow(&format!("{command} bob"))
            .says("no sync has let them back in")
            .never_shows("unlock");
        tomorrow(&format!("{command} out"))
            .says("their grant ran out")
            .never_shows("account expired");
    }
    tomorrow("doctor").says("the cache has yet to follow");
}

#[test]
fn a_lock_that_has_not_reached_the_cache_changes_no_answer_and_is_named() {
    let site = synced();
    let before = fs::read(site.cache()).unwrap();
    run(&site, "lock ann").succeeds();
    site.write("var/cache.db", before);
    run(&site, "check ann")
        .succeeds()
        .says("from the next sync, they are locked");
    run(&site, "doctor").exits(1).says("still lets in ann");
}
