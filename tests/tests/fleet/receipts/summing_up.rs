//! What `fleet` makes of honest nodes.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use sup_tests::{Run, Running, artifacts};

use super::{collect, collecting, folder_url, node, node_to, states};
use crate::people::{is_in, publisher, run, take_down, with_users};
use crate::wrong_clock::{HOUR, run_at};

#[test]
fn each_node_is_named_by_its_state_in_text_json_and_metrics() {
    let publisher = collecting("nodes = ['gpu[01-05]', 'login1']");
    let nodes = ["gpu01", "GPU02", "gpu03", "gpu04", "other"].map(|it| node(&publisher, it));
    with_users(&publisher, 4).sync().succeeds();
    for node in &nodes[..3] {
        node.sync().succeeds();
    }
    run(&nodes[2], "rollback").succeeds();
    let expected = "current gpu[01-02]; failing gpu03; lagging gpu04; never_answered gpu05,login1";
    assert_eq!(states(&publisher), expected);

    let metrics = publisher.path("fleet.prom");
    let command = format!("fleet --metrics {}", metrics.display());
    (run(&publisher, &command).exits(1))
        .says("2 of 6 nodes up to date")
        .says("gpu03: the rollback")
        .says("keys taken on trust:    gpu[01-04]")
        .says("not in `nodes`:         other")
        .complains("not up to date: gpu[03-05],login1");
    let text = fs::read_to_string(&metrics).unwrap();
    assert!(text.contains("sup_fleet_nodes{state=\"never_answered\"} 2\n"));
    assert!(text.contains("sup_fleet_node_behind{node=\"gpu04\",state=\"lagging\"} 1\n"));

    collect(&publisher, "nodes = ['gpu[01-02]']");
    run(&publisher, &command).succeeds().has_no_complaint();
    assert!(
        fs::read_to_string(&metrics)
            .unwrap()
            .contains("\nsup_fleet_up_to_date 1\n")
    );
    let later = run_at(&publisher, HOUR, "fleet --json").exits(1).json();
    assert_eq!(later["hostlists"]["silent"], "gpu[01-02]");
    let _down = take_down(&publisher, "receipts");
    run(&publisher, &command).exits(1).complains("cannot list");
    assert!(
        fs::read_to_string(&metrics)
            .unwrap()
            .contains("\nsup_fleet_up_to_date 0\n")
    );
}

#[test]
fn a_node_with_a_failing_target_or_a_refusing_guard_is_not_up_to_date() {
    let publisher = collecting("");
    with_users(&publisher, 60).sync().succeeds();
    let node = node(&publisher, "a");
    node.write("maps", "no folder");
    node.configure("target.text.dir = 'maps'").sync().exits(4);
    assert_eq!(states(&publisher), "failing a");
    node.configure("access.login = ['core']").sync().exits(3);
    let json = run(&publisher, "fleet --json").exits(1).json();
    assert_eq!(json["nodes"][0]["health"]["problems"][0]["cause"], "guard");
    assert_eq!(json["nodes"][0]["health"]["unrevoked"], 58);
    node.configure("").sync().succeeds();
    assert_eq!(states(&publisher), "current a");
}

#[test]
fn nothing_passes_while_the_fleet_is_empty_or_the_publisher_has_something_unsent() {
    let publisher = publisher(60);
    run(&publisher, "fleet").exits(2).complains("receipts_url");
    run(collect(&publisher, ""), "fleet")
        .exits(1)
        .complains("has signed no snapshot");
    publisher.sync().succeeds();
    run(&publisher, "fleet")
        .exits(1)
        .complains("no node has written");
    let node = node(&publisher, "a");
    run(&node, "fleet").exits(2).complains("publisher");

    let bring_up = take_down(&publisher, "www");
    run(&publisher, "lock u1").exits(4);
    run(&publisher, "fleet")
        .exits(1)
        .complains("did not go out");
    bring_up();
    publisher.sync().succeeds();
    assert_eq!(states(&publisher), "lagging a");
    with_users(&publisher, 10).sync().exits(3);
    node.sync().succeeds();
    run(&publisher, "fleet")
        .exits(1)
        .says("1 of 1")
        .complains("held a change back");
    run(&publisher, "unlock --wait u2").succeeds();

    with_users(&publisher, 60).write("maps", "no folder");
    publisher
        .configure("target.text.dir = 'maps'")
        .sync()
        .exits(4);
    run(&publisher, "lock u2 --wait 1ms")
        .exits(4)
        .says("lagging");
    node.sync().succeeds();
    assert_eq!(states(&publisher), "current a");
    run(&publisher, "fleet").succeeds();
}

#[test]
fn wait_ends_when_the_last_node_has_the_lock_and_says_who_has_not() {
    let publisher = collecting("nodes = ['n[1-2]']");
    let nodes = ["n1", "n2"].map(|it| node(&publisher, it));
    run(&publisher, "lock u0 --wait soon").exits(2);
    run(&publisher, "lock --wait").exits(2);
    assert!(is_in(&publisher, "u0"));
    let impatient = run(&publisher, "lock u0 --wait 100ms").exits(4);
    impatient.says("Placed").complains("not up to date: n[1-2]");

    for command in [
        "lock u1 --wait 2m",
        "unlock --wait=2m u1",
        "fleet --wait 2m",
    ] {
        if command.starts_with("fleet") {
            with_users(&publisher, 4).sync().succeeds();
        }
        let mut waiting = publisher.builder(&Vec::from_iter(command.split(' ')));
        let mut waiting = waiting
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(waiting.stderr.take().unwrap()).lines();
        assert!(lines.any(|it| it.unwrap().starts_with("waiting: 0 of 2 nodes")));
        nodes[0].sync().succeeds();
        assert!(waiting.try_wait().unwrap().is_none());
        nodes[1].sync().succeeds();
        assert!(waiting.wait().unwrap().success(), "{command}");
    }
}

#[test]
fn signing_again_makes_no_node_lag_but_a_change_that_is_undone_does() {
    let publisher = collecting("");
    let _early = node(&publisher, "n1");
    collect(&publisher, "resign_after = '1ms'");
    run_at(&publisher, 5, "sync").succeeds().says("sign again");
    collect(&publisher, "");
    let late = node(&publisher, "n2");
    assert_eq!(states(&publisher), "current n[1-2]");
    run(&publisher, "lock u1").succeeds();
    run(&publisher, "unlock u1").succeeds();
    late.sync().succeeds();
    assert_eq!(states(&publisher), "current n2; lagging n1");
}

#[test]
fn a_lock_that_was_placed_under_a_broken_configuration_is_unsent() {
    let publisher = collecting("");
    let _node = node(&publisher, "a");
    run(publisher.configure("broken"), "lock u1").exits(4);
    let outcome = run(publisher.configure(""), "fleet").exits(1);
    outcome.complains("has not gone out");
}

#[test]
fn watching_nodes_confirm_a_lock() {
    let publisher = collecting("nodes = ['n[1-2]']");
    let url = folder_url(&publisher);
    let nodes = ["n1", "n2"].map(|it| node_to(&url, &publisher, it, "poll = '100ms'"));
    let _watching = nodes
        .each_ref()
        .map(|it| Running::start(it, "sync --watch"));
    run(&publisher, "fleet --wait 2m").succeeds();
    run(&publisher, "lock u1 --wait 2m").succeeds();
    assert!(nodes.iter().all(|it| !is_in(it, "u1")));
}

#[test]
fn a_grant_goes_by_the_node_name() {
    let publisher = collecting("");
    publisher.configure("access.login = ['core']");
    run(&publisher, "sync --force").succeeds();
    run(&publisher, "grant u2 --until 1h --nodes gpu[1-2]").succeeds();
    for (name, is_let_in) in [("gpu2", true), ("gpu3", false)] {
        let node = node(&publisher, name);
        assert_eq!(is_in(&node, "u2"), is_let_in);
        run(&node, "lock u0").succeeds();
        assert_eq!(is_in(&node, "u2"), is_let_in);
    }
}

#[test]
fn settings_that_cannot_work_are_refused() {
    let publisher = publisher(1);
    let folder = "receipts_url = 'file:///r/'";
    for (settings, complaint) in [
        ("nodes = ['a']".into(), "receipts_url"),
        (
            "receipts_url = 'https://example.org/r/'".into(),
            "does not list",
        ),
        (format!("{folder}\nnodes = []"), "is empty"),
        (format!("{folder}\nnodes = ['gpu[4-1]']"), "rising range"),
        (
            format!("{folder}\nnodes = ['n[1-4000000000]']"),
            "more than 100000",
        ),
    ] {
        publisher.publish_to(&publisher.url(), &settings);
        run(&publisher, "fleet").exits(2).complains(complaint);
    }
    for name in ["../a", ".a", "a b", ""] {
        let node = node_to(&folder_url(&publisher), &publisher, name, "");
        node.builder(&["config"])
            .run()
            .exits(2)
            .complains("node_name");
    }
}

#[test]
fn the_committed_samples_are_still_read() {
    let samples = artifacts::checkout().join("tests/tests/formats/samples/receipt-1");
    let publisher = collecting("");
    let settings = format!(
        "receipts_url = 'file://{0}'\nknown_hosts_file = '{0}/known_hosts'",
        samples.display()
    );
    publisher.publish_to(&publisher.url(), &settings);
    let json = run(&publisher, "fleet --json").exits(1).json();
    assert_eq!(json["hostlists"]["silent"], "gpu[1-2]");
    assert_eq!(json["nodes"][0]["serial"], 1_700_000_001);
    assert_eq!(json["nodes"][1]["health"]["unrevoked_users"][0], "boris");
}

#[test]
fn wait_does_not_pass_while_a_sync_is_still_reading() {
    let publisher = collecting("");
    node(&publisher, "n1");
    let passwd = publisher.path("source/passwd");
    let being_written = fs::File::options().append(true).open(passwd).unwrap();
    let mut sync = publisher.builder(&["-q", "sync"]).spawn().unwrap();
    let mark = publisher.path("var/state/turns");
    sup_tests::loopback::wait_until("it reads", || mark.metadata().unwrap().len() > 0);
    let waited = run(&publisher, "fleet --wait 1ms");
    drop(being_written);
    assert!(sync.wait().unwrap().success());
    waited.exits(1).complains("still reading the source");
    run(&publisher, "fleet --wait 1m").succeeds();
}

#[test]
fn wait_has_a_watching_publisher_read_again() {
    let publisher = collecting("");
    let url = folder_url(&publisher);
    let node = node_to(&url, &publisher, "n1", "poll = '100ms'");
    let _watching = [&*publisher, &node].map(|it| Running::start(it, "sync --watch"));
    run(&publisher, "fleet --wait 2m").succeeds();
    for users in [2, 5, 4] {
        with_users(&publisher, users);
        run(&publisher, "fleet --wait 40s").succeeds();
        assert_eq!(crate::people::count_users(&node), users as usize);
    }
}
