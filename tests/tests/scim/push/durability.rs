//! What is acknowledged gets published, whatever happens in between.

use std::fs::{self, File};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use sup_tests::loopback::wait_until;
use sup_tests::{Run, Site};

use super::{await_entry, await_user};

const DATABASE: &str = "var/state/pushed.db";

/// Keeps runs from starting, as another sync would.
fn take_lock(site: &Site) -> File {
    let lock = File::open(site.path("var/state/lock")).unwrap();
    lock.lock().unwrap();
    lock
}

fn runs_that_published(site: &Site) -> usize {
    site.serve_log().to_lowercase().matches("published").count()
}

#[test]
fn a_change_survives_a_kill_before_its_run() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let lock = take_lock(&site);
    receiver.connect().add_user("u1");
    drop(receiver);
    drop(lock);
    site.getent(&["passwd", "u1"]).exits(2);
    let receiver = site.serve(&[]);
    await_user(&site, "u1");
    assert!(receiver.terminate().success());
}

#[test]
fn a_run_that_finds_the_lock_taken_is_tried_again() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let lock = take_lock(&site);
    receiver.connect().add_user("u1");
    thread::sleep(Duration::from_secs(1));
    site.getent(&["passwd", "u1"]).exits(2);
    drop(lock);
    await_user(&site, "u1");
}

#[test]
fn a_sync_that_meets_a_run_waits_for_it_and_a_second_sync_does_not() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    receiver.connect().add_user("u1");
    let lock = take_lock(&site);
    let mut sync = site.builder(&["sync", "-q", "--force"]).spawn().unwrap();
    thread::sleep(Duration::from_secs(1));
    assert_eq!(sync.try_wait().unwrap(), None);
    site.sync().exits(1).complains("another");
    drop(lock);
    assert!(sync.wait().unwrap().success());
}

#[test]
fn a_change_reaches_a_target_in_the_run_that_it_starts() {
    let site = Site::for_pushes();
    fs::create_dir(site.path("maps")).unwrap();
    site.configure("[target.text]\ndir = 'maps'");
    let receiver = site.serve(&[]);
    let await_map = |end: &str| {
        wait_until("the map changes", || {
            let map = fs::read_to_string(site.path("maps/passwd.cache")).unwrap_or_default();
            map.starts_with("u1:") && map.trim_end().ends_with(end)
        });
    };
    let mut provider = receiver.connect();
    let user = format!("/Users/{}", provider.add_user("u1"));
    await_map("/bin/bash");
    provider.patch(
        &user,
        json!([{"op": "replace", "value": {"active": false}}]),
        200,
    );
    await_map(super::PARKED);
    assert!(receiver.terminate().success());
    assert_eq!(runs_that_published(&site), 2, "{}", site.serve_log());
    // Neither change had to wait for a second try.
    assert!(!site.serve_log().contains("error"), "{}", site.serve_log());
}

#[test]
fn sighup_starts_a_run_with_the_new_configuration_and_a_bad_one_loses_no_push() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    provider.add_user("u1");
    await_user(&site, "u1");
    site.configure("accounts.default_shell = '/bin/sh'");
    receiver.hang_up();
    await_entry(&site, "passwd", "u1", "/bin/sh");

    site.configure("accounts.shel = '/bin/sh'");
    provider.add_user("u2");
    wait_until("the run fails", || {
        site.serve_log().contains("accounts.shel")
    });
    site.builder(&["status"])
        .run()
        .exits(1)
        .complains("accounts.shel");
    site.configure("");
    await_user(&site, "u2");
}

#[test]
fn a_burst_shares_runs_and_is_published_even_if_it_never_ends() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let (mut provider, began) = (receiver.connect(), Instant::now());
    (0..50).for_each(|number| _ = provider.add_user(&format!("u{number}")));
    let mut numbers = 50..;
    wait_until("the fiftieth user resolves, while more keep coming", || {
        provider.add_user(&format!("u{}", numbers.next().unwrap()));
        site.getent(&["passwd", "u49"]).status.success()
    });
    await_user(&site, &format!("u{}", numbers.start - 1));
    let most_runs = began.elapsed().as_millis() / 200;
    receiver.terminate();
    let runs = runs_that_published(&site);
    assert!(
        (1..=most_runs).contains(&(runs as u128)),
        "{}",
        site.serve_log()
    );
}

#[test]
fn other_commands_work_beside_the_server_and_the_guard_holds() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let ids = Vec::from_iter((0..20).map(|number| provider.add_user(&format!("u{number}"))));
    await_user(&site, "u19");
    site.sync().succeeds();
    site.builder(&["explain", "u1"])
        .run()
        .says("u1@example.org");
    site.builder(&["doctor"]).run().says("it answers");

    let lock = take_lock(&site);
    for id in &ids[..15] {
        let disable = json!([{"op": "replace", "path": "active", "value": false}]);
        provider.patch(&format!("/Users/{id}"), disable, 200);
    }
    drop(lock);
    wait_until("the guard refuses", || {
        site.serve_log().contains("the guard refused")
    });
    site.getent(&["passwd", "u0"]).says("/bin/bash");
    site.builder(&["sync", "--force"]).run().succeeds();
    site.getent(&["passwd", "u0"]).says(super::PARKED);
}

#[test]
fn a_lost_damaged_or_later_database_is_never_an_empty_directory() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    receiver.connect().add_user("u1");
    await_user(&site, "u1");
    drop(receiver);
    // As the last to close the database, this moves the log into it.
    site.sync().succeeds();
    let whole = fs::read(site.path(DATABASE)).unwrap();
    let (mut flipped, mut later) = (whole.clone(), whole.clone());
    let marker = b"\"userName\":\"u1";
    let at = whole.windows(marker.len()).position(|it| it == marker);
    flipped[at.unwrap() + marker.len() - 1] = b'2';
    // The low byte of SQLite's user_version.
    later[63] = 2;
    for (bytes, why) in [
        (flipped, "checksum"),
        (later, "later release"),
        (vec![], "empty"),
    ] {
        site.write(DATABASE, bytes);
        site.sync().exits(1).complains(why);
        site.builder(&["serve"]).run().exits(1).complains(why);
    }
    fs::remove_file(site.path(DATABASE)).unwrap();
    site.sync().exits(1).complains("there is no database");
    site.builder(&["serve"])
        .run()
        .exits(1)
        .complains("--new-database");

    let receiver = site.serve(&["--new-database"]);
    wait_until("the guard refuses", || {
        site.serve_log().contains("no users")
    });
    site.getent(&["passwd", "u1"]).succeeds();
    fs::remove_file(site.path(DATABASE)).unwrap();
    receiver
        .connect()
        .send("POST /Users", r#"{"userName": "u2"}"#, 500);
}
