use std::fs;
use std::path::PathBuf;

use rustix::fs::{CWD, Mode, OFlags, mkfifoat};
use rustix::process::Signal;
use serde_json::Value;
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::loopback::wait_until;
use sup_tests::{Running, Site};

use super::{break_source, published, run, users};

/// In one step, since a run may read it at any moment.
fn replace_passwd(site: &Site, passwd: String) {
    site.write("next", passwd);
    fs::rename(site.path("next"), site.path("source/passwd")).unwrap();
}

#[test]
fn it_follows_the_source_through_failures_and_refusals_with_a_line_for_each_run() {
    let site = published(0..2);
    let daemon = Running::start(&site, "sync --every 20ms --json");
    daemon.wait_for("\"unchanged\"", 2);
    break_source(&site);
    daemon.wait_for("\"failed\"", 2);
    replace_passwd(&site, String::new());
    daemon.wait_for("\"stopped-by-guard\"", 2);
    replace_passwd(&site, users(0..3));
    daemon.wait_for("\"published\"", 1);
    site.getent(&["passwd", "u2"]).succeeds();
    run(&site, "rollback").succeeds();
    daemon.wait_for("\"held\"", 2);
    site.getent(&["passwd", "u2"]).exits(2);

    daemon.signal(Signal::TERM);
    assert_eq!(daemon.exit_status(), Some(0));
    let output = fs::read_to_string(site.path("output")).unwrap();
    for line in output.lines().filter(|line| !line.starts_with("error: ")) {
        assert!(serde_json::from_str::<Value>(line).unwrap()["result"].is_string());
    }
}

#[test]
fn idle_runs_do_not_repeat_themselves() {
    let server = ScriptedHttp::start(|_| Reply::ok(users(0..2) + "toor:x:0:0::/:/bin/sh\n"));
    let site = site_of(&server);
    let daemon = Running::start(&site, "sync --every 5ms");
    let mut runs = 0;
    wait_until("five runs", || {
        runs += server.take_requests().len();
        runs >= 5
    });
    let output = daemon.output();
    let counts = ["toor", "Published", "No change"].map(|text| output.matches(text).count());
    assert_eq!(counts, [1, 1, 0], "{output}");
}

#[test]
fn sighup_reloads_and_runs_at_once_and_a_broken_configuration_keeps_the_old() {
    let site = published(0..2);
    let daemon = Running::start(&site, "sync --every 10h");
    daemon.wait_for("No change", 1);
    site.configure("[accounts]\nhome = '/data/%u'\n");
    daemon.signal(Signal::HUP);
    daemon.wait_for("Published", 1);

    site.configure("[acounts]\n").map("passwd", users(0..3));
    daemon.signal(Signal::HUP);
    daemon.wait_for("Published", 2);
    daemon.wait_for("the old configuration stays", 1);
    site.getent(&["passwd", "u2"]).says(":/data/u2:");
    daemon.signal(Signal::INT);
    assert_eq!(daemon.exit_status(), Some(0));
}

#[test]
fn sigterm_ends_a_fetch_from_a_server_that_hangs() {
    let server = ScriptedHttp::start(|_| Reply::silence());
    let site = site_of(&server);
    site.configure("[source]\ntimeout = '1h'\ndeadline = '1h'\n");
    let daemon = Running::start(&site, "sync --every 10h");
    wait_until("it asks", || !server.take_requests().is_empty());
    daemon.signal(Signal::TERM);
    assert_eq!(daemon.exit_status(), Some(0));
    assert!(!site.cache().exists());
}

#[test]
fn no_connection_outlives_its_fetch() {
    for (reply, ending) in [
        (Reply::ok(users(0..2)), "Published"),
        (Reply::silence(), "within the deadline"),
    ] {
        let deadline = if ending == "Published" { "1h" } else { "200ms" };
        let server = ScriptedHttp::start(move |_| reply.clone());
        let site = site_of(&server);
        site.configure(&format!("source.deadline = '{deadline}'"));
        let daemon = Running::start(&site, "sync --every 10h");
        daemon.wait_for(ending, 1);
        let folder = format!("/proc/{}", daemon.id());
        let table = fs::read_to_string(format!("{folder}/net/tcp")).unwrap();
        let inodes = table.lines().filter_map(|it| it.split_whitespace().nth(9));
        let sockets = Vec::from_iter(inodes.map(|it| PathBuf::from(format!("socket:[{it}]"))));
        for descriptor in fs::read_dir(format!("{folder}/fd")).unwrap().flatten() {
            let is_tcp = fs::read_link(descriptor.path()).is_ok_and(|it| sockets.contains(&it));
            assert!(!is_tcp, "{ending}");
        }
    }
}

#[test]
fn sigterm_lets_a_publication_finish() {
    let site = published(0..2);
    // Writing this marker is the last step before the rename, and a FIFO makes that wait.
    // The server makes it only once the run has tidied up.
    let marker = site.path("var/state/unsettled");
    let fifo = marker.clone();
    let server = ScriptedHttp::start(move |_| {
        if !fifo.exists() {
            mkfifoat(CWD, &fifo, Mode::from_raw_mode(0o600)).unwrap();
        }
        Reply::ok(users(0..3))
    });
    site.write("sup.toml", http_source(&server));
    let daemon = Running::start(&site, "sync --every 10h");
    wait_until("it drafts", || site.path("var/.cache.db.new").exists());
    daemon.signal(Signal::TERM);
    site.getent(&["passwd", "u2"]).exits(2);

    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let _reader = rustix::fs::open(&marker, flags, Mode::empty()).unwrap();
    assert_eq!(daemon.exit_status(), Some(0));
    site.getent(&["passwd", "u2"]).succeeds();
    run(&site, "log u2").says("added user u2");
}

#[test]
fn wrong_usage_or_configuration_at_the_start_is_exit_2() {
    let site = published(0..2);
    for flags in ["60s --force", "60s --dry-run", "0s", "often", "9999years"] {
        run(&site, &format!("sync --every {flags}")).exits(2);
    }
    run(site.configure("[gaurd]\n"), "sync --every 60s").exits(2);
}

pub fn http_source(server: &ScriptedHttp) -> String {
    let url = server.url();
    format!("[source]\ntype = 'http'\npasswd_url = '{url}/passwd'\n")
}

fn site_of(server: &ScriptedHttp) -> Site {
    let site = Site::new();
    site.write("sup.toml", http_source(server));
    site
}
