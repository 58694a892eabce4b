//! What systemd is told, on a socket of the test's own.

use std::os::unix::net::UnixDatagram;
use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::{Running, Site};

use super::{has, users};

/// Its source answers once the sender has been dropped.
fn supervise(site: &Site) -> (Running, UnixDatagram, Sender<()>, ScriptedHttp) {
    let (hold, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let server = ScriptedHttp::start(move |_| {
        _ = held.lock().unwrap().recv();
        Reply::ok(users(0..2))
    });
    let url = server.url();
    site.write(
        "sup.toml",
        format!("[source]\ntype = 'http'\npasswd_url = '{url}/passwd'"),
    );
    let socket = UnixDatagram::bind(site.path("notify")).unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    let mut builder = site.builder(&["sync", "--watch"]);
    builder.env("NOTIFY_SOCKET", site.path("notify"));
    builder.env("WATCHDOG_USEC", "90000");
    (Running::of(site, builder), socket, hold, server)
}

fn receive(socket: &UnixDatagram) -> Option<String> {
    let mut buffer = [0; 100];
    let length = socket.recv(&mut buffer).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).into())
}

#[test]
fn a_long_sync_answers_the_watchdog_and_is_ready_only_with_its_cache() {
    let site = Site::new();
    let (_watcher, socket, hold, _server) = supervise(&site);
    for _ in 0..10 {
        assert_eq!(receive(&socket).unwrap(), "WATCHDOG=1\n");
    }
    drop(hold);
    while receive(&socket).unwrap() != "READY=1\n" {}
    assert!(has(&site, "u1"));
    assert_eq!(receive(&socket).unwrap(), "WATCHDOG=1\n");
}

#[test]
fn a_sync_that_is_stuck_leaves_the_watchdog_unanswered() {
    let site = Site::new();
    site.configure("[status]\nstuck_after = '100ms'");
    let (watcher, socket, _hold, _server) = supervise(&site);
    socket
        .set_read_timeout(Some(Duration::from_millis(300)))
        .unwrap();
    watcher.until("it gives up", || {
        _ = receive(&socket);
        watcher.output().contains("stuck for longer")
    });
    watcher.until("it is silent", || receive(&socket).is_none());
}
