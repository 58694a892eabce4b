use std::fs;

use serde_json::{Value, json};
use sup_tests::Site;

use super::{break_source, flip_a_bit, problems, published, run, users};

const RECORD: &str = "var/state/last-run.json";

fn edit_record(site: &Site, field: &str, value: Value) {
    let mut record: Value = serde_json::from_slice(&fs::read(site.path(RECORD)).unwrap()).unwrap();
    record[field] = value;
    site.write(RECORD, record.to_string());
}

#[test]
fn a_healthy_node_gives_its_counts_without_a_configuration_and_writes_nothing() {
    let site = Site::new();
    let passwd = users(0..2) + "toor:x:0:0::/:/bin/sh\n";
    site.map("passwd", passwd).sync().succeeds();
    fs::remove_file(site.path("sup.toml")).unwrap();
    site.untouched_by(|site| run(site, "status --max-age 1h"))
        .succeeds()
        .has_no_complaint()
        .says("status:        healthy")
        .says("2 users")
        .says("refused:       1 record");
    run(&site, "-q status").succeeds().prints("");
}

#[test]
fn the_generation_counts_publications_and_not_runs() {
    let site = published(0..2);
    let generation = || run(&site, "status --json").json()["generation"].clone();
    site.sync().succeeds();
    assert_eq!(generation(), 1);
    site.map("passwd", users(0..3)).sync().succeeds();
    assert_eq!(generation(), 2);
    run(&site, "rollback").succeeds();
    assert_eq!(generation(), 3);
}

#[test]
fn a_missing_or_damaged_cache_is_unhealthy_until_a_sync_mends_it() {
    assert_eq!(problems(&Site::new(), ""), ["cache", "record"]);
    let site = published(0..2);
    flip_a_bit(&site, "var/cache.db");
    assert_eq!(problems(&site, ""), ["cache"]);
    site.sync().succeeds();
    run(&site, "status").succeeds();
}

#[test]
fn age_counts_from_the_last_good_run_even_if_it_changed_nothing() {
    let site = published(0..2);
    for far_off in [1_000_000_000, 100_000_000_000, i64::MIN, i64::MAX] {
        edit_record(&site, "last_good_run", json!(far_off));
        run(&site, "status").succeeds();
        assert_eq!(problems(&site, "--max-age 1h"), ["stale"]);
    }
    break_source(&site);
    site.sync().exits(1);
    assert_eq!(problems(&site, "--max-age 1h"), ["last-run", "stale"]);
    site.map("passwd", users(0..2)).sync().says("No change");
    run(&site, "status --max-age 1h").succeeds();
    run(&site, "status --max-age soon").exits(2);
}

#[test]
fn a_refusal_by_the_guard_stands_through_other_failures_until_a_run_passes() {
    let site = published(0..30);
    site.map("passwd", users(0..5)).sync().exits(3);
    run(&site, "-q status").exits(1).complains("25 of 30");
    break_source(&site);
    site.sync().exits(1);
    assert_eq!(problems(&site, ""), ["guard", "last-run"]);
    site.map("passwd", users(0..30)).sync().succeeds();
    run(&site, "status").succeeds();
}

#[test]
fn a_broken_configuration_is_a_failed_run_but_makes_no_folder() {
    let site = published(0..2);
    site.configure("[gaurd]\n");
    site.untouched_by(|site| run(site, "sync -n")).exits(2);
    site.sync().exits(2);
    run(&site, "status").exits(1).complains("gaurd");
    let fresh = Site::new();
    fresh.configure("[gaurd]\n");
    fresh.untouched_by(Site::sync).exits(2);
}

#[test]
fn a_failed_target_is_unhealthy_until_it_has_caught_up() {
    let site = published(0..2);
    site.write("maps", "a file, where a folder belongs");
    site.configure("[target.text]\ndir = 'maps'\n");
    site.sync().exits(4);
    assert_eq!(problems(&site, "--max-age 1h"), ["target"]);
    fs::remove_file(site.path("maps")).unwrap();
    site.sync().succeeds();
    run(&site, "status").succeeds();
}

#[test]
fn a_record_that_is_damaged_or_of_a_later_release_is_reported_and_replaced() {
    let site = published(0..2);
    edit_record(&site, "version", json!(2));
    assert_eq!(problems(&site, ""), ["record"]);
    site.write(RECORD, "{");
    assert_eq!(problems(&site, ""), ["record"]);
    site.sync().succeeds();
    run(&site, "status").succeeds();
}

#[test]
fn a_damaged_ledger_shows_as_a_failed_run_and_does_not_block_a_rollback() {
    let site = published(0..3);
    site.map("passwd", users(0..2)).sync().succeeds();
    site.write("var/state/ledger.db", "no longer a database".repeat(100));
    site.failing_sync();
    run(&site, "status").exits(1).complains("ledger.db");
    run(&site, "rollback").succeeds();
    site.getent(&["passwd", "u2"]).succeeds();
}
