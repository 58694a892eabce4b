//! In order and at least once.

use std::collections::HashSet;
use std::fs;

use rustix::process::Signal;
use sup_tests::loopback::wait_until;
use sup_tests::{Running, Site};

use super::{Hooked, in_short, write_people};

#[test]
fn events_wait_through_failures_and_keep_their_order_and_ids() {
    let site = Hooked::begun("target.command.batch_size = 2", "ann:1");
    site.write("then", "echo no quota >&2; exit 7");
    for people in ["anna:1 bo:2", "annie:1 bo:2", "annie:1"] {
        site.change_to(people).exits(4).complains("no quota");
    }
    let tries = site.take();
    assert_eq!((tries.len(), &tries[..2]), (6, &tries[4..]));
    site.run("status").exits(1).complains("4 events");
    site.run("doctor")
        .says("command: ")
        .says("still to do: rename ann to anna");
    site.run("explain annie").says("rename anna to annie");

    // Only the second batch fails.
    site.write("then", "! grep -q leave $here/seen")
        .sync()
        .exits(4);
    let all = site.take();
    let expected = "rename ann anna, join bo, rename anna annie, leave bo left";
    assert_eq!((&*in_short(&all), &all[..2]), (expected, &tries[..2]));
    assert_eq!(
        HashSet::<_>::from_iter(all.iter().map(|it| it["id"].as_str())).len(),
        4
    );
    site.write("then", "").sync().succeeds();
    assert_eq!(site.take(), all[2..]);
    site.sync().succeeds();
    site.run("status").succeeds();
    site.was_told("");
}

/// Gives the sync, and the program's process id.
fn hold_up(site: &Hooked, people: &str) -> (Running, String) {
    let wait = "echo $$ >$here/pid; until [ -e $here/go -o ! -e $here ]; do sleep 0.02; done";
    write_people(site, people).write("then", wait);
    let sync = Running::start(site, "sync --force");
    let pid = || fs::read_to_string(site.path("pid")).unwrap_or_default();
    wait_until("the program runs", || pid().ends_with('\n'));
    (sync, pid().trim().into())
}

pub fn is_running(pid: &str) -> bool {
    fs::read_link(format!("/proc/{pid}/exe")).is_ok()
}

#[test]
fn no_generation_is_skipped_while_the_program_is_busy() {
    let site = Hooked::begun("", "ann:1");
    let (first, _) = hold_up(&site, "ann:1 bo:2");
    for people in ["ann:1 bo:2 cy:3", "ann:1 bo:2"] {
        site.change_to(people).succeeds().complains("busy");
    }
    site.write("go", "");
    assert_eq!(first.exit_status(), Some(0));
    site.was_told("join bo, join cy, leave cy left");
}

#[test]
fn the_sync_after_a_killed_one_ends_its_program_and_sends_the_same_again() {
    let site = Hooked::on(Site::new());
    let (first, pid) = hold_up(&site, "ann:1");
    first.signal(Signal::KILL);
    assert_eq!(first.exit_status(), None);
    assert!(is_running(&pid));
    let sent = site.take();
    site.write("then", "").sync().succeeds();
    assert_eq!((site.take(), is_running(&pid)), (sent, false));
}

#[test]
fn a_lost_record_fails_until_it_is_restored_or_reset() {
    let site = Hooked::begun("", "ann:1 bo:2");
    site.write("then", "exit 1");
    site.change_to("anna:1 bo:2").exits(4);
    let (waiting, backup) = (site.take(), site.path("backup").display().to_string());
    site.run(&format!("backup {backup}")).succeeds();
    site.write("then", "");

    let record = site.path("var/state/command");
    let altered = fs::read_to_string(&record).unwrap().replace("anna", "anne");
    let losses: [&dyn Fn(); 3] = [
        &|| fs::write(&record, &altered).unwrap(),
        &|| fs::remove_file(&record).unwrap(),
        &|| fs::remove_dir_all(site.path("var/state")).unwrap(),
    ];
    for lose in losses {
        lose();
        for _ in 0..2 {
            (site.change_to("anna:1").exits(4)).complains("state reset command");
        }
        site.run(&format!("backup {backup}")).exits(1);
        site.run(&format!("restore {backup}")).succeeds();
        site.run("sync --force").succeeds();
        let events = site.take();
        assert_eq!(in_short(&events), "rename ann anna, leave bo left");
        assert_eq!(events[0], waiting[0]);
    }

    fs::remove_file(&record).unwrap();
    site.run("state reset command").succeeds();
    site.sync().succeeds();
    site.was_told("join anna");
}

#[test]
fn the_committed_sample_gives_the_events_that_wait_in_it() {
    let site = Hooked::on(Site::new());
    let sample = include_str!("../../formats/samples/command-1/command");
    site.write("var/state/command", sample);
    site.change_to("anna:1").succeeds();
    site.was_told("rename ann anna, join cy, park bo locked, leave bo left, leave cy left");
}
