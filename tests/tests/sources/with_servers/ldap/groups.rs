//! Members by name and by DN, and groups within groups.

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{PrivateEtc, Run, Site};

use super::{alice, bob, names};

fn group_dn(name: &str) -> String {
    format!("cn={name},ou=groups,{BASE}")
}

fn group_of_names(name: &str, gid: u32, members: &[String]) -> Entry {
    Entry::group(name, gid)
        .with_all("objectClass", ["groupOfNames", "posixGroup"])
        .with_all("member", members)
}

fn synced_from_rfc2307bis(entries: impl IntoIterator<Item = Entry>) -> Site {
    let slapd = Slapd::setup().rfc2307bis().entries(entries).start();
    let site = Site::of_ldap(&slapd.uri());
    site.sync().succeeds();
    site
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
    let site = Site::of_ldap(&slapd.uri());
    site.sync().succeeds().complains(r#""gone" in "team""#);
    assert_alice_is_in_people_and_team(&site);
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
fn explain_shows_the_chain_of_groups_and_nothing_nests_through_a_privileged_one() {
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

#[test]
fn a_refused_group_carries_its_members_up_for_grants_and_denials() {
    let nested = [
        ("R&D", 30001),
        ("Team (Optics)", 30002),
        ("a:b", 30003),
        ("low", 612),
        ("reserved", 65534),
        ("daemon", 30004),
        ("twin", 30005),
        ("wheel", 10),
    ];
    let dns = nested.map(|(name, _)| group_dn(name));
    let mut entries = vec![group_of_names("hpc", 30010, &dns)];
    for ((name, gid), number) in nested.into_iter().zip(0..) {
        let member = Entry::user(&format!("u{number}"), 21000 + number);
        entries.extend([
            group_of_names(name, gid, std::slice::from_ref(&member.dn)),
            member,
        ]);
    }
    let impostor = group_of_names("twin", 30006, &[bob().dn]).at("cn=twin,ou=people");
    entries.extend([bob(), impostor, alice().with("gidNumber", "30003")]);
    let slapd = Slapd::setup().rfc2307bis().entries(entries).start();
    let site = Site::of_ldap(&slapd.uri());
    site.configure("access.deny = ['hpc']").sync().succeeds();
    assert_eq!(names(&site, "passwd"), ["bob"]);

    let site = Site::of_ldap(&slapd.uri());
    site.configure("access.login = ['hpc', 'twin', 'a:b']");
    site.sync().succeeds();
    assert_eq!(names(&site, "passwd").join(","), "u0,u1,u2,u3,u4,u5,u6");
    site.getent(&["group"])
        .prints("R&D:x:30001:u0\nTeam (Optics):x:30002:u1\nhpc:x:30010:u0,u1,u2,u3,u4,u5,u6\n");
}

#[test]
fn a_dn_in_member_uid_is_looked_up_and_group_nesting_ends_a_chain() {
    let jane = Entry::user("jdoe", 20003).at(r"cn=Doe\, Jane,ou=people");
    let listed = [
        format!("UID=alice, ou=People, {BASE} "),
        format!(r"cn=doe\2c jane,ou=people,{BASE}#'01'B"),
        format!("uid=bob,ou=elsewhere,{BASE}"),
        group_dn("middle"),
    ];
    let slapd = Slapd::holding([
        alice(),
        bob(),
        jane.with("cn", "Doe, Jane"),
        Entry::group("top", 30001).with_all("memberUid", listed),
        Entry::group("middle", 30002).with("memberUid", group_dn("deep")),
        Entry::group("deep", 30003).with("memberUid", " Bob "),
    ]);
    for (depth, members) in [(1, "alice,jdoe"), (2, "alice,bob,jdoe")] {
        let site = Site::of_ldap(&slapd.uri());
        site.configure(&format!(
            "accounts.group_nesting = {depth}\naccess.login = ['top']"
        ));
        (site.sync().succeeds())
            .complains("1 group member matches nobody in the source: \"uid=bob,");
        assert_eq!(names(&site, "passwd").join(","), members);
        site.getent(&["group", "top"])
            .prints(&format!("top:x:30001:{members}\n"));
    }
}
