//! `state list`, `state show` and `state reset`.

use std::fs;

use sup_tests::Site;

use super::{entry, released_node, run};

fn synced() -> Site {
    let site = Site::new();
    site.map("passwd", "ada:x:61001:61001:::\n")
        .sync()
        .succeeds();
    site
}

#[test]
fn without_a_state_folder_nothing_is_shown_and_nothing_is_made() {
    let site = Site::new();
    site.untouched_by(|site| run(site, "state list"))
        .succeeds()
        .prints("");
    site.untouched_by(|site| run(site, "state show slurm"))
        .exits(2)
        .prints("");
    site.untouched_by(|site| run(site, "state reset ledger"))
        .succeeds();
    run(&site, "state reset serial")
        .exits(2)
        .complains("serial-floor");
}

#[test]
fn a_reset_takes_one_entry_and_the_last_one_takes_the_database() {
    let node = released_node();
    run(&node, "state reset serial-floor").succeeds();
    run(&node, "state list").prints("applied-snapshot  ok\n");
    run(&node, "state reset applied-snapshot").succeeds();
    assert!(!node.path("var/state/state.db").exists());
}

#[test]
fn what_is_shown_serves_as_a_backup() {
    let (original, other) = (Site::new().with_released_state("slurm"), synced());
    let backup = run(&original, "state show slurm").succeeds().stdout;
    other
        .write("var/state/slurm.json", backup)
        .sync()
        .succeeds();
    assert_eq!(entry(&other, "slurm"), entry(&original, "slurm"));
}

#[test]
fn a_database_is_moved_aside_with_its_journals_and_never_deleted() {
    for (part, file, journal) in [
        ("ledger", "ledger.db", "-journal"),
        ("pushed", "pushed.db", "-wal"),
    ] {
        let (site, path) = (synced(), format!("var/state/{file}"));
        site.write(&path, "damaged")
            .write(&format!("{path}{journal}"), "its journal");
        let said = run(&site, &format!("state reset {part}")).succeeds().stdout;
        let aside = said
            .trim_end()
            .trim_end_matches('.')
            .rsplit(' ')
            .next()
            .unwrap();
        assert_eq!(fs::read_to_string(aside).unwrap(), "damaged");
        assert_eq!(
            fs::read_to_string(format!("{aside}{journal}")).unwrap(),
            "its journal"
        );
        assert!(!site.path(&path).exists());
    }
}

#[test]
fn only_the_older_files_of_the_log_go() {
    let site = synced();
    let log = run(&site, "log").succeeds().stdout;
    for older in ["var/state/log.1", "var/state/log.2"] {
        fs::copy(site.path("var/state/log"), site.path(older)).unwrap();
    }
    run(&site, "state reset old-logs")
        .succeeds()
        .says("2 older files");
    let after = run(&site, "log")
        .says("state reset: removed 2 older files")
        .stdout;
    assert_eq!(after.matches(&log).count(), 1);
}
