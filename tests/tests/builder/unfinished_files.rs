//! The `files` source, while another program is writing its maps.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use sup_tests::{Outcome, Run, Site};

use crate::users;

const HALF: &[u8] = b"admins:x:62002:u0,u1";
const WHOLE: &str = "admins:x:62002:u0,u12\n";

fn with_admins() -> Site {
    let site = Site::new();
    site.map("passwd", users(0..13))
        .map("group", WHOLE.trim_end());
    site.sync().succeeds().has_no_complaint();
    site.getent(&["group", "admins"]).prints(WHOLE);
    site
}

#[test]
fn a_map_that_stays_open_for_writing_fails_the_run() {
    let site = with_admins();
    let mut writer = File::create(site.path("source/group")).unwrap();
    writer.write_all(HALF).unwrap();
    site.failing_sync().complains("still writing it");
}

#[test]
fn a_sync_waits_for_a_writer_that_finishes() {
    let site = with_admins();
    let mut writer = File::create(site.path("source/group")).unwrap();
    writer.write_all(HALF).unwrap();
    let mut command = site.builder(&["sync"]);
    let sync = command.stdout(Stdio::piped()).spawn().unwrap();
    sleep(Duration::from_millis(700));
    writer.write_all(b"2\n").unwrap();
    drop(writer);
    Outcome::new(&command, sync.wait_with_output().unwrap())
        .succeeds()
        .says("No change");
    site.builder(&["status"]).run().succeeds();
}
