//! A directory that changes while it is being read.

use sup_tests::Run;
use sup_tests::ldap::Entry;
use sup_tests::ldap::scripted::{ScriptedLdap, unpaged};

use super::synced;

#[test]
fn a_deletion_during_a_read_is_not_held_against_the_marker() {
    let mut reads = 0;
    let server = ScriptedLdap::with_root(move |search| {
        if search.asks_for("highestCommittedUSN") {
            let root = Entry::unit("root").with("dsServiceName", "cn=dc1");
            unpaged([root.with("highestCommittedUSN", if reads < 2 { "7" } else { "8" })])
        } else if search.asks_for("uidNumber") {
            reads += 1;
            let users = [Entry::user("alice", 20001), Entry::user("bob", 20002)];
            unpaged(users.into_iter().take(if reads < 2 { 2 } else { 1 }))
        } else {
            unpaged([])
        }
    });
    let site = synced(&server);
    site.sync().succeeds().says("No change");
    let full = site.builder(&["sync", "--full"]).run();
    full.succeeds().says("- user bob").has_no_complaint();
}
