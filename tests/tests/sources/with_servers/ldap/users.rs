//! How an entry becomes an account.

use sup_tests::ldap::{Entry, Slapd, numbered_users};
use sup_tests::{Run, Site, ssh_key};

use super::{alice, bob, names, synced};

#[test]
fn an_account_resolves_by_name_and_by_uid_and_has_a_shadow_entry() {
    let entry = alice().with("gecos", "Alice Ames");
    let site = synced(&Slapd::holding([entry.with("loginShell", "/bin/zsh")]));
    for key in ["alice", "20001"] {
        site.getent(&["passwd", key])
            .prints("alice:x:20001:30000:Alice Ames:/home/alice:/bin/zsh\n");
    }
    site.getent(&["shadow", "alice"]).prints("alice:*:::::::\n");
}

#[test]
fn without_gecos_the_common_name_is_taken_and_not_its_translation() {
    let entry = alice().with("cn", "Zoë Ames").with("cn;lang-de", "Anders");
    synced(&Slapd::holding([entry]))
        .getent(&["passwd", "alice"])
        .prints("alice:x:20001:30000:Zoë Ames:/home/alice:/bin/bash\n");
}

#[test]
fn a_newline_or_colon_in_gecos_is_cleaned_with_a_warning() {
    let slapd = Slapd::holding([alice().with("gecos", "Ann\nLee 13:43"), bob()]);
    let site = Site::of_ldap(&slapd.uri());
    site.sync().succeeds().complains(&alice().dn);
    site.getent(&["passwd"]).prints(
        "alice:x:20001:30000:Ann Lee 13 43:/home/alice:/bin/bash\n\
         bob:x:20002:30000:bob:/home/bob:/bin/bash\n",
    );
}

#[test]
fn every_key_is_served_and_a_bad_one_is_dropped_alone() {
    let keys = [ssh_key(1) + "\n", "not a key".into(), ssh_key(2)];
    let slapd = Slapd::holding([alice().with_all("sshPublicKey", keys)]);
    let site = Site::of_ldap(&slapd.uri());
    site.sync().succeeds().complains("one of its SSH keys");
    let served = site.builder(&["keys", "alice"]).run().succeeds();
    assert_eq!(served.stdout.lines().count(), 2, "{served}");
    served.says(&ssh_key(1)).says(&ssh_key(2));
}

#[test]
fn an_expiry_is_carried_and_parks_the_account_once_it_has_come() {
    let expiring = |name, uid, day| {
        let user = Entry::user(name, uid).with("sshPublicKey", ssh_key(1));
        user.with("shadowExpire", day)
    };
    let site = synced(&Slapd::holding([
        expiring("future", 20001, "99999"),
        expiring("never", 20002, "-1"),
        expiring("past", 20003, "10000"),
        expiring("zero", 20004, "0"),
    ]));
    site.getent(&["shadow"])
        .prints("future:*::::::99999:\nnever:*:::::::\npast:*::::::1:\nzero:*:::::::\n");
    site.getent(&["passwd", "past"]).says(":/usr/sbin/nologin");
    site.builder(&["keys", "past"]).run().succeeds().prints("");
}

#[test]
fn a_shell_that_cannot_be_used_never_turns_into_one_that_can() {
    let slapd = Slapd::holding([
        alice().with("loginShell", "nologin"),
        bob().with_all("title", ["/bin/bash", "/sbin/nologin"]),
    ]);
    let site = Site::of_ldap(&slapd.uri());
    site.configure("source.attributes.shell = ['loginShell', 'title']");
    site.sync().succeeds().complains("so the user is parked");
    site.getent(&["shadow", "alice"])
        .prints("alice:*::::::1:\n");
    site.getent(&["passwd", "bob"]).says(":/sbin/nologin\n");
}

#[test]
fn of_several_login_names_the_one_in_the_dn_is_taken_or_else_the_first() {
    let site = synced(&Slapd::holding([
        alice().with_all("uid", ["aames", "alice", "zed"]),
        (bob().at("cn=bob,ou=people")).with_all("uid", ["robert", "bobby"]),
    ]));
    assert_eq!(names(&site, "passwd"), ["alice", "robert"]);
}

#[test]
fn one_name_with_a_space_does_not_hold_up_a_hundred_others() {
    let rose = Entry::user("Rose Rosey", 20001);
    let setup = Slapd::setup().entries(numbered_users(100));
    let slapd = setup.entries([rose.clone()]).start();
    let site = Site::of_ldap(&slapd.uri());
    let refusal = format!("user \"Rose Rosey\" ({}) is refused", rose.dn);
    site.sync().succeeds().complains(&refusal);
    assert_eq!(names(&site, "passwd").len(), 100);
}

#[test]
fn a_deleted_user_is_gone_after_the_next_sync() {
    let team = Entry::group("team", 30001).with_all("memberUid", ["alice", "bob"]);
    let slapd = Slapd::holding([alice(), bob(), team]);
    let site = synced(&slapd);
    slapd.delete(&bob());
    site.sync().succeeds().says("- user bob");
    site.getent(&["passwd", "bob"]).exits(2);
    site.getent(&["group"]).prints("team:x:30001:alice\n");
}

#[test]
fn a_readable_password_is_neither_asked_for_nor_stored() {
    let hash = "$6$salt$distinctive";
    let slapd = Slapd::holding([alice().with("userPassword", format!("{{CRYPT}}{hash}"))]);
    let site = synced(&slapd);
    site.getent(&["shadow", "alice"]).prints("alice:*:::::::\n");
    for (name, file) in site.files() {
        let text = String::from_utf8_lossy(&file.bytes);
        assert!(!text.contains(hash), "{name} holds the hash");
    }
    let log = slapd.log();
    let asked = Vec::from_iter(log.lines().filter(|line| line.contains("SRCH attr=")));
    // The root DSE twice, the schema, users, groups and netgroups.
    assert_eq!(asked.len(), 6, "{log}");
    assert!(!asked.concat().contains("userPassword"), "{log}");
    assert!(!asked.concat().contains('*'), "{log}");
}

#[test]
fn each_attribute_can_be_overridden_in_any_case_and_with_fallbacks() {
    let user = alice()
        .with("mail", "ames@example.org")
        .with("employeeNumber", "20500")
        .with("departmentNumber", "30500")
        .with("displayName", "A. Ames")
        .with("street", "/data/ames")
        .with("title", "/bin/dash")
        .with("carLicense", ssh_key(7));
    let group = Entry::group("team", 30001)
        .with_all("objectClass", ["posixGroup", "extensibleObject"])
        .with("description", "crew")
        .with("roomNumber", "30501")
        .with("member", alice().dn);
    let slapd = Slapd::holding([user, group]);
    let site = Site::of_ldap(&slapd.uri());
    site.configure(
        "[source.attributes]
         name = 'mail'
         uid = 'EMPLOYEENUMBER'
         gid = 'departmentNumber'
         gecos = ['initials', 'displayName']
         home = 'street'
         shell = 'title'
         ssh_keys = 'carLicense'
         group_name = 'description'
         group_gid = 'roomNumber'",
    );
    site.sync().succeeds().has_no_complaint();
    site.getent(&["passwd"])
        .prints("ames@example.org:x:20500:30500:A. Ames:/data/ames:/bin/dash\n");
    site.getent(&["group"])
        .prints("crew:x:30501:ames@example.org\n");
    let keys = site.builder(&["keys", "ames@example.org"]).run();
    keys.prints(&(ssh_key(7) + "\n"));
}
