//! Polls that find nothing new, mirrors, and a node that is cut off.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use sup_tests::loopback::{ClosedPort, wait_until};
use sup_tests::{Run, ssh_key};

use crate::people::{count_users, publisher, with_users};

#[test]
fn an_unchanged_poll_reports_the_same_and_still_notices_what_changed_on_the_node() {
    let publisher = publisher(3);
    publisher.sync().succeeds();
    let node = publisher.node();
    node.configure("accounts.min_id = 61001\naccess.sudo = ['nobody-has-it']");
    let json = || node.builder(&["sync", "--json"]).run().succeeds().json();
    let (first, second) = (json(), json());
    assert_eq!(second["result"], "unchanged");
    for field in ["refused", "warnings", "totals"] {
        assert_eq!(first[field], second[field]);
    }
    assert_eq!(
        (
            &second["refused"][0]["name"],
            &second["warnings"][0]["cause"]
        ),
        (&"u0".into(), &"grants-nothing".into())
    );
    node.builder(&["sync", "--strict"]).run().exits(1);

    node.configure("").sync().succeeds().says("+ user u0");
    node.unchanged_by(|node| node.sync().succeeds());
    let cache = fs::read(node.cache()).unwrap();
    let damages: [&dyn Fn(); 4] = [
        &|| fs::remove_file(node.cache()).unwrap(),
        &|| fs::set_permissions(node.cache(), Permissions::from_mode(0o600)).unwrap(),
        &|| fs::write(node.cache(), vec![0; cache.len()]).unwrap(),
        &|| {
            let copy = node.path("var/state/snapshot");
            fs::write(&copy, &fs::read(&copy).unwrap()[..300]).unwrap();
            fs::remove_file(node.cache()).unwrap();
        },
    ];
    for damage in damages {
        damage();
        node.sync().succeeds().says("Published");
        assert_eq!(fs::read(node.cache()).unwrap(), cache);
    }
}

#[test]
fn the_places_are_tried_in_turn_past_one_that_is_down_or_behind() {
    let (publisher, down) = (publisher(2), ClosedPort::reserve());
    publisher.sync().succeeds();
    publisher.write("mirror", publisher.snapshot());
    with_users(&publisher, 3).sync().succeeds();
    let node = publisher.node();
    node.sync().succeeds();

    with_users(&publisher, 4).sync().succeeds();
    let mirror = format!("file://{}", publisher.path("mirror").display());
    let urls = [
        format!("http://me:hunter2@{}/s", down.address()),
        mirror,
        publisher.url(),
    ];
    let sync = node
        .configure(&format!("source.url = {urls:?}"))
        .sync()
        .succeeds();
    sync.complains("cannot connect")
        .complains("an old copy")
        .never_shows("hunter2");
    assert_eq!(count_users(&node), 4);
    node.builder(&["config"])
        .run()
        .succeeds()
        .never_shows("hunter2");
}

#[test]
fn a_node_that_is_cut_off_serves_on_and_with_max_age_gives_no_more_keys() {
    let publisher = publisher(2);
    publisher.sync().succeeds();
    let node = publisher.node();
    let keys = || node.builder(&["keys", "u0"]).run();
    node.configure("source.max_age = '1h'\nstatus.metrics_file = 'sup.prom'")
        .sync()
        .succeeds();
    assert!(
        fs::read_to_string(node.path("sup.prom"))
            .unwrap()
            .contains("\nsup_snapshot_signed_timestamp_seconds 1")
    );

    fs::remove_file(publisher.file()).unwrap();
    node.sync().exits(1);
    keys().succeeds().prints(&(ssh_key(0) + "\n"));
    node.builder(&["status"])
        .run()
        .exits(1)
        .says("of default, signed 20");

    node.configure("source.max_age = '1s'").sync().exits(1);
    wait_until("the keys have expired", || keys().stdout.is_empty());
    keys().exits(1).complains("max_age");
    node.builder(&["status"])
        .run()
        .complains("nobody's keys work");
    assert_eq!(count_users(&node), 2);

    node.configure("").sync().exits(1);
    keys().succeeds().says("ssh-ed25519");
}

#[test]
fn a_mirror_that_has_stopped_is_passed_once_its_snapshot_is_old() {
    let publisher = publisher(3);
    publisher.sync().succeeds();
    publisher.write("mirror", publisher.snapshot());
    let urls = [
        format!("file://{}", publisher.path("mirror").display()),
        publisher.url(),
    ];
    let node = publisher.node();
    node.configure(&format!("source.url = {urls:?}"))
        .sync()
        .succeeds();
    with_users(&publisher, 2).sync().succeeds();
    node.sync().succeeds().says("No change");
    node.configure(&format!("source = {{ url = {urls:?}, max_age = '2s' }}"));
    wait_until("the node looks further", || {
        node.sync().stdout.contains("- user u2")
    });
}
