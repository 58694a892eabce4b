//! A long fetch shows that it is alive, but only to a person.

use std::fs;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use sup_tests::loopback::wait_until;
use sup_tests::{Run, Site, artifacts, relay};

use super::large_directory;

#[test]
fn a_terminal_shows_what_is_being_read_while_the_server_is_slow() {
    let slapd = large_directory("size=unlimited");
    let (resume, resumed) = mpsc::channel::<()>();
    let relay = relay::acting_after(slapd.address(), 100_000, move || _ = resumed.recv());
    let uri = format!("ldap://{}", relay.address());
    let site = Site::of_ldap(&uri);

    // `script` gives the builder a terminal, and records what appears on it.
    let mut terminal = (site.command("script"))
        .args(["-qefc", r#"stty cols 200; "$BUILDER" -c sup.toml sync"#])
        .arg("screen")
        .current_dir(site.path(""))
        .envs([("TERM", "xterm"), ("SHELL", "/bin/sh")])
        .env("BUILDER", artifacts::builder())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let _keyboard = terminal.stdin.take();
    let screen = || fs::read_to_string(site.path("screen")).unwrap_or_default();
    wait_until("a count of users is shown", || {
        let (screen, label) = (screen(), format!("reading users from {uri}: "));
        let mut counts = screen.split(&label).skip(1);
        counts.any(|count| count.starts_with(|digit| matches!(digit, '1'..='9')))
    });
    drop(resume);
    assert!(terminal.wait().unwrap().success(), "{}", screen());
    assert!(screen().contains("Published 1500 users"), "{}", screen());
}

#[test]
fn a_pipe_gets_no_progress_however_slow_the_server_is() {
    let slapd = large_directory("size=unlimited");
    let pause = || std::thread::sleep(Duration::from_millis(300));
    let relay = relay::acting_after(slapd.address(), 100_000, pause);
    let site = Site::of_ldap(&format!("ldap://{}", relay.address()));
    let sync = site.builder(&["sync"]).env("TERM", "xterm").run();
    sync.succeeds().has_no_complaint().never_shows("reading");
}
