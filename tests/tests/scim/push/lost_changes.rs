//! An acknowledged deactivation survives the loss of a file, or the run fails.

use std::fs::{self, File};

use serde_json::json;
use sup_tests::scim::{Pusher, Receiver};
use sup_tests::{Run, Site};

use super::{PARKED, await_entry, await_user};

const DATABASE: &str = "var/state/pushed.db";
const LOG: &str = "var/state/pushed.db-wal";
const LOSS: &str = "lacks changes that `serve` had acknowledged";

/// Gives the path of `ann`, who is published and active, as is `bo`.
fn start() -> (Site, Receiver, String) {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let ann = format!("/Users/{}", provider.add_user("ann"));
    provider.add_user("bo");
    await_user(&site, "bo");
    site.sync().succeeds();
    (site, receiver, ann)
}

fn deactivate(provider: &mut Pusher, user: &str, status: u16) {
    provider.patch(
        user,
        json!([{"op": "replace", "path": "active", "value": false}]),
        status,
    );
}

/// Keeps any run from moving the log into the database.
fn hold_runs(site: &Site) -> File {
    let lock = File::open(site.path("var/state/lock")).unwrap();
    lock.lock().unwrap();
    lock
}

#[test]
fn a_log_that_is_lost_before_a_run_fails_each_run_until_force() {
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let damages: [Damage; 4] = [
        |_| None,
        |_| Some(Vec::new()),
        |log| Some(log[..log.len() - 100].into()),
        |mut log| {
            *log.last_mut().unwrap() ^= 1;
            Some(log)
        },
    ];
    for damage in damages {
        let (site, receiver, ann) = start();
        let lock = hold_runs(&site);
        deactivate(&mut receiver.connect(), &ann, 200);
        drop((receiver, lock));
        match damage(fs::read(site.path(LOG)).unwrap()) {
            Some(log) => fs::write(site.path(LOG), log).unwrap(),
            None => fs::remove_file(site.path(LOG)).unwrap(),
        }
        site.sync().exits(1).complains(LOSS);
        site.builder(&["status"]).run().exits(1).complains(LOSS);

        // Later pushes are taken, and do not hide the gap.
        let receiver = site.serve(&[]);
        let mut provider = receiver.connect();
        provider.add_user("cy");
        deactivate(&mut provider, &ann, 200);
        site.sync().exits(1).complains(LOSS);
        site.builder(&["sync", "--dry-run"])
            .run()
            .says("cy")
            .complains(LOSS);
        site.builder(&["sync", "--force"]).run().succeeds();
        site.getent(&["passwd", "ann"]).says(PARKED);
        provider.add_user("di");
        await_user(&site, "di");
    }
}

#[test]
fn what_a_run_has_seen_needs_no_log() {
    let (site, receiver, ann) = start();
    deactivate(&mut receiver.connect(), &ann, 200);
    await_entry(&site, "passwd", "ann", PARKED);
    site.sync().succeeds();
    drop(receiver);
    fs::remove_file(site.path(LOG)).unwrap();
    site.sync().succeeds();
    site.getent(&["passwd", "ann"]).says(PARKED);
}

#[test]
fn an_older_copy_brings_nobody_back_whether_or_not_a_newer_log_or_a_server_meets_it() {
    for (has_newer_log, is_running) in [(false, false), (true, false), (true, true)] {
        let (site, receiver, ann) = start();
        let older = fs::read(site.path(DATABASE)).unwrap();
        let mut provider = receiver.connect();
        // So that the last push writes to another page than that of `ann`.
        for name in ["cy", "di", "ed"] {
            provider.create(
                "/Users",
                json!({"userName": name, "title": "x".repeat(3000)}),
            );
        }
        site.sync().succeeds();
        let older = if has_newer_log {
            fs::read(site.path(DATABASE)).unwrap()
        } else {
            older
        };
        deactivate(&mut provider, &ann, 200);
        await_entry(&site, "passwd", "ann", PARKED);
        site.sync().succeeds();
        let lock = hold_runs(&site);
        if has_newer_log {
            provider.add_user("fay");
        }
        let _receiver = is_running.then_some(receiver);
        fs::write(site.path(DATABASE), older).unwrap();
        drop(lock);
        site.sync().exits(1).complains(LOSS);
        site.getent(&["passwd", "ann"]).says(PARKED);
    }
}

#[test]
fn nothing_is_acknowledged_into_a_log_that_has_been_removed() {
    let (site, receiver, ann) = start();
    fs::remove_file(site.path(LOG)).unwrap();
    deactivate(&mut receiver.connect(), &ann, 500);
    assert!(site.serve_log().contains("removed or replaced"));
}

#[test]
fn a_damaged_count_is_named_and_mended_by_the_next_push() {
    let (site, receiver, ann) = start();
    site.write("var/state/pushes-acknowledged", "9".repeat(100));
    site.sync()
        .succeeds()
        .complains("pushes-acknowledged is damaged");
    deactivate(&mut receiver.connect(), &ann, 200);
    site.sync().succeeds().has_no_complaint();
}
