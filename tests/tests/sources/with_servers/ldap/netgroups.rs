//! `nisNetgroup` entries.

use sup_tests::Site;
use sup_tests::ldap::{BASE, Entry, Slapd};

use super::{alice, synced};

fn netgroup(name: &str, triple: &str) -> Entry {
    Entry::new(&format!("cn={name},ou=netgroups"), &["nisNetgroup"])
        .with("cn", name)
        .with("nisNetgroupTriple", triple)
}

fn directory() -> Slapd {
    Slapd::holding([
        alice(),
        Entry::unit("netgroups"),
        netgroup("nodes", "(n1,,)"),
        netgroup("all", "(,alice,)").with("memberNisNetgroup", "nodes"),
    ])
}

#[test]
fn netgroups_are_read_by_default_with_those_within_them() {
    let all = synced(&directory()).getent(&["netgroup", "all"]).succeeds();
    all.says(",alice,)").says("(n1,,)");
}

#[test]
fn settings_decide_whether_and_where_they_are_looked_for() {
    let slapd = directory();
    let unit = format!("netgroup_base = 'ou=netgroups,{BASE}'");
    for (settings, is_found) in [
        ("netgroup_base = []", false),
        (
            "netgroup_filter = '(&(objectClass=nisNetgroup)(cn=all))'",
            false,
        ),
        ("netgroup_scope = 'one'", false),
        (&format!("netgroup_scope = 'one'\n{unit}"), true),
        ("schema = 'glauth'", false),
        (&format!("schema = 'glauth'\n{unit}"), true),
    ] {
        let site = Site::of_ldap(&slapd.uri());
        site.configure_source(settings).sync().succeeds();
        let nodes = site.getent(&["netgroup", "nodes"]);
        assert_eq!(nodes.status.success(), is_found, "{settings}");
    }
}

#[test]
fn a_wrong_netgroup_base_fails_the_run() {
    let slapd = directory();
    let site = Site::of_ldap_with_cache(&slapd.uri());
    site.configure_source(&format!("netgroup_base = 'ou=typo,{BASE}'"));
    site.failing_sync().complains("no such object");
}
