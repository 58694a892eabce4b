//! Long attributes in parts, as Active Directory sends them.

use std::ops::Range;

use sup_tests::ldap::scripted::{ScriptedLdap, unpaged};
use sup_tests::ldap::{Entry, numbered_users};

use super::{failing_sync, synced};

/// An attribute's description, and which of the users it really lists.
type Part = (&'static str, Range<usize>);

const FIRST: Part = ("member;range=0-1499", 0..1500);

/// Serves 1,501 users and a group whose members come in these parts, one for each request.
fn serving(parts: &[Part]) -> ScriptedLdap {
    let (users, parts) = (numbered_users(1501), parts.to_vec());
    let (mut parts, mut members_sent) = (parts.into_iter(), 0);
    ScriptedLdap::start(move |search| {
        if search.asks_for("uidNumber") {
            return unpaged(users.clone());
        }
        if search.asks_for("nisNetgroupTriple") {
            return unpaged([]);
        }
        let mut group = Entry::group("big", 30001).with_all("member", [""; 0]);
        if members_sent > 0 {
            assert_eq!(search.base, group.dn);
            assert!(search.asks_for(&format!("member;range={members_sent}-*")));
        }
        if let Some((description, members)) = parts.next() {
            members_sent += members.len();
            group = group.with_all(description, users[members].iter().map(|user| &user.dn));
        }
        unpaged([group])
    })
}

#[test]
fn a_group_that_comes_in_ranges_has_all_its_members() {
    let cases: [&[Part]; 3] = [
        &[FIRST, ("member;range=1500-*", 1500..1501)],
        &[("member;range=0-*", 0..1501)],
        &[
            ("member;Range=0-999", 0..1000),
            ("Member;Range=1000-1500", 1000..1501),
            ("member;Range=1501-*", 0..0),
        ],
    ];
    for parts in cases {
        let group = synced(&serving(parts)).getent(&["group", "big"]).succeeds();
        assert_eq!(group.stdout.split(',').count(), 1501, "{parts:?}");
    }
}

#[test]
fn ranges_that_do_not_add_up_fail_the_run() {
    let cases: [&[Part]; 9] = [
        &[FIRST],
        &[FIRST, FIRST],
        &[FIRST, ("member;range=1501-*", 1500..1501)],
        &[FIRST, ("member;range=1500-1499", 0..0)],
        &[FIRST, ("member;range=1500-*", 1499..1500)],
        &[FIRST, ("owner;range=1500-*", 1500..1501)],
        &[("member;range=0-1499", 0..1400)],
        &[("member;range=1-*", 1..1501)],
        &[("member;range=all", 0..1501)],
    ];
    for parts in cases {
        println!("{parts:?}");
        failing_sync(&serving(parts)).complains("cn=big,ou=groups,dc=example,dc=org do not add up");
    }
}
