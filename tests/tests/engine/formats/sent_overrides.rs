//! The snapshot's additions `overrides` and `stuck`.

use std::fs;

use sup_tests::{Run, Site, artifacts};

use super::{opening, run};

#[test]
fn a_snapshot_still_carries_its_locks_and_tells_that_its_publisher_is_stuck() {
    let node = Site::new();
    let sample = artifacts::checkout().join("tests/tests/formats/samples/overrides-1");
    for (name, path) in [
        ("sup.snapshot", "www/sup.snapshot"),
        ("public-key", "public-key"),
    ] {
        node.write(path, fs::read(sample.join(name)).unwrap());
    }
    opening::snapshot(&node);
    let listed = |command| {
        let list = run(&node, command).json();
        let rows = list.as_array().unwrap().iter();
        Vec::from_iter(rows.map(|it| format!("{} {} {}", it["name"], it["kind"], it["end"])))
    };
    assert_eq!(
        listed("lock --list --json"),
        [
            r#""u1" "lock" false"#,
            r#""u2" "lock" true"#,
            r#""u3" "disabled" false"#
        ]
    );
    run(&node, "grant --list").says("u4 (uid 73104): login and sudo on login[1-2]");
    node.getent(&["passwd", "u0"]).says("/bin/sh");
    node.getent(&["passwd", "u1"]).says("nologin");
    let status = node.builder(&["status"]).run().exits(1);
    status.complains("its guard refuses (it would take away");
}
