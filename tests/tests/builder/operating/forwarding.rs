//! `[log]`, with sockets that the test reads, or fails to.

use std::os::unix::net::UnixDatagram;
use std::{fs, iter};

use serde_json::{Value, json};
use sup_tests::Site;

use super::{published, run, users};

const TO_SYSLOG: &str = "[log]\nsyslog = true\nsyslog_socket = 'syslog'\n";

fn listen(site: &Site) -> UnixDatagram {
    let _ = fs::remove_file(site.path("syslog"));
    let socket = UnixDatagram::bind(site.path("syslog")).unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

/// Without their headers.
fn received(socket: &UnixDatagram) -> Vec<String> {
    let mut buffer = [0; 9000];
    Vec::from_iter(iter::from_fn(|| {
        let length = socket.recv(&mut buffer).ok()?;
        let message = str::from_utf8(&buffer[..length]).unwrap();
        Some(message.split_once("]: ").unwrap().1.into())
    }))
}

/// What arrives during a sync.
fn sent_by_sync(site: &Site, socket: &UnixDatagram) -> Vec<String> {
    let (mut sync, mut lines) = (site.builder(&["-q", "sync"]).spawn().unwrap(), Vec::new());
    while sync.try_wait().unwrap().is_none() {
        lines.extend(received(socket));
        std::thread::yield_now();
    }
    assert!(sync.wait().unwrap().success());
    [lines, received(socket)].concat()
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

fn whole_log(site: &Site) -> Vec<String> {
    sorted(run(site, "log").stdout.lines().map(String::from).collect())
}

#[test]
fn a_missing_socket_fails_nothing_and_gets_each_entry_once_when_it_is_back() {
    let site = published(0..2);
    site.configure(TO_SYSLOG);
    for command in ["-q lock u0", "-q sync"] {
        run(&site, command).succeeds().complains("wait for syslog");
    }
    let socket = listen(&site);
    assert_eq!(sorted(sent_by_sync(&site, &socket)), whole_log(&site));
    assert_eq!(sent_by_sync(&site, &socket), [""; 0]);

    site.write("var/state/log-sent", "{");
    site.sync().succeeds().complains("log-sent is damaged");
    assert_eq!(sorted(received(&socket)), whole_log(&site));
}

#[test]
fn a_stalled_socket_loses_nothing_of_a_mass_change_and_a_lock_goes_ahead_of_it() {
    let site = Site::new();
    let socket = listen(site.configure(TO_SYSLOG).map("passwd", users(0..4100)));
    site.sync().succeeds().complains("is full");
    run(&site, "lock u0").succeeds().complains("is full");
    let mut all = received(&socket);

    let next = sent_by_sync(&site, &socket);
    assert!(next[0].contains("locked u0"), "{}", next[0]);
    all.extend(next);
    assert!(all.len() <= 4000, "{}", all.len());
    for _ in 0..100 {
        // As if the pause had passed.
        let path = site.path("var/state/log-sent");
        let mut sent: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        sent["syslog"]["last_sent"] = json!(0);
        fs::write(path, sent.to_string()).unwrap();
        all.extend(sent_by_sync(&site, &socket));
        if all.len() >= 4102 {
            break;
        }
    }
    assert!(sorted(all) == whole_log(&site));
}

#[test]
fn entries_go_where_they_went_last_time_while_the_configuration_is_broken() {
    let site = published(0..1);
    let socket = listen(site.configure(TO_SYSLOG));
    sent_by_sync(&site, &socket);
    site.configure("[broken");
    run(&site, "state reset ledger --reason INC-2").succeeds();
    assert!(received(&socket)[0].ends_with("reason \"INC-2\"]"));

    run(site.configure(""), "lock u0")
        .succeeds()
        .has_no_complaint();
    assert_eq!(received(&socket), [""; 0]);
}
