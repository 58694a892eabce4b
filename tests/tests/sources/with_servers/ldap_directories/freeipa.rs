//! FreeIPA, with its compat tree and its staged and preserved users.

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, ssh_key};

use super::{active_and_parked, entry, stand_in, synced};

const USERS: &str = "cn=users,cn=accounts";
const STAGED: &str = "cn=staged users,cn=accounts,cn=provisioning";
const PRESERVED: &str = "cn=deleted users,cn=accounts,cn=provisioning";

fn containers(places: &[&str]) -> Vec<Entry> {
    Vec::from_iter(places.iter().map(|place| entry(place, &["nsContainer"])))
}

fn user(name: &str, uid: u32, container: &str) -> Entry {
    Entry::user(name, uid).at(&format!("uid={name},{container}"))
}

fn accounts() -> Vec<Entry> {
    let group = |name, classes: &[&str], member: &str| {
        entry(&format!("cn={name},cn=groups,cn=accounts"), classes)
            .with("member", format!("{member},{BASE}"))
    };
    let mut entries = containers(&["cn=accounts", USERS, "cn=groups,cn=accounts"]);
    entries.extend(containers(&[
        "cn=provisioning",
        "cn=accounts,cn=provisioning",
        STAGED,
        PRESERVED,
    ]));
    entries.extend([
        user("alice", 20001, USERS).with("ipaSshPubKey", ssh_key(1)),
        user("locked", 20002, USERS).with("nsAccountLock", "TRUE"),
        user("staged", 20003, STAGED),
        user("preserved", 20004, PRESERVED),
        group("ipausers", &["groupOfNames"], &format!("uid=alice,{USERS}")),
        group(
            "team",
            &["groupOfNames", "posixGroup"],
            "cn=ipausers,cn=groups,cn=accounts",
        )
        .with("gidNumber", "30001"),
    ]);
    entries
}

fn with_compat_tree() -> Slapd {
    let places = [
        "cn=compat",
        "cn=users,cn=compat",
        "cn=groups,cn=compat",
        "cn=ng,cn=compat",
    ];
    let copies = [
        user("alice", 20001, "cn=users,cn=compat"),
        user("locked", 20002, "cn=users,cn=compat"),
        entry(
            "cn=team,cn=groups,cn=compat",
            &["nsContainer", "posixGroup"],
        )
        .with("gidNumber", "30001")
        .with("memberUid", "alice"),
        entry("cn=nodes,cn=ng,cn=compat", &["nisNetgroup"]).with("nisNetgroupTriple", "(n1,-,)"),
    ];
    let setup = stand_in().entries(accounts()).entries(containers(&places));
    setup.entries(copies).start()
}

#[test]
fn only_live_accounts_are_read_and_each_once() {
    let slapd = with_compat_tree();
    for settings in [
        "schema = 'freeipa'".into(),
        format!("schema = 'freeipa'\nbase = 'cn=accounts,{BASE}'"),
        format!("schema = 'freeipa'\nuser_base = '{BASE}'\ngroup_base = '{BASE}'"),
        "attributes.ssh_keys = 'ipaSshPubKey'".into(),
    ] {
        let site = synced(&slapd, &settings);
        assert_eq!(active_and_parked(&site), ["alice", "locked"]);
        site.getent(&["group"]).prints("team:x:30001:alice\n");
        site.getent(&["netgroup", "nodes"]).says("(n1,-,)");
        site.builder(&["keys", "alice"]).run().says(&ssh_key(1));
    }
}

#[test]
fn a_site_that_points_at_the_compat_tree_gets_it() {
    let site = synced(&with_compat_tree(), &format!("base = 'cn=compat,{BASE}'"));
    site.getent(&["group"]).prints("team:x:30001:alice\n");
}

#[test]
fn a_principals_expiry_ends_the_account_on_a_server_without_compat_tree() {
    let ending = |name, uid, time| user(name, uid, USERS).with("krbPrincipalExpiration", time);
    let setup = stand_in().entries(accounts()).entries([
        ending("ended", 20005, "20200101000000Z"),
        ending("ending", 20006, "20790708120000Z"),
    ]);
    let site = synced(&setup.start(), "schema = 'freeipa'");
    assert_eq!(active_and_parked(&site), ["alice ending", "ended locked"]);
    (site.getent(&["shadow", "ending"])).prints("ending:*::::::40000:\n");
}
