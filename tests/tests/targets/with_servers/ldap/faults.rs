//! A server that is down, refuses or holds back, and settings that are wrong.

use std::fs;

use rustix::process::Signal;
use sup_tests::ldap::{ADMIN_PASSWORD, Entry, Slapd, numbered_users};
use sup_tests::{Run, ssh_key};

use super::{ANN, BO, CY, Rig, person};

pub const WRITER: &str = "bind_dn = 'cn=writer,dc=example,dc=org'";

pub fn writer() -> Entry {
    let entry = Entry::new("cn=writer", &["organizationalRole", "simpleSecurityObject"]);
    entry
        .with("cn", "writer")
        .with("userPassword", ADMIN_PASSWORD)
}

#[test]
fn a_server_that_hangs_costs_only_the_target_and_the_next_in_the_list_is_used() {
    let (rig, stopped) = (Rig::new(), Slapd::holding([]));
    stopped.halt(Signal::STOP);
    let (dead, live) = (stopped.uri(), rig.slapd.uri());
    (rig.configure(&format!("uri = '{dead}'\ntimeout = '1s'"))
        .site
        .sync()
        .exits(4))
    .complains("raise [target.ldap] timeout");
    rig.site.getent(&["passwd", "ann"]).succeeds();
    rig.configure(&format!("uri = ['{dead}', '{live}']\ntimeout = '2s'"))
        .site
        .sync()
        .succeeds();
    assert_eq!(rig.members("climate"), ["ann", "bo"]);
}

#[test]
fn a_wrong_password_is_named_and_never_shown() {
    let rig = Rig::new();
    rig.site.write("password", "not-the-password");
    rig.site
        .sync()
        .exits(4)
        .complains("invalid credentials")
        .never_shows("not-the-password");
}

#[test]
fn a_refused_write_holds_up_no_other_and_is_tried_again() {
    let rules = "access to dn.subtree=\"ou=groups,dc=example,dc=org\" by * read\n\
                 access to * by dn.exact=\"cn=writer,dc=example,dc=org\" write by * read";
    let rig = Rig::on(Slapd::setup().database(rules), [writer()]);
    (rig.configure(WRITER).site.sync().exits(4))
        .complains(
            "could not add cn=ann,ou=groups,dc=example,dc=org (and 1 more write): access denied",
        )
        .complains("bind_dn to one that may write");
    assert_eq!(rig.members("climate"), ["ann", "bo"]);
    rig.configure("").sync().says("add cn=bo,ou=groups");
}

#[test]
fn a_partial_view_of_the_tree_writes_nothing() {
    let rig = Rig::holding(numbered_users(501).into_iter().chain([writer()]));
    rig.configure(WRITER)
        .site
        .sync()
        .exits(4)
        .complains("size limit was exceeded");
    assert_eq!(rig.slapd.writes(), 0);
}

#[test]
fn a_missing_entry_is_named_with_its_key() {
    let rig = Rig::new();
    for (setting, complaint) in [
        ("base = 'dc=elsewhere'", "dc=elsewhere does not exist"),
        (
            "projects_ou = 'ou=none'",
            "Create it, or set [target.ldap] projects_ou",
        ),
    ] {
        rig.configure(setting)
            .site
            .sync()
            .exits(4)
            .complains(complaint);
        assert_eq!(rig.slapd.writes(), 0);
    }
    rig.configure("clusters.alpha.dn = 'cn=none,dc=example,dc=org'")
        .site
        .sync()
        .exits(4)
        .complains("cn=none");
    assert_eq!(rig.members("climate"), ["ann", "bo"]);
}

#[test]
fn a_new_host_with_a_short_list_takes_nobody_away_until_forced() {
    let rig = Rig::new();
    let many = (0..12).map(|n| format!("user{n}:x:{0}:{0}::/:/bin/sh\n", 21000 + n));
    rig.passwd(&[ANN, BO, &String::from_iter(many)]).sync();
    fs::remove_dir_all(rig.site.path("var")).unwrap();
    rig.passwd(&[ANN, BO, CY])
        .site
        .sync()
        .exits(4)
        .complains("12 of SUP's 14 accounts")
        .complains("not revoked from user11: can still log in");
    assert_eq!(
        rig.values("(&(objectClass=posixAccount)(!(shadowExpire=1)))", "uid")
            .len(),
        15
    );
    rig.site.builder(&["sync", "--force"]).run().succeeds();
    assert_eq!(
        rig.values("(objectClass=posixAccount)", "uid"),
        ["ann", "bo", "cy"]
    );
}

#[test]
fn wrong_settings_are_refused_with_the_remedy() {
    let rig = Rig::new();
    for (setting, complaint) in [
        ("base = 'example.org'", "must be a DN"),
        (
            "people_ou = 'ou=people,dc=example,dc=org'",
            "without `base`",
        ),
        ("key_attribute = 'uid'", "accounts need for themselves"),
        ("owner = 'a:b'", "a word of letters"),
        (
            "user_object_classes = ['account']",
            "must include \"posixAccount\"",
        ),
        ("organization_description = 'org'", "{slug} once"),
        ("member_attribute = 'members'", "\"memberUid\", \"member\""),
        (
            "clusters = { a.dn = 'cn=x', b.dn = 'CN=X' }",
            "Merge the two",
        ),
    ] {
        rig.configure(setting)
            .site
            .sync()
            .exits(2)
            .complains(complaint);
    }
}

#[test]
fn keys_are_revoked_by_a_writer_who_may_not_read_the_schema() {
    let setup = Slapd::setup()
        .global("access to dn.base=\"cn=Subschema\" by * none")
        .database("access to * by dn.exact=\"cn=writer,dc=example,dc=org\" write by * read");
    let ann = person("ann", 20001)
        .with_all(
            "objectClass",
            ["inetOrgPerson", "posixAccount", "ldapPublicKey"],
        )
        .with("sshPublicKey", ssh_key(1));
    let rig = Rig::on(setup, [writer(), ann]);
    rig.configure(WRITER).sync();
    assert_eq!(rig.values("(uid=ann)", "sshPublicKey"), [""; 0]);
}
