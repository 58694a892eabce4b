//! A run is killed, or meets an I/O error, at each of its calls that change files.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;
use sup_tests::{Outcome, Run, Site, artifacts};

use super::{NEW, OLD, assert_is_tidy, published};

#[derive(Clone, Copy, PartialEq)]
enum Sabotage {
    Kill,
    Fail,
}

fn run_with(site: &Site, command: &str, umask: &str, environment: &[String]) -> Outcome {
    let builder = site.builder(&[command]);
    site.command("sh")
        .args(["-c", r#"umask "$0" && exec env "$@""#, umask])
        .args(environment)
        .arg(builder.get_program())
        .args(builder.get_args())
        .run()
}

fn sabotaged(site: &Site, command: &str, umask: &str, sabotage: Sabotage, step: usize) -> Outcome {
    let how = match sabotage {
        Sabotage::Kill => "kill",
        Sabotage::Fail => "fail",
    };
    let environment = [
        format!("LD_PRELOAD={}", artifacts::saboteur().display()),
        format!("SABOTAGE={how}"),
        format!("SABOTAGE_AT={step}"),
    ];
    run_with(site, command, umask, &environment)
}

/// Sabotages one step after another, each on a fresh site, until a run has no such step.
fn sabotage_each_step(sabotage: Sabotage, umask: &str, start: fn() -> Site) {
    let new = fs::read(published(NEW).cache()).ok();
    let mut calls = Vec::new();
    loop {
        let site = start();
        let old = fs::read(site.cache()).ok();
        site.map("passwd", NEW);
        let run = sabotaged(&site, "sync", umask, sabotage, calls.len() + 1);
        let Some(call) = (run.stderr.lines()).find_map(|line| line.strip_prefix("sabotaged "))
        else {
            run.succeeds();
            assert_is_tidy(&site);
            break;
        };
        println!("step {}: {call}", calls.len() + 1);

        let is_past_rename = calls.iter().any(|call| call == "publish");
        calls.push(call.to_owned());
        // A copy makes up for a failed link. SQLite reads a ledger that it cannot open to write,
        // and ignores a failed fsync of the folder, which it makes right after that of its journal.
        // A run goes on without its mark, and closing the lock file makes up for a failed unlock.
        let is_second_fsync = calls.ends_with(&["fsync".into(), "fsync".into()]);
        let may_be_overcome =
            ["linkat", "open", "ftruncate64", "flock"].contains(&call) || is_second_fsync;
        let is_overcome = may_be_overcome && run.status.success();
        let is_published = is_past_rename || is_overcome;
        let expected = if is_published { &new } else { &old };
        assert!(fs::read(site.cache()).ok() == *expected, "{run}");
        if expected.is_some() {
            site.builder(&["verify"]).run().succeeds();
        }
        match sabotage {
            Sabotage::Kill => assert_eq!(run.status.signal(), Some(Signal::KILL.as_raw()), "{run}"),
            Sabotage::Fail if is_published => _ = run.succeeds(),
            // SQLite has its own words for it.
            Sabotage::Fail if run.stderr.contains("cannot use the ledger") => _ = run.exits(1),
            Sabotage::Fail => _ = run.exits(1).complains("Input/output error"),
        }

        run_with(&site, "sync", umask, &[])
            .succeeds()
            .has_no_complaint();
        site.getent(&["passwd"]).prints(NEW);
        assert_is_tidy(&site);
        if sabotage == Sabotage::Kill {
            assert_history_is_whole(&site, old.is_some());
        }
    }
    assert_is_durable(&calls);
}

/// The generation is counted once, the change is in the log, and a rollback undoes it.
fn assert_history_is_whole(site: &Site, had_cache: bool) {
    let status = site.builder(&["status", "--json"]).run().succeeds().json();
    assert_eq!(status["generation"], 1 + u8::from(had_cache));
    let log = site.builder(&["log", "alice"]).run().succeeds();
    let rollback = site.builder(&["rollback"]).run();
    if had_cache {
        log.says("#2 sync: changed user alice");
        rollback.succeeds();
        site.getent(&["passwd"]).prints(OLD);
    } else {
        log.says("#1 sync: added user alice");
        rollback.exits(1);
    }
}

/// The bytes reach the disk before the rename, and the rename before the run ends. This also shows
/// that the saboteur saw the calls that matter.
fn assert_is_durable(calls: &[String]) {
    let is_telling = |call: &&str| ["write", "fsync", "publish"].contains(call);
    let mut order = Vec::from_iter(calls.iter().map(String::as_str).filter(is_telling));
    order.dedup();
    let publish = order.iter().position(|&call| call == "publish").unwrap();
    assert!(order[..publish].contains(&"write"), "{order:?}");
    assert_eq!(
        order[publish - 1..=publish + 1],
        ["fsync", "publish", "fsync"]
    );
}

#[test]
fn a_first_run_killed_at_any_step_leaves_no_cache_or_a_whole_one() {
    for umask in ["022", "077", "000"] {
        sabotage_each_step(Sabotage::Kill, umask, Site::new);
    }
}

#[test]
fn a_later_run_killed_at_any_step_leaves_the_old_cache_or_the_new() {
    for umask in ["022", "077"] {
        sabotage_each_step(Sabotage::Kill, umask, || published(OLD));
    }
}

#[test]
fn after_an_io_error_at_any_step_the_exit_status_tells_which_cache_is_live() {
    sabotage_each_step(Sabotage::Fail, "077", Site::new);
    sabotage_each_step(Sabotage::Fail, "077", || published(OLD));
}

#[test]
fn a_rollback_killed_at_any_step_is_held_if_it_took_place_and_can_be_repeated_if_not() {
    let mut seen = [false, false];
    for step in 1.. {
        let site = published(OLD);
        site.map("passwd", NEW).sync().succeeds();
        let run = sabotaged(&site, "rollback", "022", Sabotage::Kill, step);
        if !run.stderr.contains("sabotaged ") {
            run.succeeds();
            break;
        }
        site.builder(&["verify"]).run().succeeds();
        let took_place = site.getent(&["passwd"]).stdout == OLD;
        seen[usize::from(took_place)] = true;
        let again = site.builder(&["rollback"]).run();
        again.exits(took_place.into());
        site.sync().exits(3);
        site.getent(&["passwd"]).prints(OLD);
        let log = site.builder(&["log", "alice"]).run();
        log.says("#3 rollback: changed user alice");

        site.builder(&["sync", "--force"]).run().succeeds();
        site.getent(&["passwd"]).prints(NEW);
        assert_is_tidy(&site);
    }
    assert_eq!(seen, [true, true]);
}
