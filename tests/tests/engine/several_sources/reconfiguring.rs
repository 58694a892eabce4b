//! Sources are named, renamed, reordered and removed.

use std::fs;

use sup_tests::{Run, Site};

use super::{ANN, BOB, GIL, Two, both, numbered, source};

#[test]
fn moving_to_a_named_source_and_back_changes_nobody_and_protects_earlier_leavers() {
    for (campus, guests) in [(1, 2), (2, 1)] {
        let site = Two::new("[accounts]\nid_pool = '200000-200999'\non_departure = 'disable'");
        let alone = "[source]\ntype = 'files'\ndir = 'campus'\n";
        let staying = [ANN, "pat:x:::::\n"].concat();
        site.write("sup.toml", alone)
            .write("campus/passwd", staying.clone() + BOB);
        site.sync().succeeds();
        site.write("campus/passwd", &staying).sync().succeeds();
        let named = source("campus", "campus", campus);
        for settings in [&named, alone, &source("renamed", "campus", 7), alone] {
            site.write("sup.toml", settings)
                .sync()
                .succeeds()
                .says("No change");
        }
        site.write("sup.toml", named + &source("guests", "guests", guests));
        site.guests("thief:x:5002:5002:::\n").sync().succeeds();
        assert_eq!(site.users(), "ann=5001 bob=5002 gil=7001 pat=200000");
    }
}

#[test]
fn the_ledger_of_a_source_goes_to_whichever_has_its_people_and_waits_for_one_that_is_down() {
    let site = Two::new("");
    site.write("sup.toml", "[source]\ntype = 'files'\ndir = 'campus'\n")
        .sync()
        .succeeds();
    site.write("sup.toml", both())
        .write("guests/passwd", [ANN, BOB].concat());
    site.take_down("campus")
        .sync()
        .exits(1)
        .complains("the source campus has failed");
    site.guests(BOB)
        .write("campus/passwd", ANN)
        .sync()
        .succeeds();
    assert_eq!(site.users(), "ann=5001 gil=7001");

    let site = Two::new("");
    site.write("sup.toml", "[source]\ntype = 'files'\ndir = 'guests'\n")
        .sync()
        .succeeds();
    site.write("sup.toml", both())
        .sync()
        .succeeds()
        .has_no_complaint();
    assert_eq!(site.users(), "ann=5001 bob=5002 gil=7001");
}

#[test]
fn a_removed_source_passes_the_guard_and_keeps_its_names_and_ids_until_they_are_released() {
    let site = Two::new("");
    site.write("campus/passwd", numbered("c", 10_000..10_011) + ANN);
    site.write("guests/passwd", numbered("g", 7000..7100))
        .sync()
        .succeeds();
    site.write("sup.toml", source("guests", "guests", 1));
    site.write("guests/passwd", numbered("g", 7000..7100) + ANN);
    site.sync().exits(3).complains("in the source campus");
    site.run("sync --force").succeeds();
    assert!(!site.has("ann") && !site.path("var/state/sources/campus").exists());
    site.run("ids release ann").succeeds();
    site.sync().succeeds();
    assert_eq!(site.id_of("passwd", "ann"), 5001);
}

#[test]
fn a_new_order_moves_a_name_but_not_its_uid() {
    let site = Two::new("");
    site.guests("ann:x:7002:7002:::\n").sync().succeeds();
    site.configure("[sources.guests]\npriority = 0")
        .sync()
        .succeeds();
    assert_eq!(site.users(), "ann=7002 bob=5002 gil=7001");
    site.configure("").sync().succeeds();
    assert_eq!(site.users(), "ann=5001 bob=5002 gil=7001");
}

#[test]
fn imported_ids_go_to_the_source_that_has_the_name() {
    let site = Two::new("[accounts]\nid_pool = '200000-200999'");
    site.guests("pat:x:::::\nquin:x:::::\n").sync().succeeds();
    site.guests("quin:x:::::\n").sync().succeeds();
    site.write("ids", site.run("show passwd").stdout);
    fs::remove_file(site.path("var/state/ledger.db")).unwrap();
    site.builder(&["ids", "import"])
        .arg(site.path("ids"))
        .run()
        .succeeds();
    site.sync().succeeds().says("No change");
    site.guests(&["quin:x:::::\n", BOB].concat())
        .write("campus/passwd", ANN);
    site.sync().succeeds();
    assert_eq!(site.users(), "ann=5001 gil=7001 quin=200001");
}

#[test]
fn what_config_prints_loads_again_and_mistakes_are_named() {
    let own =
        "[sources.guests]\nmay_join = ['hpc']\n[sources.guests.accounts.groups.a]\nname = 'b'";
    let site = Two::new(own);
    let shown = site
        .run("config")
        .succeeds()
        .says("[sources.guests.accounts.groups.a]");
    site.configure("")
        .write("sup.toml", shown.stdout)
        .sync()
        .succeeds();

    let many = String::from_iter((3..18).map(|it| source(&format!("s{it}"), "x", it)));
    let pushed =
        |it| format!("[sources.p{it}]\ntype = 'scim-push'\ntoken_env = 'T'\npriority = {it}\n");
    for (settings, complaint) in [
        ("[source]\ntype = 'files'", "cannot stand beside [sources]"),
        (
            "[sources.guests]\npriority = 1",
            "is that of [sources.campus] too",
        ),
        (
            "[sources.x]\ntype = 'files'\ndir = 'x'",
            "sources.x.priority",
        ),
        (
            "[sources.x]\ntype = 'snapshot'\npriority = 3",
            "beside other sources",
        ),
        (
            "[sources.'../x']\npriority = 3",
            "must be named with letters",
        ),
        ("[sources.guests]\nname_prefix = '-'", "starts with '-'"),
        ("[sources.guests]\nname_suffix = ':'", "holds ':'"),
        ("[sources.guests]\nmay_jion = []", "sources.guests.may_join"),
        (
            "[sources.guests.accounts]\nledger = false",
            "sources.guests.accounts.ledger",
        ),
        (
            "[accounts]\nledger = false",
            "must be true with several sources",
        ),
        (&many, "from 1 to 16"),
        (&(pushed(3) + &pushed(4)), "receives for only one"),
    ] {
        site.write("sup.toml", both()).configure(settings);
        site.sync().exits(2).complains(complaint);
    }
}

#[test]
fn the_sample_of_last_good_records_still_stands_in() {
    let site = Two(Site::new().with_released_state("../sources-1"));
    site.write("sup.toml", both()).write("guests/passwd", GIL);
    site.sync()
        .exits(1)
        .complains("the source campus has failed");
    assert_eq!(site.users(), "ann=5001 bob=5002 gil=7001");
    assert_eq!(site.members_of("hpc"), "ann");
}
