//! Renames, whole and interrupted.

use sup_tests::ldap::{Entry, Slapd};
use sup_tests::relay;

use super::{ANN, BO, CLUSTER, CY, Rig, cluster, project_dn};

const LISTS: &str =
    "membership = 'add_only'\naccess_groups = ['cn=vpn,ou=groups,dc=example,dc=org']";

/// In `by-hand`, only the tree knows that ann is a member.
fn rig_with_lists() -> Rig {
    let rig = Rig::holding([
        Entry::group("vpn", 40000).with("memberUid", "eve"),
        cluster(&["cn=other"]),
    ]);
    rig.site.write(
        "sup.d/lists.toml",
        format!("[target.ldap]\n{LISTS}\nclusters.alpha.dn = '{CLUSTER}'"),
    );
    rig.group("climate:x:30001:bo\nby-hand:x:30002:\n").sync();
    rig.edit("cn=by-hand,ou=projects", "add: memberUid\nmemberUid: ann");
    rig
}

#[test]
fn a_rename_keeps_the_entry_and_moves_all_that_names_it() {
    let rig = rig_with_lists();
    let entries = rig.values("(objectClass=*)", "entryUUID");
    rig.passwd(&[&ANN.replace("ann", "anne"), BO])
        .group("weather:x:30001:bo\nby-hand:x:30002:\n");
    rig.sync()
        .has_no_complaint()
        .says("rename uid=ann,ou=people,dc=example,dc=org to anne");
    assert_eq!(rig.values("(objectClass=*)", "entryUUID"), entries);
    assert_eq!(
        rig.values("(gidNumber=20001)", "dn"),
        [
            "cn=anne,ou=groups,dc=example,dc=org",
            "uid=anne,ou=people,dc=example,dc=org"
        ]
    );
    assert_eq!(rig.values("(uid=anne)", "homeDirectory"), ["/home/anne"]);
    assert_eq!(rig.members("by-hand"), ["anne"]);
    assert_eq!(rig.members("vpn"), ["anne", "bo", "eve"]);
    assert_eq!(
        rig.values("(cn=alpha)", "member"),
        [
            project_dn("by-hand"),
            "cn=other".into(),
            project_dn("weather")
        ]
    );
    assert_eq!(rig.dump("(description=sup:renamed*)"), [""; 0]);
}

#[test]
fn a_rename_cut_at_any_request_is_finished_before_a_newcomer_takes_the_name() {
    let outcome = |requests: usize| {
        let rig = rig_with_lists();
        let anne = ANN.replace("ann", "anne");
        rig.passwd(&[&anne, BO])
            .group("weather:x:30001:bo\nby-hand:x:30002:\n");
        let relay = relay::cutting_after_requests(rig.slapd.address(), requests);
        let cut = rig
            .configure(&format!("uri = 'ldap://{}'", relay.address()))
            .site
            .sync();
        let is_whole = cut.status.success();
        cut.exits(if is_whole { 0 } else { 4 });
        rig.configure("")
            .passwd(&[&anne, BO, &CY.replace("cy", "ann")])
            .sync()
            .has_no_complaint();
        (
            is_whole,
            rig.dump("(objectClass=*)"),
            rig.members("by-hand"),
        )
    };
    let (_, expected, by_hand) = outcome(1000);
    assert_eq!(by_hand, ["anne"]);
    const READS: usize = 7;
    for requests in READS.. {
        let (is_whole, tree, _) = outcome(requests);
        assert_eq!(tree, expected, "after {requests} requests");
        if is_whole {
            assert!(requests > READS + 12, "only {requests} requests were cut");
            break;
        }
    }
}

#[test]
fn people_with_stable_ids_may_swap_names() {
    let source = Slapd::holding([Entry::user("ann", 20001), Entry::user("bo", 20002)]);
    let rig = Rig::new();
    let rig = Rig {
        site: rig.site.pointed_at(&source.uri()),
        ..rig
    };
    source.modify(&Entry::group("staff-x", 30000).ldif());
    rig.configure("membership = 'add_only'").sync();
    assert_eq!(
        rig.values("(uid=ann)", "employeeNumber"),
        [format!(
            "sup:person={}",
            source
                .search("(uid=ann)", &["entryUUID"])
                .split("entryUUID: ")
                .nth(1)
                .unwrap()
                .trim()
        )]
    );
    rig.edit("cn=staff-x,ou=projects", "add: memberUid\nmemberUid: ann");

    // As on a new host, whose dry run has no ledger to go by.
    std::fs::remove_dir_all(rig.site.path("var")).unwrap();
    for (old, new) in [("ann", "aside"), ("bo", "ann"), ("aside", "bo")] {
        source.modify(&format!("dn: uid={old},ou=people,dc=example,dc=org\nchangetype: modrdn\nnewrdn: uid={new}\ndeleteoldrdn: 1\n"));
    }
    rig.sync().never_shows("[target.ldap]");
    assert_eq!(rig.values("(uid=bo)", "uidNumber"), ["20001"]);
    assert_eq!(rig.values("(uid=ann)", "uidNumber"), ["20002"]);
    assert_eq!(rig.members("staff-x"), ["bo"]);
}

#[test]
fn a_rename_of_case_alone_is_followed() {
    let rig = Rig::new();
    rig.sync();
    rig.passwd(&[&ANN.replacen("ann", "Ann", 1), BO])
        .sync()
        .has_no_complaint();
    assert_eq!(rig.values("(uidNumber=20001)", "uid"), ["Ann"]);
    assert_eq!(rig.members("climate"), ["Ann", "bo"]);
}

#[test]
fn a_rename_onto_a_strangers_name_waits_and_gives_the_stranger_nothing() {
    let rig = Rig::holding([super::person("eve", 25000)]);
    rig.sync();
    rig.passwd(&[&ANN.replace("ann", "eve"), BO])
        .group("climate:x:30001:eve\n");
    rig.sync()
        .complains("user \"eve\": the name is held by uid=eve");
    assert_eq!(rig.members("climate"), ["ann"]);
    assert_eq!(rig.values("(uid=ann)", "homeDirectory"), ["/home/ann"]);
    assert_eq!(
        rig.values("(gidNumber=20001)", "cn"),
        ["Ann Example", "ann"]
    );
}

#[test]
fn many_renames_and_leavers_share_the_writes_to_a_list() {
    let rig = Rig::new();
    let list = |prefix: &str, count: u32| {
        let names = Vec::from_iter((0..count).map(|n| format!("{prefix}{n}")));
        let lines = (names.iter().zip(21000..))
            .map(|(name, uid)| format!("{name}:x:{uid}:30001::/:/bin/sh\n"));
        rig.passwd(&[&String::from_iter(lines)])
            .group(&format!("climate:x:30001:{}\n", names.join(",")))
            .sync();
        assert_eq!(rig.members("climate"), names);
        rig.slapd.log().matches("MOD dn=\"cn=climate").count()
    };
    let before = list("old", 10);
    assert_eq!(list("new", 6) - before, 3);
}

#[test]
fn many_renames_are_followed_on_a_server_that_mends_references() {
    let setup = Slapd::setup().rfc2307bis().global("moduleload refint");
    let setup = setup.database("overlay refint\nrefint_attributes member");
    let rig = Rig::on(setup, []);
    rig.configure("member_attribute = 'member'").sync();
    rig.passwd(&[&ANN.replace("ann", "anne"), &BO.replace("bo", "bob")])
        .group("climate:x:30001:anne,bob\n");
    rig.site.sync().succeeds();
    assert_eq!(
        rig.values("(cn=climate)", "member"),
        ["anne", "bob"].map(|it| format!("uid={it},ou=people,dc=example,dc=org"))
    );
}
