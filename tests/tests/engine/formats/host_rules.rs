//! The snapshot's additions `host-rules` and `host-rules-barred`.

use std::fs;

use sup_tests::{Site, artifacts};

use super::opening;

#[test]
fn a_snapshots_host_rules_still_decide_for_each_host() {
    let sample = artifacts::checkout().join("tests/tests/formats/samples/host-rules-1");
    for (host, expected) in [
        ("login1", "ann dev s03"),
        ("gpu1", "ann eve fay"),
        ("stranger", "ann"),
    ] {
        let (node, read) = (Site::new(), |name| fs::read(sample.join(name)).unwrap());
        node.write("www/sup.snapshot", read("sup.snapshot"))
            .write("public-key", read("public-key"))
            .configure(&format!("[access]\nhost_name = '{host}'"));
        opening::snapshot(&node);
        let passwd = node.getent(&["passwd"]).stdout;
        let names = passwd.lines().filter_map(|it| it.split(':').next());
        assert_eq!(Vec::from_iter(names).join(" "), expected, "{host}");
    }
}
