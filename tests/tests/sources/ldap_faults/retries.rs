//! A server that fails once and then recovers.

use sup_tests::Site;
use sup_tests::ldap::Entry;
use sup_tests::ldap::scripted::{Reply, unpaged};

use super::serving_users;

#[test]
fn a_retry_starts_afresh_and_publishes_only_what_it_read() {
    let (code, cookie) = (51, None);
    let half = Reply::Entry(Entry::user("half", 20002));
    let busy = vec![half, Reply::Done { code, cookie }];
    let mut answers = [busy, unpaged([Entry::user("alice", 20001)])].into_iter();
    let server = serving_users(move |_| answers.next().unwrap());
    let site = Site::of_ldap(&server.uri());
    site.configure_source("retries = 5\nretry_delay = '1ms'");
    site.sync().succeeds().complains("busy");
    site.getent(&["passwd"]).says("alice").never_shows("half");
}
