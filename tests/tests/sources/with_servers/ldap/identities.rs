//! Who is the same person, by `entryUUID`.

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, Site};

use super::{alice, bob, names, synced};

fn rename(slapd: &Slapd, entry: &Entry, new_rdn: &str) {
    let dn = &entry.dn;
    slapd.modify(&format!(
        "dn: {dn}\nchangetype: modrdn\nnewrdn: {new_rdn}\ndeleteoldrdn: 1\n"
    ));
}

/// `new` is in the directory with the uid 2001, which was `old`'s.
#[track_caller]
fn assert_refused_until_released(site: &Site) {
    for _ in 0..2 {
        site.sync().succeeds().complains("ids release 2001");
        assert_eq!(names(site, "passwd"), ["alice"]);
    }
    site.builder(&["ids", "release", "2001"]).run().succeeds();
    site.sync().succeeds().has_no_complaint();
    assert_eq!(site.id_of("passwd", "new"), 2001);
}

#[test]
fn a_renamed_user_keeps_the_uid() {
    let slapd = Slapd::holding([alice(), bob()]);
    let site = synced(&slapd);
    rename(&slapd, &alice(), "uid=alicia");
    site.sync().succeeds().says("0 added, 1 changed, 0 removed");
    assert_eq!(site.id_of("passwd", "alicia"), 20001);
    site.getent(&["passwd", "alice"]).exits(2);
}

#[test]
fn a_renamed_group_keeps_its_gid_from_the_pool() {
    let crew = Entry::new("cn=crew,ou=groups", &["groupOfNames"])
        .with("cn", "crew")
        .with("member", alice().dn);
    let slapd = Slapd::holding([alice(), crew.clone()]);
    let site = Site::of_ldap(&slapd.uri());
    site.configure("accounts.id_pool = '700000-700099'");
    site.sync().succeeds();
    let gid = site.id_of("group", "crew");
    rename(&slapd, &crew, "cn=team");
    site.sync().succeeds();
    (site.getent(&["group"])).prints(&format!("team:x:{gid}:alice\n"));
}

#[test]
fn a_uid_that_changes_hands_within_one_run_is_refused_until_released() {
    let old = Entry::user("old", 2001);
    let slapd = Slapd::holding([alice(), old.clone()]);
    let site = synced(&slapd);
    slapd.delete(&old);
    slapd.modify(&Entry::user("new", 2001).ldif());
    assert_refused_until_released(&site);
}

#[test]
fn a_uid_that_changes_hands_over_two_runs_is_refused_until_released() {
    let old = Entry::user("old", 2001);
    let slapd = Slapd::holding([alice(), old.clone()]);
    let site = synced(&slapd);
    slapd.delete(&old);
    site.sync().succeeds().says("- user old");
    slapd.modify(&Entry::user("new", 2001).ldif());
    assert_refused_until_released(&site);
}

#[test]
fn with_stable_ids_turned_off_a_uid_with_a_new_name_is_a_rename() {
    let slapd = Slapd::holding([alice()]);
    let site = Site::of_ldap(&slapd.uri());
    site.configure_source("attributes.id = []")
        .sync()
        .succeeds();
    slapd.delete(&alice());
    slapd.modify(&Entry::user("alicia", 20001).ldif());
    site.sync().succeeds().says("0 added, 1 changed, 0 removed");
    assert_eq!(site.id_of("passwd", "alicia"), 20001);
    assert!(!slapd.log().contains("entryUUID"));
}

#[test]
fn a_directory_restored_with_new_uuids_keeps_everyone_whose_name_and_uid_agree() {
    let crew = || Entry::group("crew", 30000).with("memberUid", "alice");
    let site = synced(&Slapd::holding([alice(), bob(), crew()]));
    let restored = Slapd::holding([alice(), Entry::user("mallory", 20002), crew()]);
    let site = site.pointed_at(&restored.uri());
    site.sync().succeeds().complains("ids release 20002");
    assert_eq!(names(&site, "passwd"), ["alice"]);
    site.getent(&["group"]).prints("crew:x:30000:alice\n");

    // Only the new UUID can tell that this is still alice.
    rename(&restored, &alice(), "uid=alicia");
    site.sync().succeeds();
    assert_eq!(site.id_of("passwd", "alicia"), 20001);
}

#[test]
fn a_name_made_from_mail_outlasts_the_address() {
    let slapd = Slapd::holding([alice().with("mail", "A.Liddell@example.org")]);
    let site = Site::of_ldap(&slapd.uri());
    site.configure("accounts.names = 'email'").sync().succeeds();
    assert_eq!(names(&site, "passwd"), ["a.liddell"]);
    slapd.modify(&format!(
        "dn: uid=alice,ou=people,{BASE}\nchangetype: modify\n\
         replace: mail\nmail: hargreaves@example.org\n"
    ));
    site.sync().succeeds();
    assert_eq!(names(&site, "passwd"), ["a.liddell"]);
}

#[test]
fn a_second_value_changes_nobody_in_whatever_order_it_comes() {
    // The attributes of RFC 2307 for ids and homes take one value, so others stand in for them.
    let fields = [
        ("uid", "zed", "adam"),
        ("employeeType", "E9", "E1"),
        ("roomNumber", "20009", "20003"),
        ("departmentNumber", "30009", "30000"),
        ("l", "/home/zed", "/home/adam"),
        ("title", "Zed Z", "A. Zed"),
    ];
    let zed = Entry::user("zed", 1).at("cn=zed,ou=people");
    let zed = (fields.iter()).fold(zed, |it, (name, old, _)| it.with(name, old));
    let crew = (Entry::group("crew", 30009).with("description", "zoo")).with("memberUid", "zed");
    let slapd = Slapd::holding([zed.clone(), crew.clone()]);
    let set = |entry: &Entry, name: &str, values: &[&str]| {
        let values = String::from_iter(values.iter().map(|it| format!("{name}: {it}\n")));
        let dn = &entry.dn;
        slapd.modify(&format!(
            "dn: {dn}\nchangetype: modify\nreplace: {name}\n{values}"
        ));
    };
    let new_site = || {
        let site = Site::of_ldap(&slapd.uri());
        site.configure(
            "accounts.on_id_mismatch = 'adopt'\n[source.attributes]\nid = 'employeeType'\n\
             uid = 'roomNumber'\ngid = 'departmentNumber'\nhome = 'l'\ngecos = 'title'\n\
             group_name = 'description'",
        );
        site
    };
    let sync_keeps_both = |site: &Site| {
        let sync = site.sync().succeeds();
        (site.getent(&["passwd"])).prints("zed:x:20009:30009:Zed Z:/home/zed:/bin/bash\n");
        site.getent(&["group"]).prints("zoo:x:30009:zed\n");
        sync
    };
    let site = new_site();
    sync_keeps_both(&site);

    (fields.iter()).for_each(|&(name, old, new)| set(&zed, name, &[old, new]));
    set(&crew, "description", &["zoo", "ark"]);
    sync_keeps_both(&site).has_no_complaint();
    sync_keeps_both(&new_site()).has_no_complaint();

    (fields.iter()).for_each(|&(name, old, new)| set(&zed, name, &[new, old]));
    set(&crew, "description", &["ark", "zoo"]);
    sync_keeps_both(&site)
        .complains("its name, and keeps \"zed\", but a host with a new ledger would take \"adam\"")
        .complains("its uid, and keeps \"20009\"");

    set(&crew, "description", &["ark"]);
    let dn = &zed.dn;
    slapd.modify(&format!(
        "dn: {dn}\nchangetype: modrdn\nnewrdn: uid=adam\ndeleteoldrdn: 0\n"
    ));
    site.sync().succeeds().says("renamed from zed");
    assert_eq!(site.id_of("passwd", "adam"), 20009);
    assert_eq!(site.id_of("group", "ark"), 30009);
}
