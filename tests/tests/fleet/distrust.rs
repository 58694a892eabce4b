//! What a node does not believe. Its cache stays.

use std::fs;

use sup_tests::Run;

use crate::people::{count_users, publisher, with_users};

#[test]
fn a_snapshot_that_is_altered_cut_old_or_not_ours_is_refused() {
    let (publisher, stranger) = (publisher(2), publisher(2));
    let mut versions = Vec::new();
    let node = publisher.node();
    for count in [2, 3, 4] {
        with_users(&publisher, count).sync().succeeds();
        versions.push(publisher.snapshot());
        if count == 3 {
            node.sync().succeeds();
        }
    }
    stranger.sync().succeeds();
    let next = &versions[2];
    let flipped = |at: usize| {
        let mut bytes = next.clone();
        bytes[at] ^= 2;
        bytes
    };
    for (bytes, complaint) in [
        (flipped(13), "has a bad signature"),
        (flipped(21), "has a bad signature"),
        (flipped(8), "a later release's"),
        (flipped(next.len() - 1), "differs from what was signed"),
        (next[..next.len() - 1].to_vec(), "is cut short"),
        (next[..50].to_vec(), "is cut short"),
        (b"<html>".to_vec(), "is not one of SUP's"),
        (Vec::new(), "is not one of SUP's"),
        (versions[0].clone(), "it is an old copy"),
        (
            stranger.snapshot(),
            &format!("is signed with the key {}", stranger.public_key),
        ),
    ] {
        publisher.offer_only(bytes);
        node.failing_sync().complains(complaint);
        node.builder(&["sync", "--force"]).run().exits(1);
    }
    node.write("var/state/snapshot.json", "{");
    fs::write(publisher.file(), &versions[0]).unwrap();
    node.failing_sync().complains("it is an old copy");
    node.write("var/state/snapshot-serial.json", "{")
        .failing_sync()
        .complains("it is an old copy");
    fs::remove_file(node.path("var/state/snapshot-serial.json")).unwrap();

    fs::write(publisher.file(), next).unwrap();
    node.configure("source.max_reply_size = 100")
        .failing_sync()
        .complains("is larger than 100 B");
    node.configure("").sync().succeeds();
    fs::remove_file(publisher.file()).unwrap();
    node.failing_sync().complains("there is no snapshot at");
    assert_eq!(count_users(&node), 4);
}

#[test]
fn a_node_stays_with_its_cluster_until_it_is_told_another() {
    let publisher = publisher(2);
    let node = publisher.node();
    publisher
        .publish_to(&publisher.url(), "cluster = 'east'")
        .sync()
        .succeeds();
    node.configure("source.cluster = 'west'")
        .sync()
        .exits(1)
        .complains("is for the cluster \"east\"");
    node.configure("").sync().succeeds();
    publisher
        .publish_to(&publisher.url(), "cluster = 'west'")
        .sync()
        .succeeds();
    node.failing_sync().complains("this node is in \"east\"");
    node.configure("source.cluster = 'west'").sync().succeeds();
}

#[test]
fn a_key_is_rotated_and_one_that_is_withdrawn_counts_at_once() {
    let (publisher, next) = (publisher(2), publisher(2));
    let node = publisher.node();
    let trust = |keys: &[&String]| node.configure(&format!("source.public_keys = {keys:?}"));
    publisher.sync().succeeds();
    trust(&[&publisher.public_key, &next.public_key])
        .sync()
        .succeeds();
    trust(&[&next.public_key])
        .failing_sync()
        .complains("not in [source] public_keys");

    fs::copy(next.path("signing-key"), publisher.path("signing-key")).unwrap();
    publisher.sync().succeeds().says("> snapshot: write");
    node.sync().succeeds();
    node.configure("source.public_keys = ['AAAA']")
        .sync()
        .exits(2)
        .complains("keygen");
}

#[test]
fn a_node_applies_its_own_limits_on_names_and_ids() {
    let publisher = publisher(0);
    publisher.map(
        "passwd",
        "low:x:700:62000::/:/bin/sh\n123:x:61001:62000::/:/bin/sh\nann:x:61002:62000::/:/bin/sh\n",
    );
    publisher
        .configure("accounts = { min_id = 700, allow_numeric_names = true }")
        .sync()
        .succeeds();
    let node = publisher.node();
    node.configure("accounts.home = '/scratch/%u'");
    node.sync()
        .succeeds()
        .complains("uid 700 is below min_id")
        .complains("is all digits");
    node.getent(&["passwd"])
        .prints("ann:x:61002:62000::/scratch/ann:/bin/sh\n");
}
