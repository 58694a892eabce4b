//! `ids`, and a ledger that is lost or damaged.

use std::fs;

use sup_tests::{Outcome, Run, Site};

use super::{POOL, ids, people, published, site, sync};

const LEDGER: &str = "var/state/ledger.db";

fn import(site: &Site, text: impl AsRef<[u8]>) -> Outcome {
    ids(
        site.write("import", text),
        &["import", site.path("import").to_str().unwrap()],
    )
}

#[test]
fn list_shows_each_holder_and_release_spares_one_who_is_present() {
    let site = Site::new();
    site.map("group", "lab:x:700002:\n");
    site.map("passwd", "ann:x:700001::::\nbo:x:700002:700002:::\n")
        .sync()
        .succeeds();
    sync(&site, "ann:700001").succeeds();
    let listing = ids(&site, &["list"]).succeeds().stdout;
    let rows = Vec::from_iter(
        listing
            .lines()
            .map(|line| Vec::from_iter(line.split_whitespace().take(4)).join(" ")),
    );
    assert_eq!(
        rows[1..],
        [
            "user 700001 ann present",
            "user 700002 bo left",
            "group 700002 lab present"
        ]
    );

    ids(&site, &["release", "700001"])
        .exits(1)
        .complains("still in the source");
    ids(&site, &["release", "700002", "nobody-here"])
        .exits(1)
        .complains("nobody in the ledger");
    ids(&site, &["list"]).prints(&listing);
    ids(&site, &["release", "700002"])
        .succeeds()
        .says("uid 700002 of bo")
        .never_shows("lab");
    ids(&site, &["release", "--force", "ann"]).succeeds();
    sync(&site, "ann:700005").succeeds().has_no_complaint();
    assert_eq!(published(&site), "ann:700005");
}

#[test]
fn a_lost_ledger_gives_out_nothing_until_an_import_has_restored_it() {
    let site = site(POOL, "ann: leaver:");
    sync(&site, "ann:").succeeds();
    let backup = ids(&site, &["export"]).succeeds().stdout;
    sync(&site, "ann: later:").succeeds();
    fs::remove_file(site.path(LEDGER)).unwrap();

    ids(&site, &["export"]).exits(1).prints("");
    site.map("passwd", people("aaron: ann: later:"))
        .failing_sync()
        .complains("ids import");
    import(&site, backup)
        .succeeds()
        .says("2 new users")
        .says("Added 1 more from the live cache");
    site.sync().succeeds().has_no_complaint();
    assert_eq!(published(&site), "aaron:900003 ann:900000 later:900002");
}

#[test]
fn a_ledger_that_was_started_anew_goes_on_waiting_for_the_import() {
    let site = site(POOL, "ann:700001");
    fs::remove_file(site.path(LEDGER)).unwrap();
    site.sync().succeeds().complains("the ledger was missing");
    sync(&site, "ann:700001 bo:")
        .exits(1)
        .complains("ids import");
    import(&site, site.builder(&["show", "passwd"]).run().stdout).succeeds();
    site.sync().succeeds();
}

#[test]
fn an_old_copy_of_the_ledger_does_not_give_a_published_id_to_another() {
    let site = site(POOL, "ann:");
    let old = fs::read(site.path(LEDGER)).unwrap();
    sync(&site, "ann: later:").succeeds();
    fs::write(site.path(LEDGER), old).unwrap();
    sync(&site, "ann: bo:").succeeds();
    assert_eq!(published(&site), "ann:900000 bo:900002");
}

#[test]
fn an_export_restores_the_whole_ledger() {
    let site = site(
        &format!("{POOL}accounts.on_id_mismatch = 'adopt'"),
        "ann:700001 bo: cy:",
    );
    sync(site.map("group", "lab:x::\n"), "ann:700002 bo:").succeeds();
    let backup = ids(&site, &["export"]).succeeds().stdout;
    let other = Site::new();
    for _ in 0..2 {
        import(&other, &backup).succeeds();
        ids(&other, &["export"]).prints(&backup);
    }
}

#[test]
fn passwd_and_group_files_give_a_site_its_old_numbers() {
    let site = Site::new();
    let passwd = "\u{feff}root:x:0:0::/root:/bin/sh\r\nann:x:700001:1:A:/h:/s\r\nbo:x:700002:1:::\r\ngone:x:900000:1:::";
    import(&site, passwd).succeeds().says("3 new users");
    import(&site, "lab:x:800000:ann\n")
        .succeeds()
        .says("1 new group");
    site.configure(POOL).map("group", "lab:x::ann\n");
    sync(&site, "ann: bo:700009 cy: thief:900000")
        .succeeds()
        .complains("700002 in the ledger")
        .complains("\"gone\"");
    assert_eq!(published(&site), "ann:700001 bo:700002 cy:900001");
    site.getent(&["group"]).prints("lab:x:800000:ann\n");
}

#[test]
fn an_import_with_a_conflict_or_a_bad_line_imports_nothing() {
    let site = site("", "ann:700001");
    let before = ids(&site, &["export"]).stdout;
    for (text, complaint) in [
        (
            people("bo:700002 cy:700001"),
            "\"ann\" has uid 700001 already",
        ),
        (people("bo:700002 ann:700003"), "ids release 700001"),
        (
            people("bo:700002 cy:700002"),
            "\"bo\" has uid 700002 already",
        ),
        (people("bo:700002 cy:"), "line 2"),
        (people("-bo:700002"), "not a valid name"),
        (String::new(), "no user or group"),
        (
            before[..before.len() / 2].into(),
            "not the output of `ids export`",
        ),
        (
            before.replace("\"sup_ledger\": 1", "\"sup_ledger\": 3"),
            "later release",
        ),
    ] {
        import(&site, text)
            .exits(1)
            .complains(complaint)
            .complains("Nothing was imported");
        ids(&site, &["export"]).prints(&before);
    }
}

#[test]
fn a_damaged_ledger_is_an_error_with_a_remedy_and_the_cache_is_still_served() {
    let site = site(POOL, "ann: annabelle:");
    let whole = fs::read(site.path(LEDGER)).unwrap();
    let mut flipped = whole.clone();
    flipped[whole
        .windows(9)
        .position(|bytes| bytes == b"annabelle")
        .unwrap()] ^= 2;
    for damaged in [&[], &whole[..5000], &flipped, &[7; 4096][..]] {
        fs::write(site.path(LEDGER), damaged).unwrap();
        site.failing_sync()
            .complains("is damaged")
            .complains("ids import");
        site.builder(&["status"])
            .run()
            .exits(1)
            .complains("is damaged");
        assert_eq!(published(&site), "ann:900000 annabelle:900001");
    }
    fs::rename(site.path(LEDGER), site.path("aside")).unwrap();
    import(&site, site.builder(&["show", "passwd"]).run().stdout).succeeds();
    site.sync().succeeds().says("No change");
}

#[test]
fn a_rollback_keeps_ids_reserved_and_will_not_take_back_one_that_was_handed_on() {
    let site = site(POOL, "ann:");
    sync(&site, "ann: bo:").succeeds();
    site.builder(&["rollback"]).run().succeeds();
    site.map("passwd", people("ann: cy:"))
        .builder(&["sync", "--force"])
        .run()
        .succeeds();
    assert_eq!(published(&site), "ann:900000 cy:900002");

    ids(&site, &["release", "--force", "cy"]).succeeds();
    sync(&site, "ann: di:900002")
        .succeeds()
        .says("- user cy")
        .says("+ user di");
    site.builder(&["rollback"])
        .run()
        .exits(1)
        .complains("has since been released");
}

#[test]
fn one_who_left_while_the_ledger_was_lost_is_a_leaver_once_it_is_restored() {
    let site = site(POOL, "ann: bo:");
    fs::remove_file(site.path(LEDGER)).unwrap();
    import(&site, site.builder(&["show", "passwd"]).run().stdout).succeeds();
    sync(&site, "ann:").succeeds();
    ids(&site, &["list", "bo"]).says("left");
}

#[test]
fn one_who_was_taken_for_a_newcomer_can_get_the_old_uid_back() {
    let site = site(POOL, "ann:700001 bo:700002");
    sync(&site, "ann:700001").succeeds();
    sync(&site, "ann:700001 bo:700009")
        .succeeds()
        .complains("ids import --help");
    ids(&site, &["release", "--force", "700009"]).succeeds();
    let line = site.write("line", people("bo:700002")).path("line");
    ids(&site, &["import", "--rematch", line.to_str().unwrap()]).succeeds();
    sync(&site, "ann:700001 bo:").succeeds().has_no_complaint();
    assert_eq!(published(&site), "ann:700001 bo:700002");
}
