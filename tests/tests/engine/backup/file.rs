//! The file: what it holds, when it is written, and when it is refused.

use std::fs;
use std::os::unix::fs::MetadataExt;

use sup_tests::{Site, artifacts};

use super::{POOL, lose, may_log_in, people, run, run_all, site_with, unpacked};

#[test]
fn a_damaged_one_is_refused_and_nothing_changes() {
    let (site, blank) = (site_with("ann bo"), Site::new());
    run_all(&site, &["sync", "backup backup"]);
    let whole = fs::read(site.path("backup")).unwrap();
    let changed = |at: usize, byte| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    let last = whole.len() - 1;
    for (bytes, why) in [
        (changed(last, whole[last] ^ 1), "checksum"),
        (whole[..last].to_vec(), "checksum"),
        ([&whole[..], &whole].concat(), "checksum"),
        (changed(11, b'2'), "later release"),
        (Vec::new(), "not a file that"),
        (fs::read(site.cache()).unwrap(), "not a file that"),
    ] {
        for host in [&site, &blank] {
            host.write("bad", &bytes);
            let refused = host.untouched_by(|it| run(it, "restore bad"));
            refused.exits(1).complains(why);
        }
    }
    run(&blank, "restore /dev/zero").exits(1);
    run(&blank, "restore missing").exits(1).complains("missing");
}

#[test]
fn it_is_private_needs_no_configuration_and_has_no_hash() {
    let site = site_with("ann bo");
    site.configure(&format!("source.password_hashes = true\n{POOL}"));
    for hash in ["$6$salt$first", "$6$salt$second"] {
        site.map("shadow", format!("ann:{hash}:19000::::::\n"));
        run_all(&site, &["sync"]);
    }
    run_all(&site, &["rollback"]);
    fs::remove_file(site.path("sup.toml")).unwrap();
    (site.untouched_by(|it| run(it, "backup backup")).succeeds()).says("the ledger");
    assert_eq!(
        site.path("backup").metadata().unwrap().mode() & 0o777,
        0o600
    );
    assert!(!unpacked(&site).contains("$6$"));

    lose(&site, "var");
    run(&site, "restore backup").succeeds();
    run(&site, "ids list").says("ann");
    // The caches that it holds are on disk now.
    for (name, file) in site.files() {
        assert!(
            !String::from_utf8_lossy(&file.bytes).contains("$6$"),
            "{name}"
        );
    }
}

#[test]
fn a_good_one_is_not_replaced_from_state_that_is_damaged_or_lost() {
    let site = site_with("bo");
    run_all(&site, &["sync"]);
    run_all(
        people(&site, "ann bo"),
        &["sync", "backup backup", "backup backup"],
    );
    let good = fs::read(site.path("backup")).unwrap();
    let refused = |why| {
        run(&site, "backup backup").exits(1).complains(why);
        assert_eq!(fs::read(site.path("backup")).unwrap(), good);
    };
    site.write("var/state/state.db", "damaged");
    refused("state.db");
    fs::remove_file(site.path("var/state/state.db")).unwrap();
    site.write("var/state/ledger.db", "damaged");
    refused("ledger.db is damaged");
    run_all(&site, &["state reset ledger"]);
    refused("ids in its ledger");
    lose(&site, "var");
    refused("nothing to back up");
    // The timer gets there first, and gives each the other's uid.
    run_all(&site, &["sync"]);
    refused("ids in its ledger");
}

#[test]
fn no_other_kind_of_file_is_replaced() {
    let site = site_with("ann");
    run_all(&site, &["sync"]);
    for (file, why) in [
        ("sup.toml", "not a backup"),
        ("source", "not a regular file"),
        ("var/state/hold", "in the state folder"),
        ("missing/backup", "cannot write"),
    ] {
        let refused = site.untouched_by(|it| run(it, &format!("backup {file}")));
        refused.exits(1).complains(why);
    }
    run_all(&site, &["sync"]);
}

#[test]
fn a_folder_of_the_first_release_is_backed_up_as_it_stands() {
    for (sample, entry) in [
        ("slurm", "slurm"),
        ("node", "serial-floor"),
        ("publisher", "publisher"),
    ] {
        let site = Site::new().with_released_state(sample);
        let expected = run(&site, &format!("state show {entry}")).succeeds().json();
        let before = site.files();
        run_all(&site, &["backup backup"]);
        let after = site.files();
        assert!(
            before
                .iter()
                .all(|(name, it)| after[name].bytes == it.bytes)
        );
        assert!(!after.contains_key("var/state/state.db"));

        lose(&site, "var");
        if sample == "node" {
            let publisher = sup_tests::Publisher::new(Site::new());
            site.write("sup.toml", publisher.source(&publisher.url(), ""));
        }
        run_all(&site, &["restore --without-snapshot backup"]);
        let found = run(&site, &format!("state show {entry}")).succeeds().json();
        for part in ["/serial", "/stamp", "/c1/accounts"] {
            assert_eq!(found.pointer(part), expected.pointer(part));
        }
        assert_eq!(
            fs::read(site.path("var/state/log")).unwrap()[..50],
            before["var/state/log"].bytes[..50]
        );
    }
}

#[test]
fn the_sample_of_each_version_restores() {
    let site = site_with("ann bo cy dee");
    run_all(&site, &["sync", "backup latest"]);
    assert!(
        fs::read(site.path("latest"))
            .unwrap()
            .starts_with(b"sup-backup 1 ")
    );
    lose(&site, "var");

    let sample = artifacts::checkout().join("tests/tests/formats/samples/backup-1/sup.backup");
    site.write("backup", fs::read(sample).unwrap());
    run_all(&site, &["restore --without-snapshot backup"]);
    run(&site, "lock --list").says("bo").says("stolen laptop");
    run(&site, "log").says("added user ann");
    run(&site, "state show publisher").succeeds();
    site.write("token", sup_tests::scim::TOKEN).write(
        "sup.toml",
        "[source]\ntype = 'scim-push'\nlisten = '127.0.0.1:0'\ntoken_file = 'token'\n",
    );
    run_all(&site, &["sync"]);
    assert_eq!(site.id_of("passwd", "cy"), 200_002);
    assert_eq!(["ann", "bo"].map(|it| may_log_in(&site, it)), [true, false]);
}
