//! A run is killed, or meets an I/O error, at each of its calls that change files.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use rustix::process::Signal;
use sup_tests::{Outcome, Run, Site, artifacts};

use crate::{NEW, OLD, assert_is_tidy, published};

#[derive(Clone, Copy, PartialEq)]
enum Sabotage {
    Kill,
    Fail,
}

fn sync_with(site: &Site, umask: &str, environment: &[String]) -> Outcome {
    let sync = site.builder(&["sync"]);
    site.command("sh")
        .args(["-c", r#"umask "$0" && exec env "$@""#, umask])
        .args(environment)
        .arg(sync.get_program())
        .args(sync.get_args())
        .run()
}

fn sabotaged_sync(site: &Site, umask: &str, sabotage: Sabotage, step: usize) -> Outcome {
    let flags = ["-shared", "-fPIC", "-ldl"];
    let saboteur = artifacts::compile_c("tests/c/saboteur.c", "saboteur.so", &flags);
    let how = match sabotage {
        Sabotage::Kill => "kill",
        Sabotage::Fail => "fail",
    };
    let environment = [
        format!("LD_PRELOAD={}", saboteur.display()),
        format!("SABOTAGE={how}"),
        format!("SABOTAGE_AT={step}"),
    ];
    sync_with(site, umask, &environment)
}

/// Sabotages one step after another, each on a fresh site, until a run has no such step.
fn sabotage_each_step(sabotage: Sabotage, umask: &str, start: fn() -> Site) {
    let new = fs::read(published(NEW).cache()).ok();
    let mut calls = Vec::new();
    loop {
        let site = start();
        let old = fs::read(site.cache()).ok();
        site.map("passwd", NEW);
        let run = sabotaged_sync(&site, umask, sabotage, calls.len() + 1);
        let Some(call) = (run.stderr.lines()).find_map(|line| line.strip_prefix("sabotaged "))
        else {
            run.succeeds();
            assert_is_tidy(&site);
            break;
        };
        println!("step {}: {call}", calls.len() + 1);

        let is_past_rename = calls.iter().any(|call| call == "rename");
        calls.push(call.to_owned());
        let expected = if is_past_rename { &new } else { &old };
        assert!(fs::read(site.cache()).ok() == *expected, "{run}");
        if expected.is_some() {
            site.builder(&["verify"]).run().succeeds();
        }
        match sabotage {
            Sabotage::Kill => assert_eq!(run.status.signal(), Some(Signal::KILL.as_raw()), "{run}"),
            Sabotage::Fail if is_past_rename => _ = run.succeeds(),
            Sabotage::Fail => _ = run.exits(1).complains("Input/output error"),
        }

        sync_with(&site, umask, &[]).succeeds().has_no_complaint();
        site.getent(&["passwd"]).prints(NEW);
        assert_is_tidy(&site);
    }
    assert_is_durable(&calls);
}

/// The bytes reach the disk before the rename, and the rename before the run ends. This also shows
/// that the saboteur saw the calls that matter.
fn assert_is_durable(calls: &[String]) {
    let is_telling = |call: &&str| ["write", "fsync", "rename"].contains(call);
    let mut order = Vec::from_iter(calls.iter().map(String::as_str).filter(is_telling));
    order.dedup();
    assert_eq!(order, ["write", "fsync", "rename", "fsync"]);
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
