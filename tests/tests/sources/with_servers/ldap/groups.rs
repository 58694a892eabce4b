//! Members by name and by DN, and groups within groups.

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{PrivateEtc, Run, Site};

use super::{alice, bob, names, synced};

fn group_dn(name: &str) -> String {
    format!("cn={name},ou=groups,{BASE}")
}

fn group_of_names(name: &str, gid: u32, members: &[String]) -> Entry {
    Entry::group(name, gid)
        .with_all("objectClass", ["groupOfNames", "posixGroup"])
        .with_all("member", members)
}

fn synced_from_rfc2307bis(entries: impl IntoIterator<Item = Entry>) -> Site {
    synced(&Slapd::setup().rfc2307bis().entries(entries).start())
}

#[track_caller]
fn assert_alice_is_in_people_and_team(site: &Site) {
    let etc = PrivateEtc::new(site);
    (etc.command("id").arg("alice").run())
        .prints("uid=20001(alice) gid=30000(people) groups=30000(people),30001(team)\n");
    (etc.command("getent").args(["group", "team"]).run()).prints("team:x:30001:alice,bob\n");
}

#[test]
fn id_and_getent_see_the_groups_of_an_rfc2307_directory() {
    let team = Entry::group("team", 30001).with_all("memberUid", ["bob", "Alice", "gone"]);
    let slapd = Slapd::holding([alice(), bob(), Entry::group("people", 30000), team]);
    assert_alice_is_in_people_and_team(&synced(&slapd));
}

#[test]
fn id_and_getent_see_the_groups_of_an_rfc2307bis_directory() {
    assert_alice_is_in_people_and_team(&synced_from_rfc2307bis([
        alice(),
        bob(),
        // The class demands a member, so an empty group holds a placeholder.
        group_of_names("people", 30000, &["cn=nobody".into()]),
        group_of_names("team", 30001, &[bob().dn, alice().dn.to_uppercase()]),
    ]));
}

#[test]
fn groups_that_hold_each_other_in_a_cycle_have_each_member_once() {
    let site = synced_from_rfc2307bis([
        alice(),
        group_of_names("a", 30001, &[group_dn("b")]),
        group_of_names("b", 30002, &[group_dn("c")]),
        group_of_names("c", 30003, &[group_dn("a"), alice().dn]),
    ]);
    site.getent(&["group"])
        .prints("a:x:30001:alice\nb:x:30002:alice\nc:x:30003:alice\n");
}

#[test]
fn a_group_without_a_gid_passes_its_members_on_and_is_not_listed() {
    let inner = Entry::new("cn=inner,ou=groups", &["groupOfNames"]);
    let site = synced_from_rfc2307bis([
        alice(),
        inner.with("cn", "inner").with("member", alice().dn),
        group_of_names("outer", 30001, &[group_dn("inner")]),
    ]);
    site.getent(&["group"]).prints("outer:x:30001:alice\n");
}

#[test]
fn a_member_dn_is_looked_up_and_never_guessed_from_its_first_component() {
    let jane = Entry::user("jdoe", 20003).at(r"cn=Doe\, Jane,ou=people");
    let namesake = format!("uid=bob,ou=elsewhere,{BASE}");
    let respelled = format!(r"CN=doe\2c jane, ou=People,{BASE}");
    let unique = Entry::group("unique", 30002)
        .with_all("objectClass", ["groupOfUniqueNames", "posixGroup"])
        .with_all("uniqueMember", [respelled, alice().dn + "#'0101'B"]);
    let site = synced_from_rfc2307bis([
        alice(),
        bob(),
        group_of_names("plain", 30001, &[jane.dn.clone(), namesake]),
        jane.with("cn", "Doe, Jane"),
        unique,
    ]);
    site.getent(&["group"])
        .prints("plain:x:30001:jdoe\nunique:x:30002:alice,jdoe\n");
}

#[test]
fn groups_that_share_a_name_or_take_a_privileged_one_give_nobody_anything() {
    let admins = |gid, member| Entry::group("slurm-admins", gid).with("memberUid", member);
    let (real, rival) = (admins(35000, "alice"), admins(35001, "bob"));
    let rival = rival.at("cn=slurm-admins,ou=people");
    let sudo = Entry::group("sudo", 27).with("memberUid", "bob");
    let slapd = Slapd::holding([alice(), bob(), real.clone(), rival.clone(), sudo]);
    let site = Site::of_ldap(&slapd.uri());
    (site.sync().succeeds())
        .complains(&real.dn)
        .complains(&rival.dn)
        .complains("group \"sudo\"");
    assert_eq!(names(&site, "passwd"), ["alice", "bob"]);
    site.getent(&["group"]).prints("");
}

#[test]
fn explain_shows_the_chain_of_groups_and_nothing_nests_through_one_that_is_left_out() {
    let slapd = Slapd::setup()
        .rfc2307bis()
        .entries([
            alice(),
            bob(),
            group_of_names("ops", 30001, &[group_dn("night"), group_dn("wheel")]),
            group_of_names("night", 30002, &[alice().dn]),
            group_of_names("wheel", 30003, &[bob().dn]),
        ])
        .start();
    let site = Site::of_ldap(&slapd.uri());
    site.configure("access = { login = [], sudo = ['ops'] }\n")
        .sync()
        .succeeds();
    assert_eq!(names(&site, "passwd"), ["alice"]);
    let said = site.builder(&["explain", "alice"]).run().succeeds().stdout;
    assert!(said.contains("sudo through ops > night"), "{said}");
}
