//! Where SUP looks, how often, and what it makes of an answer with nobody in it.

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, Site};

use super::{alice, bob, names, synced};

fn directory_with_guests() -> Slapd {
    Slapd::holding([
        alice().with("host", "cluster"),
        bob(),
        Entry::group("team", 30001).with("description", "cluster"),
        Entry::group("club", 30002),
        Entry::unit("guests"),
        Entry::user("guest", 20003).at("uid=guest,ou=guests"),
        Entry::group("visitors", 30003).at("cn=visitors,ou=guests"),
    ])
}

#[track_caller]
fn assert_finds(keys: &str, users: &[&str], groups: &[&str]) {
    let slapd = directory_with_guests();
    let site = Site::of_ldap(&slapd.uri());
    let sync = site.configure_source(keys).sync();
    sync.succeeds().has_no_complaint();
    assert_eq!(names(&site, "passwd"), users);
    assert_eq!(names(&site, "group"), groups);
}

#[test]
fn users_and_groups_each_have_their_own_filter() {
    let keys = "user_filter = '(host=cluster)'\ngroup_filter = 'description=cluster'";
    assert_finds(keys, &["alice"], &["team"]);
}

#[test]
fn users_and_groups_each_have_their_own_base() {
    let keys = format!("user_base = 'ou=people,{BASE}'\ngroup_base = 'ou=guests,{BASE}'");
    assert_finds(&keys, &["alice", "bob"], &["visitors"]);
}

#[test]
fn bases_that_overlap_give_each_entry_once() {
    let bases = format!("['ou=guests,{BASE}', '{BASE}']");
    let keys = format!("user_base = {bases}\ngroup_base = {bases}");
    let groups = ["club", "team", "visitors"];
    assert_finds(&keys, &["alice", "bob", "guest"], &groups);
}

#[test]
fn a_scope_of_one_level_looks_no_deeper() {
    let keys = format!("scope = 'one'\nuser_base = 'ou=guests,{BASE}'");
    assert_finds(&keys, &["guest"], &[]);
}

#[test]
fn one_search_serves_passwd_shadow_and_keys_and_one_each_groups_and_netgroups() {
    let slapd = directory_with_guests();
    synced(&slapd);
    let log = slapd.log();
    assert_eq!(log.matches("SRCH base=\"dc=").count(), 3, "{log}");
    assert_eq!(log.matches("=posixAccount").count(), 1, "{log}");
}

#[test]
fn a_wrong_base_for_either_map_fails_and_is_named() {
    let slapd = Slapd::holding([alice()]);
    let site = Site::of_ldap_with_cache(&slapd.uri());
    for (key, base, reason) in [
        ("base", "dc=wrong,dc=org", "no such object"),
        ("group_base", "ou=typo,dc=example,dc=org", "no such object"),
        ("user_base", "example.org", "invalid DN"),
    ] {
        site.configure_source(&format!("{key} = '{base}'"));
        site.failing_sync().complains(base).complains(reason);
    }
}

fn directory_referring_to(other: &Slapd) -> Slapd {
    let referral = Entry::new("ou=branch", &["referral", "extensibleObject"])
        .with("ou", "branch")
        .with("ref", format!("{}/ou=people,{BASE}", other.uri()));
    Slapd::holding([alice(), referral])
}

#[test]
fn a_search_reference_is_neither_followed_nor_an_alarm() {
    let other = Slapd::holding([bob()]);
    let site = synced(&directory_referring_to(&other));
    let verify = site.builder(&["verify"]).run();
    verify.succeeds().has_no_complaint();
    assert_eq!(names(&site, "passwd"), ["alice"]);
    assert!(!other.log().contains("SRCH"));
}

#[test]
fn a_base_that_another_server_holds_fails_and_names_that_server() {
    let other = Slapd::holding([bob()]);
    let slapd = directory_referring_to(&other);
    let site = Site::of_ldap_with_cache(&slapd.uri());
    site.configure_source(&format!("base = 'ou=branch,{BASE}'"));
    site.failing_sync().complains(&other.uri());
}

#[test]
fn a_valid_empty_answer_is_refused_by_the_guard_until_it_is_forced() {
    let slapd = Slapd::holding([]);
    let site = Site::of_ldap_with_cache(&slapd.uri());
    (site.unchanged_by(Site::sync).exits(3)).complains("no users");
    site.builder(&["sync", "--force"]).run().succeeds();
    site.getent(&["passwd"]).prints("");
}

#[test]
fn a_server_error_is_a_failure_that_force_does_not_pass() {
    let slapd = Slapd::setup().database("restrict search").start();
    let site = Site::of_ldap_with_cache(&slapd.uri());
    let forced = site.unchanged_by(|site| site.builder(&["sync", "--force"]).run());
    forced.exits(1).complains("LDAP result 53");
}

#[test]
fn groups_can_have_a_scope_of_their_own() {
    assert_finds("group_scope = 'one'", &["alice", "bob", "guest"], &[]);
}

#[test]
fn an_empty_list_of_bases_turns_the_search_for_groups_off() {
    assert_finds("group_base = []", &["alice", "bob", "guest"], &[]);
}

#[test]
fn each_base_may_have_a_scope_and_a_filter_of_its_own() {
    let users =
        format!("['ou=people,{BASE}?one?(host=cluster)', 'uid=guest,ou=guests,{BASE}?base?']");
    let groups = format!("'{BASE}?onelevel??ou=groups,{BASE}??cn=club'");
    let keys = format!("user_base = {users}\ngroup_base = {groups}");
    assert_finds(&keys, &["alice", "guest"], &["club"]);
}

#[test]
fn the_filter_of_the_common_base_holds_beside_that_of_each_kind() {
    let keys = "base = 'auto??(!(|(cn=bob)(cn=club)))'\nuser_filter = '(uidNumber<=20002)'";
    assert_finds(keys, &["alice"], &["team", "visitors"]);
}

#[test]
fn auto_does_not_guess_among_several_suffixes() {
    let setup = Slapd::setup().database("database ldif\ndirectory .\nsuffix o=other");
    let slapd = setup.entries([alice()]).start();
    let site = Site::of_ldap_with_cache(&slapd.uri());
    let failure = site.configure_source("base = 'auto'").failing_sync();
    failure.complains("o=other").complains(BASE);
}

#[test]
fn a_base_that_is_optional_may_be_missing_with_a_warning() {
    let slapd = directory_with_guests();
    let site = Site::of_ldap(&slapd.uri());
    let keys = format!("netgroup_base = 'ou=gone,{BASE}'\noptional_bases");
    (site.configure_source(&format!("{keys} = ['group']")).sync()).exits(1);
    let sync = site
        .configure_source(&format!("{keys} = ['netgroup']"))
        .sync();
    sync.succeeds()
        .complains("so no netgroups are read from it");
    assert_eq!(names(&site, "passwd").len(), 3);
}
