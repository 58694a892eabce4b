//! Subordinate ids, through all that can befall the ledger.

use std::fs;

use sup_tests::{Outcome, Publisher, Run, Site, artifacts};

use super::{ids, sync};

const POOL: &str = "[accounts]\nsubid_pool = '3000000000-3000000039'\nsubid_size = 10\n";
const LEDGER: &str = "var/state/ledger.db";

fn run(site: &Site, arguments: &[&str]) -> Outcome {
    site.builder(arguments).run()
}

/// Each owner with the slot of the pool, and a `?` if it is only reserved.
fn ranges(site: &Site) -> String {
    let listing = ids(site, &["list", "--subids"]).succeeds().stdout;
    let rows = listing.lines().skip(1).map(|line| {
        let words = Vec::from_iter(line.split_whitespace());
        let mark = if words[2] == "given" { "" } else { "?" };
        format!("{}:{}{mark}", words[0], &words[4][8..9])
    });
    Vec::from_iter(rows).join(" ")
}

#[test]
fn no_range_is_given_twice_after_a_ledger_is_lost_old_or_restored() {
    let site = Publisher::new(Site::new());
    sync(site.configure(POOL), "bo:700002").succeeds();
    let (old, backup) = (fs::read(site.path(LEDGER)).unwrap(), site.path("backup"));
    run(&site, &["backup", backup.to_str().unwrap()]).succeeds();
    sync(&site, "bo:700002 cy:700003")
        .succeeds()
        .says("3000000010-3000000019");
    sync(&site, "bo:700002").succeeds();
    assert_eq!(ranges(&site), "bo:0 cy:1?");

    fs::remove_dir_all(site.path("var")).unwrap();
    sync(&site, "al:700001 bo:700002")
        .exits(1)
        .complains("ids import");
    run(&site, &["restore", backup.to_str().unwrap()]).succeeds();
    site.sync().succeeds();
    assert_eq!(ranges(&site), "bo:0 cy:1? al:2");

    site.write(LEDGER, old).sync().succeeds();
    assert_eq!(ranges(&site), "bo:0 cy:1? al:2");

    fs::remove_file(site.path(LEDGER)).unwrap();
    sync(&site, "aa:700000 al:700001 bo:700002")
        .succeeds()
        .complains("awaits an import");
    let passwd = site
        .write("import", run(&site, &["show", "passwd"]).stdout)
        .path("import");
    ids(&site, &["import", passwd.to_str().unwrap()]).succeeds();
    site.sync().succeeds();
    assert_eq!(ranges(&site), "bo:0 cy:1? al:2 aa:3");
}

#[test]
fn a_full_pool_stops_no_sync_and_a_released_range_does_not_come_back_by_a_rollback() {
    let site = Site::new();
    let all = "al:700001 bo:700002 cy:700003 di:700004 ed:700005";
    site.configure(POOL).map("shadow", "al:*::::::1:\n");
    sync(&site, &all[..19]).succeeds();
    // Only her expiry changes, which a patch would otherwise see to.
    site.map("shadow", "al:*:::::::\n").sync().succeeds();
    assert_eq!(ranges(&site), "bo:0 al:1");
    sync(&site, all).succeeds().complains("subid_pool is full");
    assert_eq!(site.id_of("passwd", "ed"), 700_005);

    ids(&site, &["release", "--subids", "bo"])
        .exits(1)
        .complains("--force");
    ids(&site, &["release", "--force", "bo"]).says("subordinate ids 3000000000-3000000009 of bo");
    sync(&site, &all.replace("bo:700002 ", "")).succeeds();
    assert_eq!(ranges(&site), "ed:0 al:1 cy:2 di:3");
    run(&site, &["rollback"])
        .exits(1)
        .complains("subid range 3000000000-3000000009");
    run(&site, &["log"]).says("subordinate ids 3000000000-3000000009 of bo");
}

#[test]
fn the_guard_weighs_the_ranges_that_are_lost_but_not_those_that_return() {
    let site = Site::new();
    let people = Vec::from_iter((0..12).map(|it| format!("user{it}:{}", 700_000 + it)));
    let pool = "accounts.subid_pool = '2147483648-4294901759'";
    sync(site.configure(pool), &people.join(" ")).succeeds();
    site.configure("").sync().exits(3).complains("subid ranges");
    run(&site, &["sync", "--force"]).succeeds();
    site.configure(pool).sync().succeeds();
}

#[test]
fn the_samples_with_ranges_still_open() {
    let folder = artifacts::checkout().join("tests/tests/formats/samples/subids-1");
    let sample = |name| fs::read(folder.join(name)).unwrap();
    let (kept, imported, node) = (Site::new(), Site::new(), Site::new());
    kept.write(LEDGER, sample("ledger.db"));
    ids(
        &imported,
        &["import", folder.join("export.json").to_str().unwrap()],
    )
    .succeeds();
    for site in [kept, imported] {
        // bo's was released, so it comes last.
        sync(site.configure(POOL), "al:700001 di:700004 ed:700005").succeeds();
        assert_eq!(ranges(&site), "al:0 ed:1 cy:2? di:3");
        assert_eq!(ids(&site, &["export"]).json()["sup_ledger"], 2);
        // SQLite's `user_version`, by which release 0.1.0 keeps its hands off.
        assert_eq!(fs::read(site.path(LEDGER)).unwrap()[63], 2);
    }
    let (url, key) = (
        folder.display(),
        String::from_utf8(sample("public-key")).unwrap(),
    );
    let source = format!(
        "[source]\ntype = 'snapshot'\nurl = 'file://{url}/'\npublic_keys = ['{}']",
        key.trim()
    );
    node.write("sup.toml", source).sync().succeeds();
    run(&node, &["explain", "al"]).says("3000000000-3000000009, from the ledger");
}
