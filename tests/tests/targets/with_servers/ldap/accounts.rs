//! Accounts come, change, are parked, return and go.

use sup_tests::ldap::Slapd;
use sup_tests::{Run, ssh_key};

use super::{ANN, BO, CY, Rig};

#[test]
fn accounts_are_written_with_their_keys_and_personal_groups() {
    let rig = Rig::new();
    rig.site.map("sshkey", format!("ann:{}\n", ssh_key(1)));
    rig.sync()
        .has_no_complaint()
        .says("> ldap: add uid=ann,ou=people,dc=example,dc=org");
    let lines = Vec::from_iter(
        rig.dump("(uid=ann)")
            .iter()
            .map(|it| it.split_once("org ").unwrap().1.to_owned()),
    );
    let expected = format!(
        "cn: Ann Example|description: sup:made|dn: uid=ann,ou=people,dc=example,dc=org|\
         employeeNumber: sup:person=uid 20001|gecos: Ann Example|gidNumber: 20001|\
         homeDirectory: /home/ann|loginShell: /bin/bash|objectClass: inetOrgPerson|\
         objectClass: ldapPublicKey|objectClass: posixAccount|sn: Example|sshPublicKey: {}|\
         uid: ann|uidNumber: 20001",
        ssh_key(1)
    );
    assert_eq!(lines.join("|"), expected);
    assert_eq!(
        rig.values("(&(objectClass=posixGroup)(gidNumber=20002))", "dn"),
        ["cn=bo,ou=groups,dc=example,dc=org"]
    );

    rig.site.map("sshkey", format!("bo:{}\n", ssh_key(2)));
    rig.passwd(&[&ANN.replace("Ann Example:/home", "Ann Other:/data"), BO])
        .sync();
    assert_eq!(rig.values("(sshPublicKey=*)", "uid"), ["bo"]);
    assert_eq!(
        rig.values("(&(sn=Other)(homeDirectory=/data/ann))", "cn"),
        ["Ann Other"]
    );
}

#[test]
fn without_the_schema_keys_are_left_out_with_a_warning() {
    let rig = Rig::on(Slapd::setup().without_key_schema(), []);
    rig.site.map("sshkey", format!("ann:{}\n", ssh_key(1)));
    rig.sync().complains("shows no ldapPublicKey");
    assert_eq!(
        rig.values("(objectClass=posixAccount)", "uid"),
        ["ann", "bo"]
    );
    rig.configure("ssh_keys = false").sync().has_no_complaint();
}

#[test]
fn a_leaver_is_parked_and_returns_to_the_same_entry() {
    let rig = Rig::new();
    rig.site.map("sshkey", format!("ann:{}\n", ssh_key(1)));
    rig.configure("[accounts]\non_departure = 'disable'").sync();
    let entry = rig.values("(uid=ann)", "entryUUID");

    rig.passwd(&[BO]).sync().says("park uid=ann");
    assert!(rig.is_locked("ann"));
    assert_eq!(
        rig.values("(description=sup:parked)", "uidNumber"),
        ["20001"]
    );
    assert_eq!(rig.values("(uid=ann)", "sshPublicKey"), [""; 0]);
    assert_eq!(
        rig.values("(&(cn=ann)(objectClass=posixGroup))", "gidNumber"),
        ["20001"]
    );
    assert_eq!(rig.members("climate"), ["bo"]);

    rig.passwd(&[ANN, BO]).sync().says("restore uid=ann");
    assert!(!rig.is_locked("ann"));
    assert_eq!(
        rig.values("(&(uid=ann)(sshPublicKey=*))", "entryUUID"),
        entry
    );
    assert_eq!(rig.values("(uid=ann)", "description"), ["sup:made"]);
    assert_eq!(rig.members("climate"), ["ann", "bo"]);
}

#[test]
fn an_account_disabled_by_hand_stays_so_even_after_leaving_and_returning() {
    let rig = Rig::new();
    rig.configure("[accounts]\non_departure = 'disable'").sync();
    rig.edit(
        "uid=ann,ou=people",
        "add: objectClass\nobjectClass: shadowAccount\n-\nadd: shadowExpire\nshadowExpire: 1\n-\n\
         replace: loginShell\nloginShell: /usr/sbin/nologin",
    );
    for passwd in [&[ANN, BO][..], &[BO], &[&ANN.replace("Ann", "Anne"), BO]] {
        rig.passwd(passwd).sync();
        assert!(rig.is_locked("ann"));
    }
    assert_eq!(rig.values("(uid=ann)", "gecos"), ["Anne Example"]);
}

#[test]
fn an_expiry_follows_the_source() {
    let rig = Rig::new();
    for (day, written) in [
        ("90000", &["90000"][..]),
        ("95000", &["95000"]),
        ("5", &["1"]),
        ("", &[]),
    ] {
        rig.site.map("shadow", format!("ann:*::::::{day}:\n"));
        rig.sync();
        assert_eq!(rig.values("(uid=ann)", "shadowExpire"), written);
    }
}

#[test]
fn a_removed_leaver_goes_with_group_and_memberships_and_frees_the_name() {
    let rig = Rig::new();
    rig.configure("membership = 'add_only'").sync();
    let newcomer = "ann:x:20009:20009::/home/ann:/bin/sh\n";
    rig.group("climate:x:30001:bo\n")
        .passwd(&[BO])
        .sync()
        .says("delete uid=ann");
    assert_eq!(
        rig.dump("(|(uid=ann)(gidNumber=20001)(memberUid=ann))"),
        [""; 0]
    );
    rig.passwd(&[newcomer, BO])
        .sync()
        .never_shows("[target.ldap]");
    assert_eq!(rig.values("(cn=ann)", "gidNumber"), ["20009", "20009"]);
    assert_eq!(rig.members("climate"), ["bo"]);
}

#[test]
fn losing_the_grant_or_being_refused_parks_and_never_deletes() {
    let rig = Rig::new();
    rig.passwd(&[ANN, BO, CY]).sync();
    rig.configure("[access]\nlogin = ['climate']");
    rig.passwd(&[&ANN.replace(":20001:2", ":oops:2"), BO, CY])
        .sync();
    assert_eq!(rig.values("(shadowExpire=1)", "uid"), ["ann", "cy"]);
}

#[test]
fn a_rollback_is_followed_and_deletes_nothing() {
    let rig = Rig::new();
    rig.sync();
    let renamed = ANN.replace("ann", "anne");
    rig.passwd(&[&renamed, BO, CY])
        .group("climate:x:30001:cy\n")
        .sync();
    rig.site.builder(&["rollback"]).run().succeeds();
    assert_eq!(
        rig.values("(objectClass=posixAccount)", "uid"),
        ["ann", "bo", "cy"]
    );
    assert!(rig.is_locked("cy"));
    assert_eq!(rig.members("climate"), ["ann", "bo"]);
}

#[test]
fn text_beyond_ascii_goes_where_the_schema_allows() {
    let rig = Rig::new();
    let zoe = "zoë:x:20004:20004::/home/z:/bin/sh\n";
    let elsewhere = CY.replace("/home/", "/hôme/");
    (rig.passwd(&[&ANN.replace("Ann E", "Änn E"), zoe, &elsewhere])
        .sync())
    .complains("user \"cy\" (likewise zoë): the NIS schema allows only ASCII in homeDirectory");
    assert_eq!(
        rig.values("(&(cn=Änn Example)(!(gecos=*)))", "uid"),
        ["ann"]
    );
    assert_eq!(rig.values("(objectClass=posixAccount)", "uid"), ["ann"]);
}

#[test]
fn explain_and_doctor_say_what_is_left_to_do() {
    let rig = Rig::new();
    rig.sync();
    let explain = |name| rig.site.builder(&["explain", name]).run();
    explain("bo").says("uid=bo,ou=people,dc=example,dc=org is up to date");
    rig.edit("cn=climate,ou=projects", "delete: memberUid\nmemberUid: bo");
    let (writes, change) = (
        rig.slapd.writes(),
        "change cn=climate,ou=projects,dc=example,dc=org: memberUid + bo",
    );
    explain("climate").says(&format!("the next sync will {change}"));
    rig.site.builder(&["doctor"]).run().says(change);
    assert_eq!(rig.slapd.writes(), writes);
}
