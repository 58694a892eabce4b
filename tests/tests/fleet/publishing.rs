//! What a publisher writes, and when it refuses to.

use std::fs;
use std::os::unix::fs::MetadataExt;

use sup_tests::loopback::wait_until;
use sup_tests::{Run, Site};

use crate::people::{count_users, publisher, with_users};

#[test]
fn keygen_prints_only_the_public_key_and_never_overwrites() {
    let site = Site::new();
    let keygen = || site.builder(&["keygen"]).arg(site.path("key")).run();
    let public = keygen().succeeds().has_no_complaint().stdout;
    assert!(
        public.starts_with("ed25519:") && public.len() == 53,
        "{public}"
    );
    assert_eq!(site.path("key").metadata().unwrap().mode() & 0o777, 0o600);
    let secret = fs::read(site.path("key")).unwrap();
    keygen().exits(1).prints("").complains("never overwritten");
    assert_eq!(fs::read(site.path("key")).unwrap(), secret);
}

#[test]
fn a_node_gets_the_publishers_cache_without_hashes_or_a_ledger() {
    let publisher = publisher(4);
    publisher
        .map("netgroup", "lab (n1,u0,) other\n")
        .map("shadow", "u1:*::::::1:\nu2:*::::::99999:\n");
    publisher
        .configure("accounts = { personal_groups = true, on_departure = 'disable' }")
        .sync()
        .succeeds();
    with_users(&publisher, 3).sync().succeeds();
    let node = publisher.node();
    node.sync().succeeds().has_no_complaint();
    assert_eq!(
        fs::read(node.cache()).unwrap(),
        fs::read(publisher.cache()).unwrap()
    );
    assert!(!node.path("var/state/ledger.db").exists());
    node.builder(&["explain", "u0"])
        .run()
        .says("source: the snapshot");

    let before = publisher.map("shadow", "").sync().succeeds();
    before.says("> snapshot: write");
    publisher.map("shadow", "u0:$6$salt$0123456789:::::::\n");
    publisher.write("sup.d/hashes.toml", "source.password_hashes = true");
    publisher
        .sync()
        .succeeds()
        .says("password")
        .never_shows("> snapshot");
}

#[test]
fn it_is_written_when_it_changes_and_signed_again_when_it_is_old() {
    let publisher = publisher(2);
    publisher
        .builder(&["sync", "-n"])
        .run()
        .says("> snapshot: write");
    assert!(!publisher.path("www").exists());
    publisher.sync().succeeds();
    let first = publisher.snapshot();
    publisher.sync().succeeds().never_shows("> snapshot");
    assert_eq!(publisher.snapshot(), first);
    assert_eq!(fs::read_dir(publisher.path("www")).unwrap().count(), 2);

    let node = publisher.node();
    let serial = || {
        node.sync().succeeds();
        node.builder(&["status", "--json"]).run().json()["snapshot"]["serial"]
            .as_u64()
            .unwrap()
    };
    let first_serial = serial();
    publisher.publish_to(&publisher.url(), "resign_after = '1s'");
    wait_until("it is signed again", || {
        publisher.sync().stdout.contains("> snapshot: sign again")
    });
    assert!(serial() > first_serial);

    fs::write(publisher.file(), &publisher.snapshot()[..300]).unwrap();
    publisher.sync().succeeds().says("> snapshot: write");
    fs::remove_file(publisher.file()).unwrap();
    publisher.sync().succeeds().says("> snapshot: write");
    assert!(serial() > first_serial + 2);
}

#[test]
fn a_second_publisher_is_noticed_by_both_even_with_the_same_key() {
    let (first, second) = (publisher(2), publisher(3));
    fs::copy(first.path("signing-key"), second.path("signing-key")).unwrap();
    first.sync().succeeds();
    let (node, theirs) = (first.node(), first.snapshot());
    node.sync().succeeds();
    second
        .publish_to(&first.url(), "")
        .sync()
        .exits(4)
        .complains("this publisher did not write");
    assert_eq!(first.snapshot(), theirs);

    second.builder(&["sync", "--force"]).run().succeeds();
    node.sync().succeeds();
    assert_eq!(count_users(&node), 3);
    first
        .sync()
        .exits(4)
        .complains("this publisher did not write");
    first
        .builder(&["status"])
        .run()
        .exits(1)
        .complains("[target.snapshot] failed");
}

#[test]
fn a_publisher_that_lost_its_state_gives_out_no_id_again() {
    let publisher = publisher(1);
    publisher
        .map("passwd", "u0:x:::::\n")
        .configure("accounts.id_pool = '200000-299999'");
    publisher.sync().succeeds();
    fs::remove_dir_all(publisher.path("var")).unwrap();
    let sync = publisher.builder(&["sync", "--force"]).run();
    sync.exits(1)
        .complains("while a cache or a snapshot existed");
}

#[test]
fn a_rollback_reaches_the_nodes_under_a_higher_serial() {
    let publisher = publisher(2);
    let node = publisher.node();
    for count in [1, 2, 3] {
        with_users(&publisher, count).sync().succeeds();
    }
    node.sync().succeeds();
    publisher
        .builder(&["rollback"])
        .run()
        .succeeds()
        .says("> snapshot: write");
    publisher.sync().exits(3);
    node.sync().succeeds();
    assert_eq!(count_users(&node), 2);

    publisher.builder(&["sync", "--force"]).run().succeeds();
    node.sync().succeeds();
    assert_eq!(count_users(&node), 3);
    let bodies = publisher
        .files()
        .into_keys()
        .filter(|name| name.contains("publisher-body"));
    assert_eq!(bodies.count(), 2);
}

#[test]
fn a_key_that_is_no_key_fails_the_target_and_is_not_shown() {
    let publisher = publisher(1);
    publisher.write("signing-key", "hunter2");
    publisher
        .sync()
        .exits(4)
        .complains("holds no Ed25519 key")
        .never_shows("hunter2");
    publisher
        .publish_to("https://example.org/x", "")
        .sync()
        .exits(2)
        .complains("name the folder");
}

#[test]
fn a_publisher_that_is_restored_from_a_backup_goes_on_above_its_nodes() {
    let publisher = publisher(2);
    let node = publisher.node();
    let copy = |script: &str| {
        publisher
            .command("sh")
            .current_dir(publisher.path(""))
            .args(["-ec", script])
            .run()
            .succeeds()
    };
    publisher.sync().succeeds();
    copy("mkdir backup; cp -a var www backup");
    for count in 3..6 {
        with_users(&publisher, count).sync().succeeds();
    }
    node.sync().succeeds();
    wait_until("the clock has passed the node's serial", || {
        copy("rm -r var www; cp -a backup/* .");
        with_users(&publisher, 1).sync().succeeds();
        node.sync().status.success()
    });
    assert_eq!(count_users(&node), 1);
}
