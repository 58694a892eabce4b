//! Damage to `state.db` gives nobody access, and stops only what needs a lost entry.

use std::fs;

use sup_tests::Site;

use super::{entry, offer_older_snapshot, released_node, run};

const DATABASE: &str = "var/state/state.db";

type Damage = dyn Fn(&mut Vec<u8>);

fn damaged(site: &Site, damage: impl Fn(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = fs::read(site.path(DATABASE)).unwrap();
    damage(&mut bytes);
    site.write(DATABASE, &bytes);
    bytes
}

fn flip_in(text: &'static str) -> impl Fn(&mut Vec<u8>) {
    move |bytes| {
        let places =
            Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at..].starts_with(text.as_bytes())));
        assert!(!places.is_empty());
        places
            .into_iter()
            .for_each(|at| bytes[at + text.len() - 1] ^= 1);
    }
}

#[test]
fn a_node_that_lost_its_serial_floor_takes_no_older_snapshot_until_that_is_reset() {
    let damages: [&Damage; 6] = [
        // The count of rows in the table's page.
        &|bytes| bytes[4100] -= 1,
        &Vec::clear,
        &|bytes| bytes.fill(b'x'),
        &|bytes| bytes.truncate(4096),
        &flip_in("serial-floor"),
        &flip_in("\"serial\":1"),
    ];
    for damage in damages {
        let node = released_node();
        node.sync().succeeds();
        damaged(&node, damage);
        offer_older_snapshot(&node);
        for command in ["sync --dry-run", "sync", "sync --force"] {
            run(&node, command)
                .exits(1)
                .complains("sup-builder state reset serial-floor");
        }
        run(&node, "state list")
            .succeeds()
            .says("serial-floor      damaged");
        run(&node, "state reset serial-floor").succeeds();
        node.sync().succeeds();
    }
}

#[test]
fn a_damaged_database_is_kept_aside_and_a_leaver_still_goes() {
    let site = Site::new();
    site.map("passwd", "ada:x:61001:61001:::\nbo:x:61002:61002:::\n");
    site.write("var/state/slurm.json", r#"{"c1":{}}"#)
        .sync()
        .succeeds();
    let bytes = damaged(&site, |bytes| bytes.fill(b'x'));
    site.map("passwd", "ada:x:61001:61001:::\n");
    site.sync().succeeds().complains("state.db was damaged");
    site.getent(&["passwd", "bo"]).exits(2);
    assert_eq!(
        fs::read(site.path("var/state/state.db.damaged")).unwrap(),
        bytes
    );
    site.sync().succeeds().has_no_complaint();
    run(&site, "state show slurm")
        .exits(1)
        .complains("is damaged");
}

#[test]
fn a_later_releases_database_is_left_as_it_is() {
    let node = released_node();
    node.sync().succeeds();
    // SQLite's `user_version`.
    damaged(&node, |bytes| bytes[63] = 2);
    node.failing_sync().complains("Upgrade sup-builder");
}

#[test]
fn a_damaged_released_file_stays_to_be_mended() {
    let site = Site::new();
    site.map("passwd", "ada:x:61001:61001:::\n");
    site.write("var/state/slurm.json", r#"{"c1":{}"#)
        .sync()
        .succeeds();
    run(&site, "state show slurm")
        .exits(1)
        .complains("slurm.json is damaged");
    site.write("var/state/slurm.json", r#"{"c1":{}}"#)
        .sync()
        .succeeds();
    run(&site, "state list").prints("slurm             ok\n");
}

#[test]
fn damage_that_would_only_block_a_write_costs_no_entry() {
    // The version needed for writing, and the first free page.
    for (place, bit) in [(18, 2), (32, 1)] {
        let node = released_node();
        node.sync().succeeds();
        let floor = entry(&node, "serial-floor");
        damaged(&node, |bytes| bytes[place] ^= bit);
        run(&node, "state reset applied-snapshot").succeeds();
        node.sync().succeeds();
        assert_eq!(entry(&node, "serial-floor"), floor);
    }
}
