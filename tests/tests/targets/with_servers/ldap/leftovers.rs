//! Whoever keeps in the tree what they have lost is named.

use std::process::Command;

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, ssh_key};

use super::faults::{WRITER, writer};
use super::{ANN, BO, CY, Rig, person, project};

const DISABLE: &str = "[accounts]\non_departure = 'disable'";

#[test]
fn a_revocation_that_the_server_refuses_is_named_on_every_run() {
    let rig = Rig::on(Slapd::setup().database("access to * by * read"), [writer()]);
    rig.site.map("sshkey", format!("bo:{}\n", ssh_key(1)));
    rig.passwd(&[ANN, BO, CY])
        .group("climate:x:30001:ann,bo,cy\n")
        .sync();
    rig.site.map("sshkey", format!("bo:{}\n", ssh_key(2)));
    rig.configure(WRITER)
        .passwd(&[BO, CY])
        .group("climate:x:30001:bo\n");
    for _ in 0..2 {
        (rig.site.sync().exits(4))
            .complains("not revoked from ann: can still log in as uid=ann,")
            .complains("not revoked from bo: still has a revoked key")
            .complains("not revoked from cy: is still in cn=climate,");
    }
    rig.site
        .builder(&["status"])
        .run()
        .exits(1)
        .complains("from cy");
    rig.configure("").sync();
}

#[test]
fn a_fatal_mismatch_names_the_leavers_that_it_holds_up() {
    let rig = Rig::holding([person("cy", 27000)]);
    rig.sync();
    rig.configure("on_id_mismatch = 'fail'").passwd(&[BO, CY]);
    rig.site.sync().exits(4).complains("not revoked from ann");
}

#[test]
fn a_leavers_entry_that_has_lost_its_key_fails_and_one_that_never_had_it_is_warned_of() {
    let rig = Rig::holding([person("cy", 20003).with("employeeNumber", "4711")]);
    rig.passwd(&[ANN, BO, CY]).sync();
    rig.edit("uid=ann,ou=people", "delete: employeeNumber");
    (rig.passwd(&[BO]).site.sync().exits(4))
        .complains("not revoked from ann")
        .complains("has lost SUP's key");
    rig.edit(
        "uid=ann,ou=people",
        "replace: loginShell\nloginShell: /bin/false",
    );
    rig.site.sync().succeeds();
    (rig.site.builder(&["status"]).run().succeeds())
        .complains("cy: they lost login, but have an account");
}

#[test]
fn a_copied_group_keeps_no_member_unnoticed() {
    let rig = Rig::holding([project("copy", 30002)]);
    rig.sync();
    rig.edit(
        "cn=copy,ou=projects",
        "add: description\ndescription: sup:group=gid 30001",
    );
    (rig.group("climate:x:30001:bo\n").site.sync().exits(4))
        .complains("not revoked from ann: is still in cn=climate,")
        .never_shows("from bo");
}

#[test]
fn a_parked_users_password_is_warned_of_or_locked_until_they_return() {
    let policy = (Entry::new("cn=policy", &["device", "pwdPolicy"]).with("cn", "policy"))
        .with("pwdAttribute", "userPassword")
        .with("pwdLockout", "TRUE");
    let overlay = format!("overlay ppolicy\nppolicy_default {}", policy.dn);
    let setup = Slapd::setup()
        .global("moduleload ppolicy")
        .database(&overlay);
    let rig = Rig::on(
        setup,
        [policy, person("ann", 20001).with("userPassword", "pw")],
    );
    let binds = || {
        let (uri, dn) = (rig.slapd.uri(), format!("uid=ann,ou=people,{BASE}"));
        let mut whoami = Command::new("ldapwhoami");
        whoami
            .env("LDAPNOINIT", "1")
            .args(["-x", "-H", &uri, "-D", &dn, "-w", "pw"]);
        whoami.run().status.success()
    };
    rig.configure(DISABLE).sync();
    rig.passwd(&[BO]).sync();
    (rig.site.builder(&["status"]).run().succeeds())
        .complains("ann: they are parked in the LDAP tree");
    assert!(binds());

    rig.configure(&format!("lock_passwords = true\n{DISABLE}"));
    rig.sync().has_no_complaint_but_of_members();
    assert!(!binds());
    rig.passwd(&[ANN, BO]).sync();
    assert!(binds());
}

#[test]
fn a_server_that_cannot_lock_a_password_still_parks() {
    let rig = Rig::holding([person("ann", 20001).with("userPassword", "pw")]);
    rig.configure("lock_passwords = true").sync();
    (rig.passwd(&[BO]).site.sync().exits(4))
        .complains("Load the ppolicy overlay")
        .complains("not revoked from ann: can still bind");
    assert!(rig.is_locked("ann"));
}
