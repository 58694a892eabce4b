//! The folders of release 0.1.0 keep all that they held.

use std::collections::BTreeSet;
use std::fs;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};
use sup_tests::{Publisher, Site, released_state};

use super::{entry, kill_at_each_step, offer_older_snapshot, released_node, run};

const SAMPLES: [&str; 5] = ["ldap", "login", "node", "publisher", "slurm"];
/// Each file that becomes an entry.
const ENTRIES: [(&str, &str); 11] = [
    ("key-files.json", "key-files"),
    ("marker-distrust.json", "marker-distrust"),
    ("publisher.json", "publisher"),
    ("reading.json", "checkpoint"),
    ("recent-losses.json", "guard-window"),
    ("revocations.json", "revocations"),
    ("setup.json", "setup"),
    ("slurm.json", "slurm"),
    ("snapshot-serial.json", "serial-floor"),
    ("snapshot.json", "applied-snapshot"),
    ("text-netgroup", "text-netgroup"),
];
/// It takes the lock, and has nothing else to do in these samples.
const MIGRATE: &str = "state reset old-logs";

fn entry_of(path: &str) -> Option<&'static str> {
    let name = path.strip_prefix("var/state/")?;
    ENTRIES.iter().find(|it| it.0 == name).map(|it| it.1)
}

/// Each entry has its value, and each other file its bytes.
fn assert_is_whole(site: &Site, sample: &str) {
    for (path, bytes) in released_state::files(sample) {
        match entry_of(&path) {
            Some(name @ "text-netgroup") => assert_eq!(entry(site, name), json!(bytes)),
            Some(name) => assert_eq!(
                entry(site, name),
                serde_json::from_slice::<Value>(&bytes).unwrap()
            ),
            None => assert!(fs::read(site.path(&path)).unwrap() == bytes, "{path}"),
        }
    }
}

fn assert_migrates_whole(sample: &str) {
    let kept = released_state::files(sample)
        .into_iter()
        .map(|(path, _)| path);
    let kept = kept.filter(|path| path.starts_with("var/") && entry_of(path).is_none());
    let new = ["var/state/state.db", "var/state/turns", "var/sync-mark"];
    let expected = BTreeSet::from_iter(kept.chain(new.map(String::from)));
    let start = || Site::new().with_released_state(sample);
    let calls = kill_at_each_step(MIGRATE, start, |site| {
        assert_is_whole(site, sample);
        run(site, MIGRATE).succeeds().has_no_complaint();
        assert_is_whole(site, sample);
        let files = site
            .files()
            .into_keys()
            .filter(|it| site.path(it).is_file());
        assert_eq!(BTreeSet::from_iter(files), expected);
    });
    // The database is on disk under its name before the first file goes.
    let renamed = calls.iter().position(|it| it == "rename").unwrap();
    assert_eq!(calls[renamed + 1], "fsync", "{calls:?}");
    assert!(
        calls[..renamed].contains(&"fsync".into()) && calls[renamed..].contains(&"unlink".into())
    );
}

#[test]
fn the_samples_hold_every_entry() {
    let files = SAMPLES.into_iter().flat_map(released_state::files);
    let found = BTreeSet::from_iter(files.filter_map(|(path, _)| entry_of(&path)));
    assert_eq!(found, BTreeSet::from(ENTRIES.map(|it| it.1)));
}

#[test]
fn a_checkpoint_and_a_distrusted_marker_survive_a_kill_at_each_step() {
    assert_migrates_whole("ldap");
}

#[test]
fn a_setup_its_key_files_a_revocation_and_a_hold_survive_a_kill_at_each_step() {
    assert_migrates_whole("login");
}

#[test]
fn a_nodes_serial_floor_survives_a_kill_at_each_step() {
    assert_migrates_whole("node");
}

#[test]
fn a_publishers_signatures_and_window_survive_a_kill_at_each_step() {
    assert_migrates_whole("publisher");
}

#[test]
fn slurms_ownership_survives_a_kill_at_each_step() {
    assert_migrates_whole("slurm");
}

#[test]
fn a_node_takes_no_older_snapshot_wherever_its_first_sync_is_killed() {
    let start = || {
        let node = released_node();
        offer_older_snapshot(&node);
        node
    };
    kill_at_each_step("sync", start, |node| {
        node.sync().exits(1).complains("it is an old copy");
        node.getent(&["passwd", "u0"]).exits(2);
    });
}

#[test]
fn a_dry_run_reads_the_released_files_and_leaves_them() {
    let node = released_node();
    offer_older_snapshot(&node);
    let refused = node.untouched_by(|node| run(node, "sync --dry-run"));
    refused.exits(1).complains("it is an old copy");
}

#[test]
fn a_node_goes_on_with_its_log_and_its_previous_generation() {
    let node = released_node();
    assert_eq!(
        run(&node, "sync --json").succeeds().json()["result"],
        "unchanged"
    );
    run(&node, "log u0")
        .succeeds()
        .says("#2 sync: removed user u0");
    run(&node, "rollback").succeeds();
    assert_eq!(node.id_of("passwd", "u0"), 200_000);
}

#[test]
fn a_hold_still_holds() {
    let site = Site::new().with_released_state("login");
    site.map("passwd", "newcomer:x:61009:62000:::\n");
    let cache = fs::read(site.cache()).unwrap();
    // The sample's revocation is no business of this machine's.
    run(&site, "state reset revocations").succeeds();
    run(&site, "state reset key-files").succeeds();
    run(&site, "state reset setup").succeeds();
    fs::remove_file(site.cache()).unwrap();
    assert_eq!(run(&site, "sync --json").exits(3).json()["result"], "held");
    assert_eq!(fs::read(site.cache()).unwrap(), cache);
}

fn released_publisher() -> Publisher {
    Publisher::new(Site::for_pushes().with_released_state("publisher"))
}

#[test]
fn a_publisher_knows_its_own_snapshot_and_its_rollback_reaches_a_node() {
    let publisher = released_publisher();
    publisher.sync().succeeds().has_no_complaint();
    run(&publisher, "rollback").succeeds();
    let node = publisher.node();
    node.sync().succeeds();
    assert_eq!(node.id_of("passwd", "u0"), 200_000);
}

#[test]
fn the_guard_counts_the_removals_from_before_the_upgrade() {
    let publisher = released_publisher();
    let path = "var/state/recent-losses.json";
    let mut window: Value =
        serde_json::from_slice(&fs::read(publisher.path(path)).unwrap()).unwrap();
    window["cache"][0]["at"] = UNIX_EPOCH.elapsed().unwrap().as_secs().into();
    publisher.write(path, window.to_string());
    // Eight have gone, and the guard lets ten go.
    let searches =
        ["u10", "u11", "u12"].map(|name| format!("/Users?filter=userName%20eq%20%22{name}%22"));
    let lock = fs::File::open(publisher.path("var/state/lock")).unwrap();
    lock.lock().unwrap();
    let receiver = publisher.serve(&[]);
    let mut provider = receiver.connect();
    for search in searches {
        let id = provider.get(&search)["Resources"][0]["id"].take();
        provider.send(&format!("DELETE /Users/{}", id.as_str().unwrap()), "", 204);
    }
    drop((receiver, lock));
    publisher.sync().exits(3).complains("11 of 30 active users");
}

#[test]
fn a_ledger_and_slurms_ownership_from_an_old_backup_are_taken_in() {
    let site = Site::new();
    site.map("passwd", "other:x:61900:61900:::\n");
    site.write("var/state/slurm.json", r#"{"elsewhere":{}}"#);
    site.sync().succeeds();
    let backup = released_state::files("slurm").into_iter();
    for (path, bytes) in
        backup.filter(|it| it.0.ends_with("/ledger.db") || it.0.ends_with("/slurm.json"))
    {
        site.write(&path, bytes);
    }
    site.sync().succeeds();
    assert!(!site.path("var/state/slurm.json").exists());
    let ownership = entry(&site, "slurm");
    assert_eq!(ownership["c1"]["users"]["amara"]["uid"], 61001);
    assert!(ownership.get("elsewhere").is_none());
    run(&site, "ids list 61001").succeeds().says("amara");
}
