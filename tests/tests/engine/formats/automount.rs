//! The snapshot's table `automount`.

use std::fs;

use sup_tests::{Site, artifacts};

use super::{opening, run};

#[test]
fn a_snapshot_still_gives_its_mounts() {
    let (node, sample) = (
        Site::new(),
        artifacts::checkout().join("tests/tests/formats/samples/automount-1"),
    );
    node.write(
        "www/sup.snapshot",
        fs::read(sample.join("sup.snapshot")).unwrap(),
    );
    node.write("public-key", fs::read(sample.join("public-key")).unwrap());
    opening::snapshot(&node);
    run(&node, "explain /home").says("/home: map --timeout=60");
    run(&node, "explain /home/ann").says("/home/*: -rw s:/home/&");
    run(&node, "explain /srv/apps").says("/srv/apps: / -ro s:/apps /doc -ro a,b:/doc");
    run(&node, "explain /net").says("/net: map -hosts soft");
}
