//! Filters, with `ldapsearch` as the oracle, and `access_filter`.

use std::fs;
use std::process::Command;

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, Site, ssh_key};

use super::{alice, bob, names};

#[rustfmt::skip]
const FILTERS: &[&str] = &[
    "(|(host=all) (host=login))", "(& (host=all)\n\t(uid=a*) )", "( |( host=all)( uid=bob))",
    "(&(uid=*)(! (host=all)))", "(&(uid=*)(!(host=all) ))", "(&(uid=*)(!))", "(!(uid=a)(uid=b))",
    "(&(uid=*)(&))", "(|)", "(| )", "host=all", "uid=*o*", "&(uid=*)(host=all)", "uid=a)",
    "(uid=alice)(uid=bob)", "((uid=bob))", "(uid=bob", "(uid=bob))", "(&(uid=bob)", "()", "(uid)",
    "(&uid=bob)", "(&(uid=bob)x)", "(uid =bob)", "(uid= bob)", "(uid=bob )", "(=bob)", "(uid=)",
    r"(description=R\(1\)\*\\)", r"(description=R\281\29\2A\5c)", r"(description=*\**)",
    r"(description=*\\)", "(description=R(1)*)", r"(description=a\,b)", r"(description=a\2)",
    r"(description=a\)", "(description=zoë)", r"(description=zo\c3\ab)", "(description=a=b)",
    "(uid=a*i*e)", "(uid=*b)", "(uid=**)", "(uid=a**e)", "(uid~=bob)", "(uidNumber>=20002)",
    "(uidNumber<=20002)", "(uidNumber>=2*)", "(uidNumber>2)", "(UID=BOB)", "(uid;lang-de=bob)",
    "(uid;=bob)", "(u_id=bob)", "(0.9.2342.19200300.100.1.1=bob)", "(0..9=bob)", "(1a=bob)",
    "(uid:caseExactMatch:=bob)", "(uid:2.5.13.5:=BOB)", "(&(uid=*)(ou:DN:=people))", "(uid:=bob)",
    "(uid::=bob)", "(uid:dn::=bob)", "(:caseExactMatch:=bob)", "(:dn:caseExactMatch:=bob)",
    "(:dn:=bob)", "(:=bob)", "(uid:x:y:=bob)", "(uid:dnRule:=bob)", "(uid:=b*)",
];

fn directory() -> Slapd {
    let users = [
        alice().with("host", "all").with("description", r"R(1)*\"),
        bob().with("host", "login").with("description", "zoë"),
        Entry::user("carol", 20003).with("description", "a=b"),
    ];
    Slapd::holding(users.map(|it| it.with("sshPublicKey", ssh_key(1))))
}

/// The last search's filter as the server understood it.
fn last_filter(slapd: &Slapd) -> String {
    let log = slapd.log();
    let search = log.lines().rfind(|line| line.contains(" filter="));
    search.unwrap().split_once(" filter=").unwrap().1.into()
}

#[test]
fn a_filter_is_taken_exactly_if_libldap_takes_it_and_reaches_the_server_the_same() {
    let (slapd, mut refused) = (directory(), 0);
    let site = Site::of_ldap(&slapd.uri());
    for filter in FILTERS {
        let mut ldapsearch = Command::new("ldapsearch");
        ldapsearch.env("LDAPNOINIT", "1");
        let oracle = ldapsearch
            .args(["-x", "-H", &slapd.uri(), "-b", BASE, filter])
            .run();
        let expected = oracle.status.success().then(|| last_filter(&slapd));

        let keys = "group_base = []\nnetgroup_base = []\nchange_marker = false";
        site.configure_source(&format!("{keys}\nuser_filter = '''{filter}'''"));
        let sync = site.builder(&["sync", "--dry-run", "--force"]).run();
        if let Some(expected) = expected {
            sync.succeeds();
            assert_eq!(last_filter(&slapd), expected, "{filter}");
        } else {
            oracle.complains("Bad search filter");
            sync.exits(2).complains("must be an LDAP filter, but");
            refused += 1;
        }
    }
    assert!(refused > 20 && FILTERS.len() - refused > 20);
}

/// The users whose keys are served.
fn admitted(site: &Site) -> Vec<String> {
    let has_keys = |name: &String| !site.builder(&["keys", name]).run().stdout.is_empty();
    names(site, "passwd").into_iter().filter(has_keys).collect()
}

fn set_host(slapd: &Slapd, user: &Entry, host: &str) {
    let dn = &user.dn;
    slapd.modify(&format!(
        "dn: {dn}\nchangetype: modify\nreplace: host\nhost: {host}\n"
    ));
}

#[test]
fn who_fails_the_access_filter_resolves_but_is_parked() {
    let slapd = directory();
    let site = Site::of_ldap(&slapd.uri());
    site.configure_source("page_size = 1\naccess_filter = '(|(host=all) (host=login))'");
    site.sync().succeeds().has_no_complaint();
    assert_eq!(names(&site, "passwd"), ["alice", "bob", "carol"]);
    assert_eq!(admitted(&site), ["alice", "bob"]);
    site.getent(&["shadow", "carol"])
        .prints("carol:*::::::1:\n");
    site.builder(&["explain", "carol"])
        .run()
        .says("access_filter");

    set_host(&slapd, &bob(), "elsewhere");
    site.sync().succeeds();
    assert_eq!(admitted(&site), ["alice"]);
}

#[test]
fn the_access_filter_can_name_the_host_that_syncs() {
    let slapd = directory();
    let hostname = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    set_host(&slapd, &bob(), hostname.trim());
    let site = Site::of_ldap(&slapd.uri());
    site.configure_source("access_filter = 'host={hostname}'");
    site.sync().succeeds();
    assert_eq!(admitted(&site), ["bob"]);
}

#[test]
fn an_access_filter_on_a_hidden_attribute_admits_nobody_and_warns() {
    let rules = "access to attrs=host by * none\naccess to * by * read";
    let slapd = Slapd::setup().database(rules).entries([alice()]).start();
    let site = Site::of_ldap(&slapd.uri());
    site.configure_source("access_filter = '(!(host=banned))'");
    let sync = site.builder(&["sync", "--force"]).run();
    sync.succeeds().complains("no user matches");
    site.getent(&["shadow"]).prints("alice:*::::::1:\n");
}
