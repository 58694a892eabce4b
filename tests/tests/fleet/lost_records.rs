//! Each record that a node keeps of its snapshot is emptied, cut, damaged or removed.

use std::fs;
use std::path::Path;

use sup_tests::{Publisher, Site};

use crate::people::{count_users, publisher, with_users};
use crate::wrong_clock::{HOUR, causes_at, has_keys_at, run_at};

type Damage = fn(&Path);

fn change(path: &Path, how: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    how(&mut bytes);
    fs::write(path, bytes).unwrap();
}

const DAMAGES: [Damage; 4] = [
    |path| change(path, Vec::clear),
    |path| change(path, |bytes| bytes.truncate(bytes.len() / 2)),
    // In the kept copy, that is the signing time.
    |path| {
        change(path, |bytes| {
            let place = 23.min(bytes.len() - 2);
            bytes[place] ^= 0x40;
        });
    },
    |path| fs::remove_file(path).unwrap(),
];

/// The node has had two snapshots, of which `older` is the first.
struct Fleet {
    publisher: Publisher,
    node: Site,
    older: Vec<u8>,
}

impl Fleet {
    fn new() -> Self {
        let publisher = publisher(3);
        publisher.configure("access.login = ['all']");
        let node = publisher.node();
        node.configure("source.max_age = '3h'");
        publisher.sync().succeeds();
        let older = publisher.snapshot();
        with_users(&publisher, 2).sync().succeeds();
        node.sync().succeeds();
        Self {
            publisher,
            node,
            older,
        }
    }

    /// As release 0.1.0 has them.
    fn loosen_entries(&self) {
        for (entry, file) in [
            ("applied-snapshot", "snapshot.json"),
            ("serial-floor", "snapshot-serial.json"),
        ] {
            let json = run_at(&self.node, 0, &format!("state show {entry}")).stdout;
            self.node.write(&format!("var/state/{file}"), json);
        }
        for file in ["var/state/state.db", "var/snapshot-age"] {
            fs::remove_file(self.node.path(file)).unwrap();
        }
    }

    #[track_caller]
    fn assert_max_age_holds(&self, case: &str) {
        assert!(has_keys_at(&self.node, 0), "{case}: locked out");
        assert!(!has_keys_at(&self.node, 4 * HOUR), "{case}: lifted");
    }

    fn assert_survives(&self, case: &str) {
        let (node, file, current) = (&self.node, self.publisher.file(), self.publisher.snapshot());
        self.assert_max_age_holds(case);

        self.publisher.offer_only("");
        node.sync().exits(1);
        self.assert_max_age_holds(case);
        let status = run_at(node, 0, "status --json").exits(1).json();
        assert!(status["snapshot"]["age_seconds"].is_u64(), "{case}");

        self.publisher.offer_only(&self.older);
        node.sync().exits(1).complains("it is an old copy");

        fs::write(&file, &current).unwrap();
        node.sync().succeeds();
        self.assert_max_age_holds(case);
        assert_eq!(causes_at(node, 0), [""; 0], "{case}");
        assert_eq!(fs::read(node.path("var/state/snapshot")).unwrap(), current);
        run_at(node, 0, "state list")
            .says("applied-snapshot  ok")
            .says("serial-floor      ok");
        assert_eq!(count_users(node), 2);
    }

    fn survives_each_damage_to(files: &[&str], prepare: impl Fn(&Self)) {
        let fleet = Self::new();
        for file in files {
            for (number, damage) in DAMAGES.iter().enumerate() {
                prepare(&fleet);
                damage(&fleet.node.path(&format!("var/{file}")));
                fleet.assert_survives(&format!("damage {number} to {file}"));
            }
        }
    }
}

#[test]
fn one_in_the_state_folder_is_made_up_for() {
    Fleet::survives_each_damage_to(&["state/snapshot", "state/state.db"], |_| {});
}

#[test]
fn one_beside_the_cache_is_made_up_for() {
    Fleet::survives_each_damage_to(&["keys-expire", "snapshot-age"], |_| {});
}

#[test]
fn one_of_the_released_files_is_made_up_for() {
    let files = ["state/snapshot.json", "state/snapshot-serial.json"];
    Fleet::survives_each_damage_to(&files, Fleet::loosen_entries);
}

#[test]
fn so_is_the_whole_state_folder() {
    let fleet = Fleet::new();
    fs::remove_dir_all(fleet.node.path("var/state")).unwrap();
    fleet.assert_survives("no state");
}

#[test]
fn a_state_from_an_old_backup_lowers_no_floor() {
    let mut fleet = Fleet::new();
    let backup = fs::read(fleet.node.path("var/state/state.db")).unwrap();
    fleet.older = fleet.publisher.snapshot();
    run_at(&fleet.publisher, 0, "sync --force").succeeds();
    fleet.publisher.offer_only(fleet.publisher.snapshot());
    fleet.node.sync().succeeds();
    fleet.node.write("var/state/state.db", backup);
    fleet.assert_survives("old state");
}

#[test]
fn the_clusters_defaults_come_from_the_copy_while_the_entry_is_lost() {
    let Fleet { node, .. } = Fleet::new();
    run_at(&node, 0, "state reset applied-snapshot").succeeds();
    run_at(&node, 0, "config").says("the cluster's default");
}

#[test]
fn with_both_records_of_the_expiry_damaged_no_key_works_until_a_sync_even_one_that_fails() {
    let fleet = Fleet::new();
    let node = &fleet.node;
    node.write("var/keys-expire", "")
        .write("var/snapshot-age", "");
    run_at(node, 0, "keys u0").exits(1).complains("is damaged");
    assert_eq!(causes_at(node, 0), ["snapshot"]);
    fs::remove_file(fleet.publisher.file()).unwrap();
    node.sync().exits(1);
    fleet.assert_max_age_holds("both");
}

#[test]
fn without_max_age_no_damage_costs_a_key() {
    let Fleet {
        node, publisher, ..
    } = Fleet::new();
    node.configure("").sync().succeeds();
    for file in ["snapshot-age", "state/snapshot", "state/state.db"] {
        node.write(&format!("var/{file}"), "");
    }
    assert!(has_keys_at(&node, 4 * HOUR));

    // Nothing is left to tell an old snapshot by.
    publisher.sync().succeeds();
    node.sync().exits(1).complains("state reset serial-floor");
    assert!(has_keys_at(&node, 4 * HOUR));
}

#[test]
fn a_reset_lets_one_older_snapshot_in_and_then_the_floor_holds_again() {
    let fleet = Fleet::new();
    let (node, file) = (&fleet.node, fleet.publisher.file());
    let newer = fleet.publisher.snapshot();
    fleet.publisher.offer_only(&fleet.older);
    run_at(node, 0, "state reset serial-floor").succeeds();
    node.sync().succeeds().says("+ user u2");
    node.sync().succeeds();

    fs::write(&file, newer).unwrap();
    node.sync().succeeds();
    fs::remove_file(node.path("var/state/state.db")).unwrap();
    fleet.assert_survives("after a reset");
}
