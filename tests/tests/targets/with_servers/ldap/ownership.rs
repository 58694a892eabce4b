//! Entries that were there first: adoption, mismatches, and what is never touched.

use sup_tests::Run;
use sup_tests::ldap::{Entry, Slapd};

use super::{ANN, BO, CY, Rig, cluster, person, project};

#[test]
fn an_entry_with_the_same_name_and_ids_is_adopted_and_never_deleted() {
    let by_common_name = person("bo", 20002).at("cn=bo,ou=people");
    let rig = Rig::holding([
        person("ann", 20001).with("userPassword", "kept"),
        by_common_name,
    ]);
    rig.sync()
        .has_no_complaint()
        .says("adopt uid=ann")
        .says("adopt cn=bo");
    assert_eq!(
        rig.values("(employeeNumber=sup:*)", "loginShell"),
        ["/bin/bash", "/bin/sh"]
    );

    rig.passwd(&[&BO.replace("bo", "bob")])
        .sync()
        .says("park uid=ann");
    assert!(rig.is_locked("ann"));
    assert_eq!(
        rig.values("(userPassword=kept)", "mail"),
        ["ann@example.org"]
    );
    assert_eq!(
        rig.values("(uid=bob)", "dn"),
        ["cn=bo,ou=people,dc=example,dc=org"]
    );

    // The next holder of the name must not get the leaver's entry, with its password.
    rig.configure("on_id_mismatch = 'adopt'")
        .passwd(&[BO, "ann:x:20009:20009::/home/ann:/bin/sh\n"]);
    rig.sync()
        .complains("user \"ann\": the name is held by uid=ann,ou=people");
    assert_eq!(
        rig.values("(&(uid=ann)(shadowExpire=1))", "uidNumber"),
        ["20001"]
    );
    assert_eq!(rig.members("climate"), ["bo"]);
}

#[test]
fn a_released_uid_does_not_bring_the_old_entry_along() {
    let rig = Rig::holding([person("ann", 20001)]);
    rig.sync();
    rig.passwd(&[BO]).sync();
    rig.site
        .builder(&["ids", "release", "20001"])
        .run()
        .succeeds();
    rig.passwd(&[&ANN.replace("ann", "dee"), BO])
        .sync()
        .complains("the uidNumber 20001 is held by uid=ann");
    assert!(rig.is_locked("ann"));
}

#[test]
fn what_is_not_sups_stays_as_it_is() {
    let staff = Entry::group("staff-old", 40000).with_all("memberUid", ["ann", "eve"]);
    let eve = person("eve", 25000).with("employeeNumber", "1234");
    let others = person("fay", 25001).with("employeeNumber", "other:person=uid 25001");
    let rig = Rig::holding([
        eve,
        others,
        staff,
        project("by-hand", 40001).with("memberUid", "ann"),
    ]);
    let foreign = "(|(uid=eve)(uid=fay)(cn=staff-old)(cn=by-hand))";
    let before = rig.dump(foreign);
    rig.sync().has_no_complaint();
    rig.passwd(&[BO])
        .sync()
        .complains("\"ann\" is given up, but is still in cn=by-hand")
        .complains("cn=staff-old");
    assert_eq!(rig.dump(foreign), before);
}

#[test]
fn a_mismatch_is_reported_fatal_or_adopted() {
    let rig = Rig::holding([
        person("ann", 27000),
        project("climate", 30001).with("memberUid", "ann"),
    ]);
    let before = rig.dump("(objectClass=*)");
    (rig.configure("on_id_mismatch = 'fail'")
        .site
        .sync()
        .exits(4))
    .complains("has uid 27000 and gid 27000 where SUP has uid 20001 and gid 20001");
    assert_eq!(rig.dump("(objectClass=*)"), before);

    let before = rig.dump("(cn=ann)");
    rig.configure("")
        .sync()
        .complains("on_id_mismatch = \"adopt\"");
    assert_eq!(rig.dump("(cn=ann)"), before);
    assert_eq!(rig.members("climate"), ["ann", "bo"]);

    rig.configure("on_id_mismatch = 'adopt'")
        .sync()
        .has_no_complaint();
    assert_eq!(
        rig.values("(&(uid=ann)(gidNumber=20001))", "uidNumber"),
        ["20001"]
    );
}

#[test]
fn a_renumbered_person_keeps_the_entry_and_can_still_be_parked() {
    let rig = Rig::new();
    rig.sync();
    let (entry, moved) = (
        rig.values("(uid=ann)", "entryUUID"),
        ANN.replace("20001", "20011"),
    );
    rig.configure("[accounts]\non_id_mismatch = 'adopt'")
        .passwd(&[&moved, BO]);
    rig.site.map("shadow", "ann:*::::::5:\n");
    rig.sync()
        .complains("has uid 20001 and gid 20001 where SUP has uid 20011");
    assert!(rig.is_locked("ann"));
    rig.configure("on_id_mismatch = 'adopt'\non_gid_mismatch = 'adopt'")
        .sync()
        .has_no_complaint();
    assert_eq!(rig.values("(uidNumber=20011)", "entryUUID"), entry);
    assert_eq!(
        rig.values("(&(objectClass=posixGroup)(cn=ann))", "gidNumber"),
        ["20011"]
    );
}

#[test]
fn an_id_that_another_entry_holds_is_refused_whatever_the_settings() {
    let holders = [
        person("eve", 20001).at("uid=eve,ou=groups"),
        person("fay", 20002),
        person("bo", 27000),
    ];
    let rig = Rig::holding(holders.into_iter().chain([Entry::group("other", 30001)]));
    let before = rig.dump("(objectClass=*)");
    (rig.configure("on_id_mismatch = 'adopt'\non_gid_mismatch = 'adopt'\nallow_gids = [30001]")
        .sync())
    .complains("user \"bo\" (likewise ann): the uidNumber 20002 is held by uid=fay")
    .complains("group \"climate\": the gidNumber 30001 is held by cn=other");
    assert_eq!(rig.dump("(objectClass=*)"), before);
}

#[test]
fn a_primary_gid_never_joins_strangers_unless_it_is_allowed() {
    let rig = Rig::holding([
        Entry::group("tree-admins", 20001),
        person("eve", 25000).with("gidNumber", "30001"),
    ]);
    (rig.sync())
        .complains("user \"ann\": the gid 20001 is also that of cn=tree-admins")
        .complains("group \"climate\": the gid 30001 is also that of uid=eve");
    assert_eq!(rig.dump("(|(uid=ann)(cn=climate))"), [""; 0]);
    rig.configure("allow_gids = [20001, 30001]").sync();
    assert_eq!(rig.members("climate"), ["ann", "bo"]);
}

#[test]
fn a_name_in_another_part_of_the_tree_is_refused() {
    let rig = Rig::holding([
        person("Ann", 20001).at("uid=Ann,ou=groups"),
        Entry::group("climate", 30001),
    ]);
    (rig.sync())
        .complains("user \"ann\": the name is held by uid=Ann,ou=groups")
        .complains("group \"climate\": the name is held by cn=climate,ou=groups");
    assert_eq!(
        rig.values("(|(description=sup:*)(employeeNumber=*))", "cn"),
        ["Bo Example", "bo"]
    );
}

#[test]
fn a_key_never_replaces_somebody_elses_value() {
    let rig = Rig::holding([person("ann", 20001)
        .with("employeeNumber", "4711")
        .with("description", "by hand")]);
    rig.passwd(&[ANN]).sync().complains("key_attribute");
    rig.configure("key_attribute = 'description'")
        .sync()
        .has_no_complaint_but_of_members();
    assert_eq!(
        rig.values("(employeeNumber=4711)", "description"),
        ["by hand", "sup:person=uid 20001"]
    );
}

#[test]
fn two_entries_with_one_key_are_reported_and_both_parked_for_a_leaver() {
    let twins = ["ann", "ann2"]
        .map(|name| person(name, 20001).with("employeeNumber", "sup:person=uid 20001"));
    let rig = Rig::holding(twins);
    let before = rig.dump("(uidNumber=20001)");
    rig.configure("[accounts]\non_departure = 'disable'")
        .sync()
        .complains("carry the same key");
    assert_eq!(rig.dump("(uidNumber=20001)"), before);
    rig.passwd(&[BO]).sync();
    assert!(rig.is_locked("ann") && rig.is_locked("ann2"));
}

#[test]
fn privileged_and_local_names_never_reach_the_tree() {
    let rig = Rig::new();
    rig.passwd(&[
        CY,
        "root:x:20005:20005::/:/bin/sh\n",
        "daemon:x:20006:20006::/:/bin/sh\n",
    ]);
    rig.group("sudo:x:30005:cy\nwheel:x:30006:cy\n");
    rig.configure("[accounts]\nshare_local = ['daemon', 'sudo']")
        .sync();
    assert_eq!(rig.values("(gidNumber=*)", "cn"), ["cy", "cy"]);
}

#[test]
fn an_entry_of_another_kind_at_the_dn_is_refused_in_the_dry_run_too() {
    let contact = Entry::new("uid=ann,ou=people", &["account"]).with("uid", "ann");
    let list = Entry::new("cn=climate,ou=projects", &["organizationalRole"]).with("cn", "climate");
    let rig = Rig::holding([contact, list]);
    (rig.sync())
        .complains("user \"ann\": the name is held by uid=ann,ou=people")
        .complains("group \"climate\": the name is held by cn=climate,ou=projects");
    (rig.passwd(&[&BO.replace("bo", "ann")]).sync()).complains("the name is held by uid=ann");
}

#[test]
fn a_name_that_is_given_up_is_reported_in_a_group_without_a_gid() {
    let rig = Rig::holding([cluster(&["uid=ann,ou=people,dc=example,dc=org"])]);
    rig.sync();
    (rig.passwd(&[BO]).sync()).complains("\"ann\" is given up, but is still in cn=alpha");
}

#[test]
fn an_account_that_is_its_own_group_keeps_the_groups_name() {
    let classes = ["inetOrgPerson", "posixAccount", "posixGroup"];
    let ann = person("ann", 20001).with_all("objectClass", classes);
    let rig = Rig::on(Slapd::setup().rfc2307bis(), [ann]);
    rig.configure("member_attribute = 'member'").sync();
    assert_eq!(rig.values("(gecos=Ann Example)", "cn"), ["ann"]);
}
