//! The publisher judges the directory, and a node only what its own settings do.

use sup_tests::Run;

use crate::people::{count_users, is_in, publisher, with_users};

#[test]
fn a_node_follows_a_loss_that_the_publisher_forced_but_not_one_of_its_own() {
    let publisher = publisher(60);
    publisher.sync().succeeds();
    let node = publisher.node();
    node.sync().succeeds();

    with_users(&publisher, 30).sync().exits(3);
    node.sync().succeeds().says("No change");
    publisher.builder(&["sync", "--force"]).run().succeeds();
    node.configure("access.login = ['core']")
        .sync()
        .exits(3)
        .complains("58 of 60 active users");
    node.configure("").sync().succeeds();
    assert_eq!(count_users(&node), 30);

    node.configure("access.login = ['core']").sync().exits(3);
    node.sync().exits(3);
    node.builder(&["sync", "--force"]).run().succeeds();
    node.sync().succeeds();

    publisher
        .map("group", "all:x:62001:\n")
        .builder(&["sync", "--force"])
        .run()
        .succeeds();
    node.sync().exits(3).complains("no users");
    assert_eq!(count_users(&node), 2);
}

#[test]
fn the_publisher_weighs_those_too_whom_only_other_nodes_let_in() {
    let publisher = publisher(60);
    publisher
        .configure("access.login = ['core']")
        .sync()
        .succeeds();
    with_users(&publisher, 30)
        .sync()
        .exits(3)
        .complains("30 of 60 active users");
    let status = publisher.builder(&["status", "--json"]).run().json();
    assert_eq!(status["unrevoked"].as_array().unwrap().len(), 30);
    let dry_run = publisher.builder(&["sync", "--dry-run"]).run().exits(3);
    dry_run.says("> snapshot: on other nodes, take from u59 their account");
    let expired = (30..60).map(|n| format!("u{n}:*::::::20000:\n"));
    with_users(&publisher, 60).map("shadow", String::from_iter(expired));
    publisher.sync().exits(3).complains("30 of 60 active users");
    std::fs::remove_file(publisher.cache()).unwrap();
    publisher.configure("").sync().exits(3);
    let node = publisher.node();
    node.configure("access.login = true").sync().succeeds();
    assert!(is_in(&node, "u59"));
    publisher
        .builder(&["sync", "--force"])
        .run()
        .succeeds()
        .says("> snapshot: write");
    publisher.sync().succeeds();
}

#[test]
fn a_node_weighs_new_sudoers_in_a_group_that_only_it_names() {
    let publisher = publisher(2);
    publisher.sync().succeeds();
    let node = publisher.node();
    node.configure("access.sudo = ['all']").sync().succeeds();
    with_users(&publisher, 20).sync().succeeds();
    node.sync().exits(3).complains("add 18 sudoers");
}

#[test]
fn the_publisher_weighs_returns_on_other_nodes_and_they_follow_its_force() {
    let publisher = publisher(60);
    let expired = (30..60).map(|n| format!("u{n}:*::::::20000:\n"));
    publisher.map("shadow", String::from_iter(expired));
    publisher
        .configure("access.login = ['core']")
        .sync()
        .succeeds();
    let node = publisher.node();
    node.configure("access.login = true").sync().succeeds();
    publisher
        .map("shadow", "")
        .sync()
        .exits(3)
        .complains("30 of 30 parked");
    publisher.builder(&["sync", "--force"]).run().succeeds();
    node.sync().succeeds();
    node.getent(&["passwd", "u59"]).says("/bin/sh");
}

#[test]
fn losses_that_could_not_be_sent_add_up_until_they_are_forced() {
    let publisher = publisher(40);
    publisher.sync().succeeds();
    let (www, away) = (publisher.path("www"), publisher.path("away"));
    std::fs::rename(&www, &away).unwrap();
    publisher.write("www", "not a folder");
    with_users(&publisher, 34).sync().exits(4);
    publisher.sync().exits(4);
    with_users(&publisher, 28)
        .sync()
        .exits(3)
        .complains("12 of 40 active users");
    publisher.builder(&["sync", "--force"]).run().exits(4);
    with_users(&publisher, 23).sync().exits(4);

    std::fs::remove_file(&www).unwrap();
    std::fs::rename(&away, &www).unwrap();
    publisher.sync().succeeds();
    with_users(&publisher, 18).sync().succeeds();
}
