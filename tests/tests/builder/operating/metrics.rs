use std::fs;
use std::os::unix::fs::MetadataExt;

use sup_tests::Site;

use super::{break_source, published, run, users};

pub const SETTING: &str = "[status]\nmetrics_file = 'sup.prom'\n";

#[track_caller]
pub fn assert_has(site: &Site, samples: &[&str]) {
    let text = fs::read_to_string(site.path("sup.prom")).unwrap();
    for sample in samples {
        assert!(text.lines().any(|line| line == *sample), "{sample}\n{text}");
    }
}

#[test]
fn every_real_run_leaves_metrics_that_anyone_can_read() {
    let site = published(0..30);
    site.configure(&format!("{SETTING}[target.text]\ndir = 'maps'\n"));
    run(&site, "sync --dry-run").succeeds();
    assert!(!site.path("sup.prom").exists());

    site.sync().succeeds();
    let mode = site.path("sup.prom").metadata().unwrap().mode();
    assert_eq!(mode & 0o777, 0o644);
    assert_has(&site, &["sup_last_run_success 1", "sup_generation 1"]);
    assert_has(&site, &["sup_target_success{target=\"text\"} 1"]);

    site.map("passwd", users(0..1)).sync().exits(3);
    assert_has(&site, &["sup_guard_refusing 1", "sup_users 30"]);
    run(&site, "sync --force").succeeds();
    assert_has(&site, &["sup_guard_refusing 0", "sup_users 1"]);
    run(&site, "rollback").succeeds();
    assert_has(&site, &["sup_rollback_hold 1", "sup_users 30"]);
}

#[test]
fn failures_are_counted_even_when_the_configuration_no_longer_loads() {
    let site = published(0..2);
    break_source(&site);
    site.configure(SETTING).sync().exits(1);
    site.configure("not toml").sync().exits(2);
    assert_has(
        &site,
        &["sup_last_run_success 0", "sup_consecutive_failures 2"],
    );
}

#[test]
fn metrics_that_cannot_be_written_warn_and_a_name_that_would_not_be_read_is_refused() {
    let site = published(0..2);
    site.configure("[status]\nmetrics_file = 'nowhere/sup.prom'\n");
    site.sync().succeeds().complains("cannot write the metrics");
    site.configure("[status]\nmetrics_file = 'var/cache.db'\n");
    site.sync().exits(2).complains(".prom");
}
