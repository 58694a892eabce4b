//! Pushed records, of which the later ones are lost.

use std::thread;

use serde_json::{Value, json};
use sup_tests::loopback::wait_until;
use sup_tests::scim::TOKEN;
use sup_tests::{Publisher, Site, ssh_key};

use super::{lose, may_log_in, run, run_all, unpacked};

const POSIX: &str = "urn:ietf:params:scim:schemas:extension:posix:2.0:User";

fn replace(path: &str, value: Value) -> Value {
    json!([{"op": "replace", "path": path, "value": value}])
}

#[test]
fn it_is_taken_while_pushes_arrive_and_holds_no_secret() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut pusher = receiver.connect();
    let secrets =
        json!({"userName": "ann", "password": "hunter2", "urn:x": {"shadow": "$6$hunter2"}});
    pusher.create("/Users", secrets);
    let erased = pusher.create("/Users", json!({"userName": "bo", "title": "hunter2"}));
    pusher.patch(
        &format!("/Users/{erased}"),
        replace("title", "none".into()),
        200,
    );
    thread::scope(|scope| {
        scope.spawn(|| (0..60).for_each(|n| _ = pusher.add_user(&format!("u{n}"))));
        run_all(&site, &["backup backup"; 4]);
    });
    run_all(&site, &["backup backup"]);
    assert!(
        ["hunter2", TOKEN]
            .iter()
            .all(|it| !unpacked(&site).contains(it))
    );
    run(&site, "restore backup")
        .succeeds()
        .says("Kept this host's pushed records");
    drop(receiver);

    // A `serve` that starts after the loss makes an empty database.
    lose(&site, "var");
    let receiver = site.serve(&[]);
    run(&site, "restore backup")
        .exits(1)
        .complains("Stop it first");
    drop(receiver);
    run(&site, "restore backup")
        .succeeds()
        .complains("lets in anybody who was deactivated");
    run_all(&site, &["sync"]);
    assert!(may_log_in(&site, "u59"));
    let receiver = site.serve(&[]);
    (receiver.connect()).patch(
        &format!("/Users/{erased}"),
        replace("active", false.into()),
        200,
    );
    wait_until("bo is parked", || !may_log_in(&site, "bo"));
}

#[test]
fn what_later_pushes_took_away_stays_away() {
    let publisher = Publisher::new(Site::for_pushes());
    let (node, receiver) = (publisher.node(), publisher.serve(&[]));
    let mut pusher = receiver.connect();
    let [ann, bo, cy] = ["ann", "bo", "cy"].map(|it| pusher.add_user(it));
    let keys = json!({"userName": "dee", POSIX: {"sshPublicKeys": [ssh_key(1), ssh_key(2)]}});
    let dee = pusher.create("/Users", keys);
    let members = json!([{"value": cy}, {"value": dee}]);
    let group = pusher.create(
        "/Groups",
        json!({"displayName": "admins", "members": members}),
    );
    drop(receiver);
    run_all(&publisher, &["sync", "backup backup"]);

    let receiver = publisher.serve(&[]);
    let mut pusher = receiver.connect();
    pusher.patch(
        &format!("/Users/{ann}"),
        replace("active", false.into()),
        200,
    );
    pusher.send(&format!("DELETE /Users/{bo}"), "", 204);
    let keys = replace(&format!("{POSIX}:sshPublicKeys"), json!([ssh_key(2)]));
    pusher.patch(&format!("/Users/{dee}"), keys, 200);
    pusher.patch(
        &format!("/Groups/{group}"),
        replace("members", json!([{"value": dee}])),
        204,
    );
    pusher.add_user("zed");
    drop(receiver);
    run_all(&publisher, &["sync"]);
    let uid = publisher.id_of("passwd", "zed");

    lose(&publisher, "var");
    (run(&publisher, "restore backup").succeeds())
        .says("pushed records of ann, bo, cy, dee")
        .complains("the records of zed");
    run_all(&publisher, &["sync"]);
    run_all(&node, &["sync"]);
    assert_eq!(
        ["ann", "bo", "cy"].map(|it| may_log_in(&node, it)),
        [false, false, true]
    );
    run(&node, "keys dee").prints(&format!("{}\n", ssh_key(2)));
    run(&node, "show group admins").says(":dee\n");

    let receiver = publisher.serve(&[]);
    let mut pusher = receiver.connect();
    for name in ["eve", "zed"] {
        pusher.add_user(name);
    }
    let shell = replace(&format!("{POSIX}:loginShell"), "/sbin/nologin".into());
    pusher.patch(&format!("/Users/{cy}"), shell, 200);
    drop(receiver);
    run_all(&publisher, &["sync"]);
    assert_eq!(publisher.id_of("passwd", "zed"), uid);

    // No record is given a shell, so that is left to the provider.
    lose(&publisher, "var");
    run(&publisher, "restore backup")
        .succeeds()
        .complains("cy their shell");
    publisher.sync().exits(1).complains("push everyone again");
}

#[test]
fn a_count_or_a_cache_that_shows_later_pushes_stops_the_sync() {
    for keeps_count in [true, false] {
        let site = Site::for_pushes();
        let receiver = site.serve(&[]);
        let [ann, _] = ["ann", "bo"].map(|it| receiver.connect().add_user(it));
        run_all(&site, &["sync", "backup backup"]);
        let deactivation = replace("active", false.into());
        (receiver.connect()).patch(&format!("/Users/{ann}"), deactivation, 200);
        drop(receiver);
        run_all(&site, &["sync", "state reset pushed"]);
        if !keeps_count {
            lose(&site, "var/state");
        }
        run(&site, "restore backup")
            .succeeds()
            .complains("every sync fails");
        site.sync().exits(1);
        assert!(!may_log_in(&site, "ann"));
    }
}
