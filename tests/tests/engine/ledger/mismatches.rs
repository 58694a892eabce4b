//! `on_id_mismatch`.

use sup_tests::{Run, Site};

use super::{ids, published, sync};

/// ann and her own group are renumbered, and so is lab, which is bo's primary group.
fn renumbered(policy: &str) -> Site {
    let site = Site::new();
    site.configure(&format!("accounts.on_id_mismatch = '{policy}'"));
    site.map("passwd", "ann:x:700001:700001:::\nbo:x:700002:800000:::\n");
    site.map("group", "lab:x:800000:ann\n").sync().succeeds();
    site.map("passwd", "ann:x:700011:700011:::\nbo:x:700002:800010:::\n");
    site.map("group", "lab:x:800010:ann\n");
    site
}

#[test]
fn report_keeps_the_old_numbers_and_warns_in_each_run() {
    let site = renumbered("report");
    for _ in 0..2 {
        (site.sync().succeeds().says("No change"))
            .complains("its uid is 700011 in the source, but 700001 in the ledger")
            .complains("its gid is 800010 in the source, but 800000 in the ledger");
    }
}

#[test]
fn adopt_takes_the_new_numbers_prints_the_commands_and_reserves_the_old() {
    let site = renumbered("adopt");
    let chown = "find / -xdev -uid 700001 -exec chown -h 700011 {} +";
    (site
        .sync()
        .succeeds()
        .says("~ user ann (uid 700011): uid 700001 -> 700011"))
    .complains(chown)
    .complains("find / -xdev -gid 800000 -exec chown -h :800010 {} +");
    site.getent(&["passwd", "bo"]).says(":700002:800010:");
    site.sync().succeeds().has_no_complaint();
    site.builder(&["explain", "ann"]).run().says(chown);
    ids(&site, &["list", "700001"]).says("former");

    sync(&site, "ann:700011 cy:700001")
        .succeeds()
        .complains("reserved for \"ann\"");
    sync(&site, "ann:700001").succeeds();
    assert_eq!(published(&site), "ann:700001");
}

#[test]
fn fail_stops_the_run() {
    let site = renumbered("fail");
    site.failing_sync()
        .complains("on_id_mismatch")
        .complains("800010");
    site.map("group", "lab:x:800000:ann\n")
        .failing_sync()
        .complains("700011");
}

#[test]
fn an_id_that_somebody_else_holds_is_refused_under_all_three() {
    for policy in ["report", "adopt", "fail"] {
        for (change, expected) in [
            ("ann:700002 bo:700002", "ann:700001! bo:700002"),
            ("ann:700002", "ann:700001!"),
            ("ann:700002 bo:700001", "ann:700001! bo:700002!"),
        ] {
            let site = super::site(
                &format!("accounts.on_id_mismatch = '{policy}'"),
                "ann:700001 bo:700002",
            );
            site.map("group", "a:x:800001:\nb:x:800002:\n")
                .sync()
                .succeeds();
            sync(site.map("group", "a:x:800002:\nb:x:800002:\n"), change)
                .succeeds()
                .complains("is refused");
            assert_eq!(published(&site), expected, "{policy}: {change}");
            site.getent(&["group"]).prints("b:x:800002:\n");
        }
    }
}

#[test]
fn a_change_of_primary_group_is_no_mismatch() {
    let site = renumbered("fail");
    site.map("group", "lab:x:800000:\nother:x:800005:\n");
    site.map("passwd", "ann:x:700001:800005:::\n")
        .sync()
        .succeeds()
        .has_no_complaint();
    site.getent(&["passwd", "ann"]).says(":800005:");
}

#[test]
fn a_number_that_min_id_has_overtaken_gives_way_to_the_new_one() {
    let site = super::site("", "ann:700001 bo:750000");
    site.configure("accounts.min_id = 710000").sync().succeeds();
    assert_eq!(published(&site), "ann:700001! bo:750000");
    sync(&site, "ann:710001 bo:750000")
        .succeeds()
        .has_no_complaint();
    assert_eq!(published(&site), "ann:710001 bo:750000");
}
