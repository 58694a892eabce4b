//! Authentik's LDAP outpost, with the preset and as an nsscache site reads it.

use sup_tests::ldap::{BASE, Entry, Slapd};

use super::{active_and_parked, entry, site, stand_in, synced};

const SETTINGS: [&str; 2] = [
    "schema = 'authentik'",
    "user_filter = '(objectClass=user)'\ngroup_filter = '(objectClass=group)'\n\
     attributes = { name = 'cn', gecos = 'displayName' }",
];

fn group(place: &str, gid: u32, members: &[&str]) -> Entry {
    let members = members.iter().map(|cn| format!("cn={cn},ou=users,{BASE}"));
    let group = entry(place, &["group"]).with("gidNumber", gid.to_string());
    group.with_all("member", members)
}

/// A user, and the group that Authentik makes up for them.
fn user(name: &str, uid: u32, gid: u32, is_active: bool) -> [Entry; 2] {
    let user = entry(&format!("cn={name},ou=users"), &["user"])
        .with("uid", format!("{uid:064x}"))
        .with("displayName", name.to_uppercase())
        .with("uidNumber", uid.to_string())
        .with("gidNumber", gid.to_string())
        .with("ak-active", is_active.to_string());
    let own_group = group(&format!("cn={name},ou=virtual-groups"), gid, &[name]);
    [user, own_group]
}

/// It always has alice, who is the one member of `staff-admins`.
fn directory(users: &[[Entry; 2]]) -> Slapd {
    stand_in()
        .entries(["users", "virtual-groups"].map(Entry::unit))
        .entries(user("alice", 2001, 2001, true))
        .entries([group("cn=staff-admins,ou=groups", 4001, &["alice"])])
        .entries(users.concat())
        .start()
}

#[test]
fn users_are_named_by_cn_and_have_their_own_group() {
    let slapd = directory(&[user("bob", 2002, 2002, false)]);
    for settings in SETTINGS {
        let site = synced(&slapd, settings);
        (site.getent(&["passwd", "alice"]))
            .prints("alice:x:2001:2001:ALICE:/home/alice:/bin/bash\n");
        (site.getent(&["group"]))
            .prints("alice:x:2001:alice\nbob:x:2002:\nstaff-admins:x:4001:alice\n");
        assert_eq!(active_and_parked(&site), ["alice", "bob"]);
    }
}

#[test]
fn a_user_named_like_a_real_group_neither_hides_nor_joins_it() {
    let slapd = directory(&[user("Staff-Admins", 2002, 2002, true)]);
    for settings in SETTINGS {
        let site = synced(
            &slapd,
            &format!("{settings}\n[access]\nlogin = 'staff-admins'"),
        );
        (site.getent(&["group", "staff-admins"])).prints("staff-admins:x:4001:alice\n");
        assert_eq!(active_and_parked(&site), ["alice", ""]);
    }
}

#[test]
fn a_user_whose_number_meets_a_real_groups_gains_nothing() {
    for name in ["bob", "staff-admins"] {
        let slapd = directory(&[user(name, 4001, 4001, true)]);
        for settings in SETTINGS {
            let site = site(
                &slapd,
                &format!("{settings}\n[access]\nlogin = 'staff-admins'"),
            );
            site.sync().succeeds().complains("personal gid 4001");
            (site.getent(&["group", "4001"])).prints("staff-admins:x:4001:alice\n");
            assert_eq!(active_and_parked(&site), ["alice", ""]);
        }
    }
}

#[test]
fn a_member_of_the_group_that_has_their_number_is_let_in() {
    let slapd = directory(&[user("bob", 4002, 4002, true)]);
    slapd.modify(&group("cn=team,ou=groups", 4002, &["bob"]).ldif());
    let site = synced(&slapd, SETTINGS[0]);
    site.getent(&["group", "4002"]).prints("team:x:4002:bob\n");
}

#[test]
fn a_gid_that_an_admin_chose_stays_and_takes_no_users_name() {
    let slapd = directory(&[
        user("bob", 2002, 4001, true),
        user("carol", 2003, 5000, true),
        user("dave", 2004, 5000, true),
    ]);
    let site = synced(&slapd, SETTINGS[0]);
    site.getent(&["passwd", "bob"]).says("bob:x:2002:4001:");
    (site.getent(&["group"])).prints("alice:x:2001:alice\nstaff-admins:x:4001:alice\n");
}

#[test]
fn a_user_named_like_a_missing_group_gets_none_of_its_grants() {
    let slapd = directory(&[user("deleted-admins", 2002, 2002, true)]);
    let access = "[access]\nlogin = ['staff-admins', 'deleted-admins']";
    let site = site(&slapd, &format!("{}\n{access}", SETTINGS[0]));
    site.sync().succeeds().complains("grants nothing");
    site.getent(&["passwd", "deleted-admins"]).exits(2);
}

#[test]
fn the_opaque_uid_tells_who_is_the_same_person_under_either_schema() {
    const HASH: &str = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08";
    let [before, after] = ["bob", "robert"].map(|name| {
        let [user, own_group] = user(name, 2002, 2002, true);
        directory(&[[user.with("uid", HASH), own_group]])
    });
    let site = synced(&before, SETTINGS[0]).pointed_at(&after.uri());
    site.configure_source(SETTINGS[1]).sync().succeeds();
    assert_eq!(site.id_of("passwd", "robert"), 2002);
}
