//! Project groups, access groups and the entries of clusters.

use sup_tests::ODD_GROUP_NAMES;
use sup_tests::ldap::{Entry, Slapd};

use super::{ANN, BO, CLUSTER, CY, Rig, cluster, person, project, project_dn};

#[test]
fn members_follow_the_source_or_are_only_added() {
    for (membership, left) in [("sync", &["bo"][..]), ("add_only", &["ann", "bo", "eve"])] {
        let rig = Rig::holding([project("climate", 30001).with("memberUid", "eve")]);
        rig.configure(&format!("membership = '{membership}'"))
            .sync();
        rig.group("climate:x:30001:bo\n").sync();
        assert_eq!(rig.members("climate"), left);
    }
}

#[test]
fn a_name_stays_text_in_a_dn_and_through_a_rename() {
    let rig = Rig::holding([cluster(&["cn=other"])]);
    rig.configure(&format!("clusters.alpha.dn = '{CLUSTER}'"));
    for suffix in ["", r" \, 2"] {
        let lines = ODD_GROUP_NAMES.iter().zip(30001..);
        let lines = lines.map(|(name, gid)| format!("{name}{suffix}:x:{gid}:ann\n"));
        rig.group(&String::from_iter(lines))
            .sync()
            .has_no_complaint();
        for (name, gid) in ODD_GROUP_NAMES.iter().zip(30001..) {
            let bytes = name.bytes().chain(suffix.bytes());
            let value = String::from_iter(bytes.map(|it| format!(r"\{it:02x}")));
            let filter = format!("(&(cn={value})(memberUid=ann))");
            assert_eq!(rig.values(&filter, "gidNumber"), [gid.to_string()]);
        }
        assert_eq!(
            rig.values("(cn=alpha)", "member").len(),
            1 + ODD_GROUP_NAMES.len()
        );
    }
}

#[test]
fn a_group_that_is_gone_is_emptied_and_kept() {
    let rig = Rig::holding([cluster(&["cn=other"])]);
    rig.configure(&format!("clusters.alpha.dn = '{CLUSTER}'"))
        .sync();
    assert_eq!(
        rig.values("(cn=alpha)", "member"),
        [project_dn("climate"), "cn=other".into()]
    );
    rig.group("").sync();
    assert_eq!(
        rig.values("(&(cn=climate)(!(memberUid=*)))", "gidNumber"),
        ["30001"]
    );
    assert_eq!(rig.values("(cn=alpha)", "member"), ["cn=other"]);
}

#[test]
fn a_group_with_another_gid_keeps_it_until_told_otherwise() {
    let rig = Rig::holding([project("climate", 39000)]);
    rig.configure("on_gid_mismatch = 'fail'")
        .site
        .sync()
        .exits(4)
        .complains("nothing was written");
    rig.configure("")
        .sync()
        .complains("has gid 39000 where SUP has gid 30001");
    assert_eq!(rig.values("(memberUid=ann)", "gidNumber"), ["39000"]);
    rig.configure("on_gid_mismatch = 'adopt'")
        .sync()
        .has_no_complaint();
    assert_eq!(rig.values("(memberUid=ann)", "gidNumber"), ["30001"]);
}

#[test]
fn members_by_dn_survive_an_empty_group_and_a_server_that_mends_references() {
    let setup = Slapd::setup().rfc2307bis().global("moduleload refint");
    let rig = Rig::on(
        setup.database("overlay refint\nrefint_attributes member"),
        [],
    );
    let members = || rig.values("(cn=climate)", "member");
    let dn = |name| format!("uid={name},ou=people,dc=example,dc=org");
    rig.configure("member_attribute = 'member'")
        .sync()
        .has_no_complaint();
    assert_eq!(members(), [dn("ann"), dn("bo")]);
    rig.passwd(&[&ANN.replace("ann", "anne"), BO])
        .group("climate:x:30001:anne\n")
        .site
        .sync()
        .succeeds();
    assert_eq!(members(), [dn("anne")]);
    rig.group("climate:x:30001:\n").sync();
    assert_eq!(members(), [""]);
    rig.group("climate:x:30001:bo\n").sync();
    assert_eq!(members(), [dn("bo")]);
}

#[test]
fn patterns_choose_the_groups_and_those_of_each_cluster() {
    let rig = Rig::holding([cluster(&[
        &project_dn("p-gpu").to_uppercase(),
        &project_dn("by-hand"),
    ])]);
    rig.group("p-cpu:x:30001:ann\np-gpu:x:30002:ann\nchess:x:30003:ann\n");
    rig.configure(&format!(
        "project_groups = ['p-*']\nclusters.alpha = {{ dn = '{CLUSTER}', groups = ['*cpu'] }}"
    ))
    .sync();
    assert_eq!(rig.values("(memberUid=ann)", "cn"), ["p-cpu", "p-gpu"]);
    assert_eq!(
        rig.values("(cn=alpha)", "member"),
        [project_dn("by-hand"), project_dn("p-cpu")]
    );
}

#[test]
fn access_groups_list_the_active_accounts_beside_their_own_members() {
    let rig = Rig::holding([
        Entry::group("vpn", 40000).with("memberUid", "eve"),
        cluster(&["uid=eve"]),
    ]);
    let groups = format!("access_groups = ['cn=vpn,ou=groups,dc=example,dc=org', '{CLUSTER}']");
    rig.configure(&format!("{groups}\n[accounts]\non_departure = 'disable'"))
        .sync();
    assert_eq!(rig.members("vpn"), ["ann", "bo", "eve"]);
    rig.passwd(&[BO]).sync();
    assert_eq!(rig.members("vpn"), ["bo", "eve"]);
    assert_eq!(
        rig.values("(cn=alpha)", "member"),
        ["uid=bo,ou=people,dc=example,dc=org", "uid=eve"]
    );
}

#[test]
fn odd_names_and_bases_stay_text() {
    let unit = Entry::new(r"ou=R\2CD (new)", &["organizationalUnit"]).with("ou", "R,D (new)");
    let rig = Rig::on(Slapd::setup().rfc2307bis(), [unit]);
    let odd = "zoë@example.org:x:20004:20004:*)(uid=*, \\ + \"x\":/home/z:/bin/sh\npc$:x:20005:20005:,:/:/bin/sh\n";
    rig.passwd(&[odd])
        .group("two words:x:30001:zoë@example.org,pc$\n");
    rig.configure("member_attribute = 'member'\npeople_ou = 'ou=R\\,D (new)'")
        .sync()
        .has_no_complaint();
    assert_eq!(rig.values("(cn=two words)", "member").len(), 2);
    assert_eq!(
        rig.values("(uidNumber=20004)", "gecos"),
        ["*)(uid=*, \\ + \"x\""]
    );
    rig.passwd(&[&odd.replace("pc$", "pc2$")])
        .group("two words:x:30001:zoë@example.org,pc2$\n")
        .sync()
        .has_no_complaint();
    assert_eq!(
        rig.values("(uidNumber=20005)", "dn"),
        [r"uid=pc2$,ou=R\2CD (new),dc=example,dc=org"]
    );
}

#[test]
fn a_group_larger_than_one_request_is_filled_and_emptied() {
    let rig = Rig::new();
    let names = Vec::from_iter((0..5100).map(|n| format!("user{n}")));
    let lines = names
        .iter()
        .zip(100_000..)
        .map(|(name, uid)| format!("{name}:x:{uid}:30001::/:/bin/sh\n"));
    rig.site.map("passwd", String::from_iter(lines));
    rig.group(&format!("climate:x:30001:{}\n", names.join(",")))
        .site
        .sync()
        .succeeds();
    assert_eq!(rig.members("climate").len(), 5100);
    rig.group("climate:x:30001:\n")
        .configure("[guard]\nmax_removed_percent = 100")
        .site
        .sync()
        .succeeds();
    assert_eq!(rig.members("climate"), [""; 0]);
}

#[test]
fn a_name_that_memberuid_cannot_hold_keeps_nobody_else_out() {
    let rig = Rig::holding([person("zoë", 20004).with("homeDirectory", "/home/z")]);
    rig.passwd(&[ANN, "zoë:x:20004:20004::/home/z:/bin/sh\n"])
        .group("climate:x:30001:ann,zoë\n");
    rig.sync().complains("only ASCII in memberUid");
    assert_eq!(rig.members("climate"), ["ann"]);
}

#[test]
fn a_membership_also_ends_in_the_attribute_that_is_not_written() {
    let rig = Rig::on(Slapd::setup().rfc2307bis(), []);
    rig.passwd(&[ANN, BO, CY])
        .group("climate:x:30001:ann,bo,cy\n");
    rig.configure("group_object_classes = ['groupOfNames', 'posixGroup']")
        .sync();
    rig.edit("cn=climate,ou=projects", "add: memberUid\nmemberUid: eve");
    rig.passwd(&[ANN, BO]).group("climate:x:30001:bo\n");
    rig.configure("member_attribute = 'member'").sync();
    assert_eq!(rig.members("climate"), ["bo", "eve"]);
}

#[test]
fn a_group_of_the_source_is_no_access_group_or_cluster() {
    let (rig, climate) = (Rig::new(), project_dn("climate"));
    rig.group("climate:x:30001:bo\n").sync();
    let writes = rig.slapd.writes();
    for setting in [
        format!("access_groups = ['{climate}']"),
        format!("clusters.alpha.dn = '{climate}'"),
    ] {
        (rig.configure(&setting).site.sync().exits(4)).complains("has its members from the source");
        assert_eq!(rig.slapd.writes(), writes);
    }
}

#[test]
fn a_personal_group_stays_as_long_as_its_user() {
    let rig = Rig::new();
    rig.sync();
    rig.passwd(&[&ANN.replace("20001:Ann", "30001:Ann"), BO])
        .configure("on_id_mismatch = 'adopt'\n[accounts]\npersonal_groups = false\non_id_mismatch = 'adopt'")
        .sync();
    assert_eq!(rig.values("(uid=ann)", "gidNumber"), ["30001"]);
    assert_eq!(rig.values("(gidNumber=20001)", "cn"), ["ann"]);
}
