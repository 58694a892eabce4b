//! Renames, leavers, returns, and records that turn bad.

use sup_tests::{Run, Site, ssh_key};

use super::{ids, people, published, site, sync};

#[test]
fn a_uid_that_changes_its_name_within_one_run_is_a_rename() {
    let site = site("", "ann:700001 bo:700002");
    site.map("group", "lab:x:800000:ann,bo\n").sync().succeeds();
    site.map("group", "team:x:800000:zoe,bo\n");
    (sync(&site, "zoe:700001 bo:700002").succeeds().has_no_complaint())
        .says("~ user zoe (uid 700001): renamed from ann (files are not moved), home \"/home/ann\" -> \"/home/zoe\"\n")
        .says("~ group team (gid 800000): renamed from lab\n")
        .says("users:  0 added, 1 changed, 0 removed");
    site.builder(&["log", "ann"]).run().says("renamed from ann");
}

#[test]
fn a_record_that_takes_the_uid_of_one_who_is_still_there_is_no_rename() {
    let site = site(super::POOL, "ann: bo:700002");
    let run = sync(&site, "ann: bo:700009 cy:900000 di:700002").succeeds();
    run.complains("reserved for \"ann\"")
        .complains("reserved for \"bo\"");
    assert_eq!(published(&site), "ann:900000 bo:700002");
}

#[test]
fn a_rival_for_a_uid_does_not_inherit_it_when_its_holder_leaves() {
    let site = site("", "ann:700001 bo:700002");
    sync(&site, "ann:700001 bo:700002 cy:700002").succeeds();
    (sync(&site, "ann:700001 cy:700002").succeeds()).complains("reserved for \"bo\"");
    assert_eq!(published(&site), "ann:700001");

    sync(&site, "ann:700001 di:700001").succeeds();
    sync(&site, "ann:700001").succeeds();
    sync(&site, "zoe:700001")
        .succeeds()
        .says("renamed from ann");
}

#[test]
fn a_copy_of_the_holder_does_not_end_a_contest_for_their_uid() {
    let site = site("", "ann:700001 bo:700002");
    sync(&site, "ann:700001 bo:700002 cy:700002").succeeds();
    let line =
        |name: &str, uid: u32, home: &str| format!("{name}:x:{uid}:{uid}::/{home}:/bin/sh\n");
    let lines = [
        line("ann", 700001, "a"),
        line("bo", 700002, "b"),
        line("bo", 700002, "copy"),
        line("cy", 700002, "c"),
    ];
    site.map("passwd", lines.concat()).sync().succeeds();
    (sync(&site, "ann:700001 cy:700002").succeeds()).complains("reserved for \"bo\"");
}

#[test]
fn a_mass_rename_is_no_loss() {
    let site = Site::new();
    let everyone = |prefix: &str| {
        Vec::from_iter((0..40).map(|n| format!("{prefix}{n}:{}", 710_000 + n))).join(" ")
    };
    sync(&site, &everyone("old")).succeeds();
    sync(&site, &everyone("new")).succeeds().says("40 changed");
}

#[test]
fn a_leavers_id_is_refused_to_another_until_it_is_released() {
    let site = site("", "ann:700001 old:702001");
    site.map("group", "gone:x:800000:\n").sync().succeeds();
    sync(site.map("group", ""), "ann:700001").succeeds();
    (sync(
        site.map("group", "fresh:x:800000:\n"),
        "ann:700001 new:702001",
    )
    .succeeds())
    .complains("its uid 702001 is reserved for \"old\" until `sup-builder ids release 702001`")
    .complains("its gid 800000 is reserved for \"gone\"");
    assert_eq!(published(&site), "ann:700001");

    ids(&site, &["release", "702001", "gone"])
        .succeeds()
        .says("Released uid 702001 of old.");
    site.sync().succeeds().has_no_complaint();
    assert_eq!(published(&site), "ann:700001 new:702001");
    site.getent(&["group", "800000"]).says("fresh:");
}

#[test]
fn a_leavers_name_is_free_and_the_leaver_can_return() {
    let site = site("", "ann:700001 bo:700002");
    sync(&site, "ann:700001").succeeds();
    sync(&site, "ann:700001 bo:700009")
        .succeeds()
        .complains("its name was that of uid 700002");
    site.sync().succeeds().has_no_complaint();
    assert_eq!(published(&site), "ann:700001 bo:700009");
    sync(&site, "ann:700001").succeeds();
    sync(&site, "ann:700001 bo:700002")
        .succeeds()
        .has_no_complaint();
    assert_eq!(published(&site), "ann:700001 bo:700002");
}

#[test]
fn a_disabled_leaver_is_parked_keeps_the_name_and_gets_the_same_account_back() {
    let site = Site::new();
    site.configure("accounts.on_departure = 'disable'\naccess.login = ['lab']");
    site.map("group", "lab:x:800000:ann,bo\n")
        .map("sshkey", format!("bo:{}", ssh_key(1)));
    let both = "ann:x:700001:800000:::\nbo:x:700002:800001:Bo B:/data/bo:/bin/sh\n";
    site.map("passwd", both).sync().succeeds();
    let account = std::fs::read(site.cache()).unwrap();

    sync(&site, "ann:700001")
        .succeeds()
        .says("access login -> parked");
    site.getent(&["passwd", "700002"])
        .prints("bo:x:700002:800001:Bo B:/data/bo:/usr/sbin/nologin\n");
    site.getent(&["shadow", "bo"]).prints("bo:*::::::1:\n");
    site.getent(&["group", "lab"]).prints("lab:x:800000:ann\n");
    site.builder(&["keys", "bo"]).run().prints("");

    sync(&site, "ann:700001 Bo:700009")
        .succeeds()
        .complains("that name is kept for somebody else");
    assert_eq!(published(&site), "ann:700001 bo:700002!");
    site.map("passwd", both).sync().succeeds();
    assert_eq!(std::fs::read(site.cache()).unwrap(), account);
}

#[test]
fn a_change_of_policy_removes_disabled_leavers_and_does_not_bring_removed_ones_back() {
    let site = site("accounts.on_departure = 'disable'", "ann:700001 bo:700002");
    sync(&site, "ann:700001").succeeds();
    site.configure("").sync().succeeds();
    assert_eq!(published(&site), "ann:700001");
    site.configure("accounts.on_departure = 'disable'")
        .sync()
        .succeeds();
    assert_eq!(published(&site), "ann:700001");
}

#[test]
fn a_known_user_whose_record_turns_bad_is_parked_and_has_not_left() {
    for bad in [
        "bo:x:5:700002:::\n",
        "bo:x:700002:0:::\n",
        "b o:x:700002::::\n",
        "bo:x:700002\n",
        "bo:x:::::\n",
    ] {
        let site = Site::new();
        site.configure("access.login = ['lab']")
            .map("group", "lab:x:800000:ann,bo,b o\n");
        sync(&site, "ann:700001 bo:700002").succeeds();
        site.map("passwd", people("ann:700001") + bad)
            .sync()
            .succeeds()
            .says("1 refused");
        assert_eq!(published(&site), "ann:700001 bo:700002!", "{bad}");
        site.getent(&["group", "lab"]).prints("lab:x:800000:ann\n");
        ids(&site, &["list", "bo"]).says("present");
        site.map("group", "lab:x:800000:ann,bo\n");
        sync(&site, "ann:700001 bo:700002")
            .succeeds()
            .has_no_complaint();
        assert_eq!(published(&site), "ann:700001 bo:700002");
    }
}

#[test]
fn of_rivals_for_a_name_or_a_uid_the_known_one_stays() {
    let site = site("", "ann:700001 bo:700002");
    site.map("group", "admins:x:800000:ann\n").sync().succeeds();
    site.map(
        "group",
        "admins:x:800001:bo\nadmins:x:800000:ann\nAdmins:x::bo\n",
    );
    sync(&site, "ANN:700009 ann:700001 aaa:700002 bo:700002")
        .succeeds()
        .says("2 refused");
    assert_eq!(published(&site), "ann:700001 bo:700002");
    site.getent(&["group"]).prints("admins:x:800000:ann\n");
}

#[test]
fn two_records_that_fit_a_known_user_equally_park_them() {
    let site = site("", "ann:700001 bo:700002");
    let twice = "bo:x:700002::A::\nbo:x:700002::B::\n";
    site.map("passwd", people("ann:700001") + twice)
        .sync()
        .succeeds()
        .says("2 refused");
    assert_eq!(published(&site), "ann:700001 bo:700002!");
}

#[test]
fn a_dry_a_refused_and_an_unchanged_run_leave_the_ledger_alone() {
    let site = site(super::POOL, "ann:700001");
    let ledger = || std::fs::read(site.path("var/state/ledger.db")).unwrap();
    let before = ledger();
    site.sync().succeeds();
    site.map("passwd", people("bo: low:5"));
    site.builder(&["sync", "--dry-run"])
        .run()
        .succeeds()
        .says("+ user bo (uid 900000)");
    site.builder(&["sync", "--strict"]).run().exits(1);
    sync(&site, "").exits(3);
    assert!(ledger() == before);
}

#[test]
fn without_a_ledger_nobody_is_remembered() {
    let site = site("accounts.ledger = false", "ann:700001 old:700002");
    sync(&site, "ann:700001").succeeds();
    sync(&site, "ann:700001 new:700002")
        .succeeds()
        .has_no_complaint();
    assert!(!site.path("var/state/ledger.db").exists());
    site.configure(&format!("accounts.ledger = false\n{}", super::POOL));
    site.sync().exits(2).complains("needs the ledger");
}
