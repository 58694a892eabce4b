//! Other attributes in the place of those for members, netgroups and the marks of an ended account.

use sup_tests::Site;
use sup_tests::ldap::{Entry, Slapd};

use super::{alice, bob};

#[track_caller]
fn synced(slapd: &Slapd, keys: &str) -> Site {
    let site = Site::of_ldap(&slapd.uri());
    site.configure_source(keys).sync().succeeds();
    site
}

#[test]
fn only_the_attributes_that_are_named_list_members() {
    let team = Entry::group("team", 30001)
        .with_all("objectClass", ["posixGroup", "extensibleObject"])
        .with("memberUid", "alice")
        .with("member", bob().dn)
        .with("owner", alice().dn);
    let slapd = Slapd::holding([alice(), bob(), team]);
    for (keys, members) in [
        ("", "alice,bob"),
        ("attributes.member_dns = []", "alice"),
        ("attributes.member_names = []", "bob"),
        (
            "attributes = { member_names = [], member_dns = 'owner' }",
            "alice",
        ),
    ] {
        (synced(&slapd, keys).getent(&["group"])).prints(&format!("team:x:30001:{members}\n"));
    }
}

#[test]
fn a_netgroup_is_read_from_the_attributes_that_are_named() {
    let netgroup = Entry::new("cn=n1,ou=groups", &["nisNetgroup", "extensibleObject"])
        .with("cn", "n1")
        .with("title", "nodes")
        .with("description", "(node1,,)");
    let keys = "attributes = { netgroup_name = 'title', netgroup_triples = 'description' }";
    let site = synced(&Slapd::holding([alice(), netgroup]), keys);
    site.getent(&["netgroup", "nodes"]).says("(node1,,)");
}

#[test]
fn a_mark_can_be_moved_turned_off_or_made_the_only_one() {
    let slapd = Slapd::holding([
        alice().with("shadowExpire", "10000"),
        bob().with("roomNumber", "10000"),
        Entry::user("carol", 20003).with("title", "TRUE"),
        Entry::user("dan", 20004),
    ]);
    for (keys, parked) in [
        ("", "alice"),
        ("attributes.shadow_expire = 'roomNumber'", "bob"),
        (
            "attributes.shadow_expire = ['roomNumber', 'shadowExpire']",
            "alice bob",
        ),
        ("attributes.shadow_expire = []", ""),
        ("attributes.login_disabled = 'title'", "alice carol"),
        ("account_status = false", ""),
        (
            "account_status = false\nattributes.account_lock = 'title'",
            "carol",
        ),
    ] {
        let shadow = synced(&slapd, keys).getent(&["shadow"]).stdout;
        let found = shadow
            .lines()
            .filter_map(|it| it.strip_suffix(":*::::::1:"));
        assert_eq!(Vec::from_iter(found).join(" "), parked, "{keys}");
    }
}
