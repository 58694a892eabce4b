//! Which events a change makes.

use serde_json::json;
use sup_tests::{Publisher, Run, Site};

use super::{Hooked, in_short, write_people};

#[test]
fn each_change_is_told_once_in_an_order_that_frees_names_first() {
    let site = Hooked::on(Site::new());
    site.configure("accounts.on_id_mismatch = 'adopt'");
    write_people(&site, "ann:1 bo:2");
    (site.run("sync --dry-run").succeeds()).says("command: join ann (uid 70001)");
    assert!(!site.path("seen").exists() && !site.path("var/state/command").exists());
    site.sync().succeeds();
    let mut first = site.take().remove(0);
    assert!(first["id"].take().is_string() && first["time"].take().is_string());
    let expected = json!({
        "id": null, "time": null, "event": "join", "initial": true,
        "name": "ann", "uid": 70001, "gid": 70900, "home": "/home/ann",
    });
    assert_eq!(first, expected);

    for (people, told) in [
        ("ann:1 bo:2", ""),
        ("anna:1 cy:3", "leave bo left, rename ann anna, join cy"),
        ("anna:1:/data/anna cy:3", "change anna anna"),
        ("anna:1:/data/anna cy:4", "change cy cy"),
        ("anna:1:/data/anna bo:2 cy:4", "join bo"),
    ] {
        site.change_to(people).succeeds();
        let events = site.take();
        assert_eq!(in_short(&events), told);
        assert!(events.iter().all(|it| it["initial"] != true));
    }
}

#[test]
fn a_program_that_moves_homes_one_by_one_gets_through_a_swap() {
    let site = Hooked::on(Site::new());
    let source =
        "[source]\ntype = 'files'\naccounts_file = 'guests'\n[accounts]\nid_pool = '70001-70009'";
    site.write("sup.toml", source);
    let guests = |ids: [u8; 2]| {
        let guest = |(name, id)| format!("[users.{name}]\nexpires = 'never'\nstable_id = '{id}'\n");
        let tables = ["ann", "bo"].into_iter().zip(ids).map(guest);
        site.write("guests", String::from_iter(tables))
            .sync()
            .succeeds();
        site.take()
    };
    guests([1, 2]);
    let moved =
        |it: &serde_json::Value| json!([it["uid"], it["old"]["home"], it["home"], it["interim"]]);
    let expected = [
        json!([70001, "/home/ann", "/home/ann.sup-70001", true]),
        json!([70002, "/home/bo", "/home/ann", false]),
        json!([70001, "/home/ann.sup-70001", "/home/bo", false]),
    ];
    assert_eq!(Vec::from_iter(guests([2, 1]).iter().map(moved)), expected);
}

#[test]
fn parking_is_not_leaving_and_a_refusal_is_neither() {
    let settings = "access.login = ['hpc']\naccounts.on_departure = 'disable'";
    let site = Hooked::on(Site::new());
    site.configure(settings).map("group", "hpc:x:70900:\n");
    site.change_to("ann:1 bo:2").succeeds();
    site.was_told("join ann, join bo");
    let bo = |gid: &str| {
        format!("ann:x:70001:70900::/home/ann:/bin/sh\nbo:x:70002:{gid}::/home/bo:/bin/sh\n")
    };
    for (map, text, told) in [
        ("shadow", "bo:*::::::2:\n", "park bo expired"),
        ("shadow", "bo:*:::::::\n", "unpark bo"),
        ("passwd", &bo("many"), ""),
        ("passwd", &bo("70900:broken"), ""),
        ("passwd", &bo("70900"), ""),
        ("group", "lab:x:70950:\nhpc:x:many:\n", ""),
        ("group", "hpc:x:70900:\n", ""),
        ("passwd", &bo("70901"), "leave bo no-access"),
        ("passwd", &bo("70900"), "join bo"),
    ] {
        site.map(map, text);
        site.run("sync --force").succeeds();
        assert_eq!(in_short(&site.take()), told, "{text}");
    }
    site.run("lock bo").succeeds();
    site.run("explain bo").says("knows that they are parked");
    site.run("unlock bo").succeeds();
    site.change_to("ann:1").succeeds();
    site.getent(&["passwd", "bo"]).says("nologin");
    site.was_told("park bo locked, unpark bo, leave bo left");

    let unledgered = Hooked::begun("accounts.ledger = false", "ann:1 bo:2");
    (unledgered.change_to("ann:1 bo:x").succeeds()).complains("no leave or park for bo");
    unledgered.was_told("");
}

#[test]
fn the_guard_and_a_rollback_send_no_leave() {
    let many = (10..70).map(|it| format!("u{it}:{it}"));
    let many = Vec::from_iter(many).join(" ");
    let site = Hooked::begun("", &many);
    write_people(&site, "u10:10").sync().exits(3);
    site.was_told("");

    let site = Hooked::begun("", "ann:1 bo:2");
    site.change_to("anna:1 cy:3").succeeds();
    site.take();
    site.run("rollback").succeeds();
    site.sync();
    site.was_told("rename anna ann, join bo");
    site.change_to("ann:1 bo:2").succeeds();
    site.was_told("leave cy left");
}

#[test]
fn a_node_tells_its_own_program_and_a_publisher_follows_the_cluster() {
    let publisher = Publisher::new(Site::new());
    publisher.configure("accounts.on_id_mismatch = 'adopt'");
    let node = Hooked::on(publisher.node());
    for (people, told) in [
        ("ann:1 bo:2 cy:3", "join ann, join bo, join cy"),
        ("anna:1 bo:4 cy:x", "rename ann anna, change bo bo"),
        ("anna:1 bo:4", "leave cy left"),
    ] {
        let mut sync = write_people(&publisher, people).builder(&["sync", "--force"]);
        sync.run().succeeds();
        node.sync().succeeds();
        node.was_told(told);
    }

    let site = Hooked::on(Site::new());
    site.configure("access.login_users = ['ann']\ncluster.access.login_users = ['bo']");
    site.change_to("ann:1 bo:2").succeeds();
    site.was_told("join bo");
}
