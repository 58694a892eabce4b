//! The snapshot's table `sudo-rules`.

use std::fs;

use sup_tests::{Site, artifacts};

use super::{opening, run};

#[test]
fn a_snapshot_still_has_its_sudo_rules_and_what_their_names_mean() {
    let sample = artifacts::checkout().join("tests/tests/formats/samples/sudo-rules-1");
    let node = Site::new();
    node.write(
        "www/sup.snapshot",
        fs::read(sample.join("sup.snapshot")).unwrap(),
    )
    .write("public-key", fs::read(sample.join("public-key")).unwrap());
    opening::snapshot(&node);
    run(&node, "log")
        .says("sudo rule defaults")
        .says("user %ops")
        .says("as group adm")
        .says("order 5")
        .says("from 2020-01-01");
    node.configure("node.sudo_rules = true");
    run(&node, "explain ann").says("NOPASSWD: /usr/bin/id -u");
    run(&node, "explain bob").says("no sudo rule");
}
