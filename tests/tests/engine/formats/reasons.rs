//! The snapshot's addition `refusal-reasons`.

use std::fs;

use sup_tests::{Site, artifacts};

use super::{opening, run};

#[test]
fn a_snapshot_still_tells_why_its_publisher_kept_a_record_out() {
    let (node, sample) = (
        Site::new(),
        artifacts::checkout().join("tests/tests/formats/samples/reasons-1"),
    );
    node.write(
        "www/sup.snapshot",
        fs::read(sample.join("sup.snapshot")).unwrap(),
    );
    node.write("public-key", fs::read(sample.join("public-key")).unwrap());
    opening::snapshot(&node);
    run(&node, "explain low").says("its uid 612 is below min_id");
    run(&node, "explain bare").says("its shell is not an absolute path");
    run(&node, "explain lab").says("its gid 50 is below min_id");
}
