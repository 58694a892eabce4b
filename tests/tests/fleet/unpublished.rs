//! While a publisher cannot publish, it names those whom the nodes still let in.

use std::fs;

use sup_tests::{Publisher, Site, ssh_key};

use crate::people::{publisher, with_users};
use crate::wrong_clock::run_at;

/// Only u0 and u1 exist on the publisher itself.
fn published() -> Publisher {
    let publisher = publisher(6);
    publisher.configure("access.login = ['core']\nstatus.metrics_file = 'sup.prom'");
    publisher.sync().succeeds();
    publisher
}

fn unrevoked(site: &Site) -> Vec<String> {
    let status = run_at(site, 0, "status --json").json();
    let all = status["unrevoked"].as_array().unwrap().iter();
    Vec::from_iter(all.map(|it| it["user"].as_str().unwrap().into()))
}

#[test]
fn they_are_named_in_every_run_though_they_are_not_in_its_own_cache() {
    let publisher = published();
    let folder = publisher.path("www");
    fs::rename(&folder, publisher.path("away")).unwrap();
    publisher.write("www", "no folder");
    publisher.sync().exits(4);
    assert_eq!(unrevoked(&publisher), [""; 0]);

    with_users(&publisher, 5).sync().exits(4).complains("u5");
    let keys = [0, 1, 2, 3].map(|n| format!("u{n}:{}\n", ssh_key(n)));
    publisher.map("sshkey", keys.concat());
    publisher.map("group", "all:x:62001:u0,u1,u2,u4\ncore:x:62002:u0,u1\n");
    for _ in 0..2 {
        publisher.sync().exits(4).complains("the group all");
        assert_eq!(unrevoked(&publisher), ["u3", "u4", "u5"]);
    }
    run_at(&publisher, 0, "doctor").exits(1).says("u5");
    let metrics = fs::read_to_string(publisher.path("sup.prom")).unwrap();
    assert!(metrics.contains("user=\"u5\""), "{metrics}");

    fs::remove_file(&folder).unwrap();
    fs::rename(publisher.path("away"), &folder).unwrap();
    publisher.sync().succeeds();
    assert_eq!(unrevoked(&publisher), [""; 0]);
}

#[test]
fn a_publisher_that_lost_its_record_goes_by_the_snapshot_in_place() {
    let publisher = published();
    run_at(&publisher, 0, "state reset publisher").succeeds();
    with_users(&publisher, 5).sync().exits(4);
    assert_eq!(unrevoked(&publisher), ["u5"]);
}

#[test]
fn a_rollback_that_does_not_reach_the_nodes_names_those_whom_it_takes_out() {
    let publisher = published();
    with_users(&publisher, 7).map("group", "core:x:62002:u0,u1,u2\n");
    publisher.sync().succeeds();
    publisher.write("signing-key", "lost");
    run_at(&publisher, 0, "rollback").exits(4);
    publisher.sync().exits(3);
    assert_eq!(unrevoked(&publisher), ["u2", "u6"]);
}
