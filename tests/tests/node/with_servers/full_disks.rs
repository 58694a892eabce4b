//! With any room on its disks, `setup` and `teardown` do all or nothing.

use sup_tests::host::Host;

use super::{Cluster, EVERYTHING, host};

const PLENTY: u32 = 10_000;

/// Gives each command more and more room, until it succeeds.
fn try_with_any_room(host: &Host, folder: &str) {
    host.sync().succeeds();
    host.move_to_tmpfs(folder);
    for room in [|count| (count, PLENTY), |count| (PLENTY, count)] {
        for command in ["setup", "teardown"] {
            let before = host.files("/etc");
            let record = || host.builder(&["state", "show", "setup"]).stdout;
            let was_set_up = record().contains("\"sudo\": true");
            let is_enough = |count| {
                let (pages, inodes) = room(count);
                let outcome = host.leave_room(folder, pages, inodes).builder(&[command]);
                host.leave_room(folder, PLENTY, PLENTY);
                let is_done = outcome.status.success();
                assert_eq!(record().contains("\"sudo\": true"), was_set_up != is_done);
                if !is_done {
                    outcome.exits(1).complains("Nothing was changed");
                    host.files("/etc").assert_same(&before);
                }
                is_done
            };
            assert!((0..50).any(is_enough), "{command}");
            host.builder(&[command, "--dry-run"])
                .says("No file needs a change");
        }
    }
}

#[test]
fn on_the_disk_of_the_state() {
    try_with_any_room(&host(EVERYTHING), "/var/lib/sup");
}

#[test]
fn on_the_disk_of_etc() {
    try_with_any_room(&host(EVERYTHING), "/etc");
}

#[test]
fn a_key_that_cannot_be_noted_is_not_written() {
    let host = host(&format!("{}\nhomes = true", super::IN_FILES));
    host.sync().succeeds();
    host.move_to_tmpfs("/var/lib/sup");
    let before = host.files("/etc");
    let is_enough = |pages| {
        let setup = host
            .leave_room("/var/lib/sup", pages, PLENTY)
            .builder(&["setup"]);
        host.leave_room("/var/lib/sup", PLENTY, PLENTY);
        if setup.status.code() == Some(1) {
            host.files("/etc").assert_same(&before);
        }
        let record = host.builder(&["state", "show", "key-files"]).stdout;
        assert!(!host.has("/home/boris/.ssh") || record.contains("boris"));
        setup.status.success()
    };
    assert!((0..50).any(is_enough));
    host.set_up();
}
