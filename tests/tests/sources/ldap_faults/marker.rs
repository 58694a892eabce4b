//! A directory that changes while it is being read.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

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

#[test]
fn a_restored_controller_is_read_although_its_count_is_the_same() {
    let is_restored = Arc::new(AtomicBool::new(false));
    let state = is_restored.clone();
    let server = ScriptedLdap::with_root(move |search| {
        let is_restored = state.load(Relaxed);
        if search.asks_for("highestCommittedUSN") {
            let root = Entry::unit("root").with("dsServiceName", "cn=dc1");
            unpaged([root.with("highestCommittedUSN", "7")])
        } else if search.base == "cn=dc1" && search.asks_for("invocationId") {
            unpaged([Entry::unit("dc1").with("invocationId", [0xf0 + u8::from(is_restored); 16])])
        } else if search.asks_for("uidNumber") {
            let users = [Entry::user("alice", 20001), Entry::user("bob", 20002)];
            unpaged(users.into_iter().take(if is_restored { 1 } else { 2 }))
        } else {
            unpaged([])
        }
    });
    let site = synced(&server);
    is_restored.store(true, Relaxed);
    site.sync().succeeds().says("- user bob").has_no_complaint();
}
