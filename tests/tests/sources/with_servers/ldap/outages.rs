//! Servers that are down, die, freeze or crawl.

use std::sync::Arc;

use rustix::process::Signal;
use sup_tests::ldap::Slapd;
use sup_tests::loopback::{ClosedPort, Server};
use sup_tests::{Site, relay};

use super::{alice, large_directory, names};

/// Within the second page of three, so the server is still needed whatever it has sent ahead.
const MID_SEARCH: u64 = 100_000;

fn uri(relay: &Server) -> String {
    format!("ldap://{}", relay.address())
}

fn relay_that_halts(slapd: &Arc<Slapd>, signal: Signal) -> Server {
    let halted = Arc::downgrade(slapd);
    relay::acting_after(slapd.address(), MID_SEARCH, move || {
        halted.upgrade().unwrap().halt(signal);
    })
}

#[test]
fn the_next_server_is_read_when_the_first_is_down() {
    let (closed, slapd) = (ClosedPort::reserve(), Slapd::holding([alice()]));
    let down = format!("ldap://{}", closed.address());
    let site = Site::of_ldap(&down);
    site.configure_source(&format!("uri = ['{down}', '{}']", slapd.uri()));
    let warning = format!("{down}: cannot connect");
    site.sync().succeeds().complains(&warning);
    assert_eq!(names(&site, "passwd"), ["alice"]);
}

#[test]
fn when_every_server_is_down_each_is_named() {
    let closed = [ClosedPort::reserve(), ClosedPort::reserve()];
    let uris = (closed.each_ref()).map(|port| format!("ldap://{}", port.address()));
    let site = Site::of_ldap_with_cache(&uris[0]);
    site.configure_source(&format!("uri = {uris:?}"));
    site.failing_sync().complains(&uris[0]).complains(&uris[1]);
}

#[test]
fn nothing_is_kept_from_a_server_that_failed_half_way() {
    let (first, second) = (large_directory("size=unlimited"), Slapd::holding([alice()]));
    let relay = relay::cutting_after(first.address(), MID_SEARCH);
    let site = Site::of_ldap(&second.uri());
    site.configure_source(&format!("uri = {:?}", [uri(&relay), second.uri()]));
    site.sync().succeeds().complains("connection was lost");
    assert_eq!(names(&site, "passwd"), ["alice"]);
}

#[test]
fn a_server_killed_in_mid_search_fails_the_run() {
    let slapd = Arc::new(large_directory("size=unlimited"));
    let relay = relay_that_halts(&slapd, Signal::KILL);
    let site = Site::of_ldap_with_cache(&uri(&relay));
    site.failing_sync().complains("connection was lost");
}

#[test]
fn a_server_frozen_in_mid_search_times_out() {
    let slapd = Arc::new(large_directory("size=unlimited"));
    let relay = relay_that_halts(&slapd, Signal::STOP);
    let site = Site::of_ldap_with_cache(&uri(&relay));
    site.configure_source("timeout = '1s'");
    site.failing_sync().complains("timed out after 1s");
}

#[test]
fn a_frozen_server_times_out_in_the_tls_handshake_too() {
    let slapd = Slapd::holding([alice()]);
    slapd.halt(Signal::STOP);
    for uri in [slapd.uri(), slapd.tls_uri()] {
        let site = Site::of_ldap_with_cache(&uri);
        site.configure_source("timeout = '200ms'\nstart_tls = true");
        site.failing_sync().complains("timed out after 200ms");
    }
}

#[test]
fn a_reply_that_drips_is_ended_by_the_deadline() {
    let slapd = large_directory("size=unlimited");
    let relay = relay::dripping(slapd.address());
    let site = Site::of_ldap_with_cache(&uri(&relay));
    site.configure_source("deadline = '1s'");
    site.failing_sync().complains("deadline of 1s");
}

#[test]
fn a_server_that_drips_gives_way_to_the_next() {
    let slapd = Slapd::holding([alice().with("sshPublicKey", "x".repeat(10_000))]);
    let relay = relay::dripping(slapd.address());
    let site = Site::of_ldap(&slapd.uri());
    let uris = format!("uri = ['{}', '{}']", uri(&relay), slapd.uri());
    site.configure_source(&format!("{uris}\ntimeout = '1s'\ndeadline = '20s'"));
    site.sync().succeeds().complains("timed out after 1s");
}

#[test]
fn retries_are_further_rounds_that_come_to_an_end() {
    let slapd = Slapd::setup().database("restrict search").start();
    let site = Site::of_ldap_with_cache(&slapd.uri());
    site.configure_source("retries = 2\nretry_delay = '1ms'");
    site.failing_sync().complains("trying again in 1ms");
    assert_eq!(slapd.log().matches("=posixAccount").count(), 3);
}

#[test]
fn a_wrong_password_is_not_tried_again() {
    let slapd = Slapd::holding([alice()]);
    let site = Site::of_ldap_with_cache(&slapd.uri());
    site.write("password", "wrong").configure_source(
        "retries = 2\nretry_delay = '1ms'\n\
         bind_dn = 'cn=admin,dc=example,dc=org'\nbind_password_file = 'password'",
    );
    site.failing_sync().complains("invalid credentials");
    assert_eq!(slapd.log().matches("method=128").count(), 1);
}
