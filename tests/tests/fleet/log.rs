//! What the logs of a publisher and of a node say of each other.

use serde_json::{Value, json};
use sup_tests::{Run, Site, ssh_key};

use super::people::publisher;

fn entries(site: &Site, name: &str) -> Vec<Value> {
    let log = site.builder(&["log", "--json", name]).run().succeeds();
    let lines = log.stdout.lines();
    lines.map(|it| serde_json::from_str(it).unwrap()).collect()
}

fn last(site: &Site, name: &str, kind: &str) -> Value {
    let mut all = entries(site, name).into_iter();
    all.rfind(|it| it["kind"] == kind).unwrap()
}

#[track_caller]
fn applied_serial(node: &Site) -> Value {
    node.sync().succeeds();
    let status = node.builder(&["status", "--json"]).run().json();
    Some(status["snapshot"]["serial"].clone())
        .filter(Value::is_u64)
        .unwrap()
}

#[test]
fn both_ends_log_a_lock_under_the_serial_that_carried_it() {
    let publisher = publisher(3);
    publisher.sync().succeeds();
    let node = publisher.node();
    let first = applied_serial(&node);
    let lock = ["lock", "u1", "--reason", "INC-3"];
    publisher.builder(&lock).run().succeeds();
    let second = applied_serial(&node);
    assert_ne!(first, second);
    for site in [&*publisher, &node] {
        assert_eq!(entries(site, "u1")[0]["serial"], first);
        assert_eq!(last(site, "u1", "user")["serial"], second);
        assert_eq!(last(site, "u1", "override")["serial"], second);
    }
    let inherited = last(&node, "u1", "override");
    assert_eq!(inherited["inherited"], true);
    assert!(inherited["actor"].is_null());
}

#[test]
fn a_change_that_only_nodes_see_is_logged_once_and_gets_its_serial_when_it_is_out() {
    let publisher = publisher(3);
    publisher.configure("[access]\nlogin = ['core']\n");
    publisher.sync().succeeds();
    let node = publisher.node();
    node.configure("[access]\nlogin = ['all']\n")
        .sync()
        .succeeds();
    let users = |name| {
        entries(&publisher, name)
            .into_iter()
            .filter(|it| it["kind"] == "user")
    };
    assert_eq!(users("u0").count(), 1);

    let keys = [0, 1, 9].map(ssh_key);
    publisher.map(
        "sshkey",
        format!("u0:{}\nu1:{}\nu2:{}\n", keys[0], keys[1], keys[2]),
    );
    let key = std::fs::read(publisher.path("signing-key")).unwrap();
    std::fs::write(publisher.path("signing-key"), "").unwrap();
    let before = users("u2").count();
    publisher.sync().exits(4);
    publisher.sync().exits(4);
    assert_eq!(last(&publisher, "u2", "user")["serial"], Value::Null);
    std::fs::write(publisher.path("signing-key"), key).unwrap();
    publisher.sync().succeeds();
    assert_eq!(users("u2").count(), before + 1);

    let serial = applied_serial(&node);
    let (sent, applied) = (last(&publisher, "u2", "user"), last(&node, "u2", "user"));
    assert_eq!(
        json!([sent["elsewhere"], sent["serial"]]),
        json!([true, serial])
    );
    for field in ["keys_gained", "keys_lost", "details", "serial"] {
        assert!(
            !sent[field].is_null() && sent[field] == applied[field],
            "{field}"
        );
    }
}

#[test]
fn a_rollback_of_what_only_nodes_see_is_logged() {
    let publisher = publisher(3);
    publisher.configure("[access]\nlogin = ['core']\n");
    publisher.sync().succeeds();
    publisher.map("sshkey", "").sync().succeeds();
    publisher.builder(&["rollback"]).run().succeeds();
    let entry = last(&publisher, "u2", "user");
    assert_eq!(
        json!([entry["by"], entry["details"]]),
        json!(["rollback", ["gains 1 key"]])
    );
    assert!(entry["serial"].is_u64());
}
