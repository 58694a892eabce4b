//! An account that ends at a time of day.

use std::time::UNIX_EPOCH;

use sup_tests::ldap::Entry;
use sup_tests::ldap::scripted::{ScriptedLdap, unpaged};
use sup_tests::{Publisher, Site, ssh_key};

use crate::wrong_clock::{HOUR, has_keys_at, run_at};

const DAY: i64 = 24 * HOUR;

#[test]
fn a_node_acts_on_the_instant_with_no_sync_and_parks_at_its_next_poll() {
    let now = i64::try_from(UNIX_EPOCH.elapsed().unwrap().as_secs()).unwrap();
    let end = (now / DAY + 3) * DAY + 15 * HOUR;
    let (before, after) = (end - now - 600, end - now);
    let file_time = (end + 11_644_473_600) * 10_000_000;
    let user = Entry::user("u0", 61000)
        .with("sshPublicKey", ssh_key(0))
        .with("accountExpires", file_time.to_string());
    let server = ScriptedLdap::start(move |search| {
        let users = [user.clone(), Entry::user("u1", 61001)];
        unpaged(users.into_iter().filter(|_| search.asks_for("uidNumber")))
    });
    let publisher = Publisher::new(Site::of_ldap(&server.uri()));
    publisher.sync().succeeds().never_shows("0.1.0");
    run_at(&publisher, before, "sync")
        .succeeds()
        .complains("release 0.1.0 knows only days, so it shuts out u0");

    let node = publisher.node();
    run_at(&node, before, "sync").succeeds();
    run_at(&node, before, "sync").succeeds().says("No change");
    assert!(has_keys_at(&node, before) && !has_keys_at(&node, after));

    run_at(&node, after, "sync")
        .succeeds()
        .says("access login -> parked");
    run_at(&node, after, "sync").succeeds().says("No change");
    node.getent(&["passwd", "u0"]).says("nologin");
}
