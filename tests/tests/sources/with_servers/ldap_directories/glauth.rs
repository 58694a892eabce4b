//! GLAuth, whose groups are both under `ou=users` and under `ou=groups`.

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, ssh_key};

use super::{active_and_parked, entry, site, stand_in, synced};

fn user(name: &str, uid: u32, status: &str) -> Entry {
    Entry::user(name, uid)
        .at(&format!("cn={name},ou=team,ou=users"))
        .with("accountStatus", status)
        .with("shadowExpire", "-1")
}

fn group(unit: &str, classes: &[&str], members: &[&str]) -> Entry {
    let dn = |name| format!("cn={name},ou=team,ou=users,{BASE}");
    entry(&format!("ou=team,ou={unit}"), classes)
        .with("cn", "team")
        .with("gidNumber", "30000")
        .with_all("uniqueMember", members.iter().map(dn))
}

fn directory(members_of_twin: &[&str]) -> Slapd {
    let members = ["alice", "bob"];
    let entries = [
        Entry::unit("users"),
        group("users", &["nsContainer", "posixGroup"], &members).with_all("memberUid", members),
        group("groups", &["groupOfUniqueNames"], members_of_twin),
        user("alice", 20001, "active").with("sshPublicKey", ssh_key(1)),
        user("bob", 20002, "inactive"),
    ];
    stand_in().entries(entries).start()
}

#[test]
fn a_doubled_group_is_one_and_an_inactive_user_is_parked() {
    let slapd = directory(&["bob", "alice"]);
    for schema in ["glauth", "rfc2307"] {
        let site = synced(&slapd, &format!("schema = '{schema}'"));
        site.getent(&["group"]).prints("team:x:30000:alice\n");
        assert_eq!(active_and_parked(&site), ["alice", "bob"]);
        site.builder(&["keys", "alice"]).run().says(&ssh_key(1));
    }
}

#[test]
fn either_copy_of_the_groups_is_enough() {
    let slapd = directory(&["alice", "bob"]);
    for unit in ["users", "groups"] {
        let settings = format!("schema = 'glauth'\ngroup_base = 'ou={unit},{BASE}'");
        (synced(&slapd, &settings).getent(&["group"])).prints("team:x:30000:alice\n");
    }
}

#[test]
fn groups_that_only_look_doubled_are_not_merged() {
    let slapd = directory(&["bob"]);
    let site = site(&slapd, "");
    site.sync().succeeds().complains("has the same name");
    site.getent(&["group"]).prints("");
}
