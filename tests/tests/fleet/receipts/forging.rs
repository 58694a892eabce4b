//! Whoever can write among the receipts cannot make a node look up to date.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::{collect, collecting, node, receipt, states};
use crate::people::{run, with_users};

#[test]
fn no_file_in_its_place_speaks_for_a_node() {
    let publisher = collecting("");
    let (_victim, other) = (node(&publisher, "a"), node(&publisher, "b"));
    assert_eq!(states(&publisher), "current a,b");
    let old = receipt(&publisher, "a");
    with_users(&publisher, 4).sync().succeeds();
    other.sync().succeeds();
    let others = receipt(&publisher, "b");
    let (line, signature) = (
        others.lines().next().unwrap(),
        old.split_once('\n').unwrap().1,
    );
    let path = publisher.path("receipts/a.receipt");
    let refused = |why: &str| {
        let outcome = run(&publisher, "fleet").exits(1).never_shows("\x1b");
        outcome.says("untrusted (1):          a\n").says(why);
        fs::remove_file(&path)
            .or_else(|_| fs::remove_dir(&path))
            .unwrap();
    };
    for (file, why) in [
        (others.clone(), "a copy of b's"),
        (
            format!("{}\n{signature}", line.replace("\"b\"", "\"a\"")),
            "altered",
        ),
        (format!("{line}\n"), "no receipt"),
        ("\x1b[2J\n".into(), "no receipt"),
        (old.clone() + &"\n".repeat(1 << 20), "over 16 KiB"),
    ] {
        fs::write(&path, file).unwrap();
        refused(why);
    }
    symlink("b.receipt", &path).unwrap();
    refused("a link");
    mknodat(CWD, &path, FileType::Fifo, Mode::RUSR, 0).unwrap();
    refused("a pipe");
    fs::create_dir(&path).unwrap();
    refused("a folder");
    assert_eq!(states(&publisher), "current b; silent a");

    other.configure("source.node_name = 'a'").sync().succeeds();
    refused("--forget");
    fs::write(&path, old).unwrap();
    assert_eq!(states(&publisher), "current b; lagging a");
}

#[test]
fn a_good_receipt_cannot_be_put_back_over_a_bad_one_and_the_node_mends_its_file() {
    let publisher = collecting("");
    let node = node(&publisher, "a");
    with_users(&publisher, 4).sync().succeeds();
    node.sync().succeeds();
    let good = receipt(&publisher, "a");
    run(&node, "rollback").succeeds();
    assert_eq!(states(&publisher), "failing a");
    publisher.write("receipts/a.receipt", good);
    run(&publisher, "fleet")
        .exits(1)
        .says("older than one that was seen");
    node.sync().exits(3);
    assert_eq!(states(&publisher), "failing a");
}

#[test]
fn a_receipt_for_another_cluster_or_publisher_is_not_believed() {
    let publisher = collecting("");
    let (west, twin) = (collecting("cluster = 'west'"), collecting(""));
    with_users(&twin, 5).sync().succeeds();
    for (other, why) in [(west, "\"west\""), (twin, "did not sign")] {
        node(&other, "a");
        publisher.write("receipts/a.receipt", receipt(&other, "a"));
        run(&publisher, "fleet").exits(1).says(why);
    }
}

#[test]
fn a_reinstalled_node_and_a_retired_one_are_forgotten_and_the_keys_outlive_a_restore() {
    let publisher = collecting("");
    let _first = [node(&publisher, "n1"), node(&publisher, "n2")];
    assert_eq!(states(&publisher), "current n[1-2]");
    let backup = publisher.path("backup").display().to_string();
    run(&publisher, &format!("backup {backup}")).succeeds();
    fs::remove_dir_all(publisher.path("var")).unwrap();
    run(&publisher, &format!("restore {backup}")).succeeds();
    with_users(&publisher, 4).sync().succeeds();

    let _reinstalled = node(&publisher, "n1");
    assert_eq!(states(&publisher), "lagging n2; untrusted n1");
    run(&publisher, "fleet --forget n3").exits(2);
    run(&publisher, "fleet --forget n[1-3]")
        .succeeds()
        .says("n[1-2]");
    run(&publisher, "log").says("forgot the key of n[1-2]");
    assert_eq!(states(&publisher), "current n1");
    let _impostor = node(&publisher, "n1");
    collect(&publisher, "nodes = ['n[1-2]']");
    assert_eq!(states(&publisher), "never_answered n2; untrusted n1");
}

#[test]
fn nodes_that_share_a_key_are_pointed_out() {
    let publisher = collecting("");
    let (image, _own) = (node(&publisher, "n1"), node(&publisher, "n3"));
    image.configure("source.node_name = 'n2'").sync().succeeds();
    run(&publisher, "fleet")
        .succeeds()
        .complains("n[1-2] share one key");
}
