//! A head and its deltas, beside a snapshot that is behind them.

use std::fs;

use sup_tests::{Site, artifacts};

use super::{opening, run};

#[test]
fn the_deltas_still_lead_from_the_snapshot_to_the_head() {
    let node = Site::new();
    let sample = artifacts::checkout().join("tests/tests/formats/samples/deltas-1");
    for ending in ["", ".head", ".delta-0", ".delta-1"] {
        let name = format!("sup.snapshot{ending}");
        node.write(&format!("www/{name}"), fs::read(sample.join(name)).unwrap());
    }
    node.write("public-key", fs::read(sample.join("public-key")).unwrap());
    opening::snapshot(&node);
    run(&node, "lock --list").says("cy");
    node.getent(&["passwd", "abe"]).says("/bin/sh");
    node.getent(&["passwd", "bo"]).exits(2);
    node.getent(&["group", "R&D"])
        .prints("R&D:x:73502:abe,ann\n");
}
