//! Subordinate ids in FreeIPA's layout.

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, Site};

const NUMBERS: [&str; 4] = [
    "ipaSubUidNumber",
    "ipaSubUidCount",
    "ipaSubGidNumber",
    "ipaSubGidCount",
];

fn schema() -> String {
    let numbers = NUMBERS.iter().zip(1..).map(|(name, number)| {
        format!("attributetype ( 1.3.6.1.4.1.99999.7.{number} NAME '{name}' SYNTAX 1.3.6.1.4.1.1466.115.121.1.27 )\n")
    });
    String::from_iter(numbers)
        + "attributetype ( 1.3.6.1.4.1.99999.7.5 NAME 'ipaOwner' SUP distinguishedName )\n\
           objectclass ( 1.3.6.1.4.1.99999.7.6 NAME 'ipaSubordinateIdEntry' STRUCTURAL MUST cn )"
}

fn range(owner: &str, uid: i64, gid: i64) -> Entry {
    let classes = ["ipaSubordinateIdEntry", "extensibleObject"];
    let entry = Entry::new(&format!("cn=of-{owner},cn=subids,cn=accounts"), &classes)
        .with("cn", format!("of-{owner}"))
        .with(
            "ipaOwner",
            format!("UID={owner}, cn=Users,cn=accounts,{BASE}"),
        );
    let numbers = NUMBERS.iter().zip([uid, 65_536, gid, 65_536]);
    numbers.fold(entry, |entry, (name, number)| {
        entry.with(name, number.to_string())
    })
}

#[test]
fn each_user_has_the_servers_range_or_else_one_from_the_top_of_the_pool() {
    let containers = [
        "accounts",
        "users,cn=accounts",
        "groups,cn=accounts",
        "subids,cn=accounts",
    ]
    .map(|place| {
        Entry::new(&format!("cn={place}"), &["device"]).with("cn", place.split(',').next().unwrap())
    });
    let users = [("al", 61001), ("bo", 61002), ("cy", 61003)]
        .map(|(name, uid)| Entry::user(name, uid).at(&format!("uid={name},cn=users,cn=accounts")));
    let (first, next) = (1 << 31, (1 << 31) + 65_536);
    let ranges = [range("al", first, next), range("cy", -1, -1)];
    let entries = containers.into_iter().chain(users).chain(ranges);
    let slapd = Slapd::setup()
        .with_change_marker()
        .global(&schema())
        .entries(entries)
        .start();
    let site = Site::of_ldap(&slapd.uri());
    let listed = || site.builder(&["ids", "list", "--subids"]).run().succeeds();

    site.configure_source("schema = 'freeipa'")
        .sync()
        .succeeds();
    listed().never_shows("al");
    // A host's own switch would have it write this machine's files.
    site.configure_source("schema = 'freeipa'\n[cluster.node]\nsubids = true");
    site.sync().succeeds().complains("cn=of-cy");
    listed()
        .says("source  2147483648-2147549183 with the gids 2147549184-2147614719")
        .never_shows("bo");

    site.configure_source("schema = 'freeipa'\n[accounts]\nsubid_pool = '2147483648-4294901759'");
    site.sync().succeeds();
    listed().says("61002  given     ledger  4294836224-4294901759");
    let added = range("bo", 1 << 31 | 1 << 20, 1 << 31 | 1 << 20).ldif();
    slapd.modify(&added);
    site.sync().succeeds();
    listed()
        .says("61002  reserved  ledger")
        .says("61002  given     source  2148532224-");
}

#[test]
fn a_pool_may_not_meet_the_mapped_ids() {
    let site = Site::of_ldap("ldap://127.0.0.1");
    for (keys, pool, code) in [
        ("schema = 'ad'", "2000199999-2100000000", 2),
        ("schema = 'ad'", "2000200000-2100000000", 0),
        ("schema = 'ad'\nid_offset = 1", "2000200000-2100000000", 2),
        ("id_mapping = 'rid'", "1000000-2000000", 2),
        (
            "schema = 'ad'\nid_mapping = 'attributes'",
            "1000000-2000000",
            0,
        ),
    ] {
        site.configure_source(&format!("{keys}\n[accounts]\nsubid_pool = '{pool}'"));
        let config = site.builder(&["config"]).run().exits(code);
        assert_eq!(config.stderr.contains("mapped ids"), code == 2, "{config}");
    }
}
