//! `[cluster.access]` and `[cluster.node]`. Text maps stand for the services, since they need no server.

use std::fs;

use serde_json::json;
use sup_tests::{Outcome, Publisher, Run, Site};

use crate::people::{count_users, publisher, with_users};

const NARROW: &str = "[access]\nlogin = ['core']\nothers = 'resolve'\n";
const TEXT: &str = "[target.text]\ndir = 'maps'\nmaps = ['passwd', 'shadow', 'group']\n";

#[track_caller]
fn run(site: &Site, words: &str) -> Outcome {
    site.builder(&Vec::from_iter(words.split(' '))).run()
}

fn cluster<'a>(site: &'a Site, keys: &str) -> &'a Site {
    site.configure(&format!("{NARROW}{TEXT}[cluster.access]\n{keys}\n"))
}

/// With `u0` to `u29`, of whom two may log in here and all in the cluster.
fn controller() -> Publisher {
    let controller = publisher(30);
    fs::create_dir(controller.path("maps")).unwrap();
    cluster(&controller, "login = ['all']")
        .sync()
        .succeeds()
        .has_no_complaint();
    controller
}

fn active(shadow: &str) -> Vec<String> {
    let lines = shadow.lines().filter(|it| !it.ends_with(":1:"));
    lines
        .map(|it| it.split(':').next().unwrap().into())
        .collect()
}

fn in_service(site: &Site) -> Vec<String> {
    active(&fs::read_to_string(site.path("maps/shadow.cache")).unwrap())
}

fn is_in_service(site: &Site, name: &str) -> bool {
    in_service(site).contains(&name.into())
}

fn on_host(site: &Site) -> Vec<String> {
    active(&site.getent(&["shadow"]).stdout)
}

#[test]
fn the_nodes_and_the_services_have_those_whom_the_host_only_resolves() {
    let controller = controller();
    assert_eq!(on_host(&controller), ["u0", "u1"]);
    (controller.getent(&["passwd", "u7"])).prints("u7:x:61007:62000:User 7:/home/u7:/bin/sh\n");
    controller.getent(&["initgroups", "u7"]).says("62001");
    run(&controller, "keys u7").prints("");
    run(&controller, "explain u7").says("login, by [cluster.access]");
    assert_eq!(in_service(&controller).len(), 30);
    run(&controller, "sync").succeeds().never_shows("> ");
    run(&controller, "sync --dry-run")
        .succeeds()
        .never_shows("> ");
    run(&controller, "doctor").never_shows("still to do");

    let node = controller.node();
    node.sync().succeeds().has_no_complaint();
    assert_eq!(on_host(&node).len(), 30);
}

#[test]
fn a_key_that_is_left_out_opens_nothing_and_lifts_no_denial() {
    let publisher = publisher(5);
    let own = "[access]\nlogin = ['core']\nsudo = ['core']\ndeny_users = ['u1']\nothers = 'park'\n";
    for (keys, expected) in [
        ("", &["u0"][..]),
        ("login_users = []", &["u0"]),
        ("login_users = ['u3']", &["u3"]),
        ("login = true", &["u0", "u2", "u3", "u4"]),
        ("login = ['core']\ndeny_users = []", &["u0", "u1"]),
    ] {
        publisher.configure(&format!("{own}[cluster.access]\n{keys}"));
        publisher.sync().succeeds();
        let node = publisher.node();
        node.sync().succeeds();
        assert_eq!(on_host(&node), expected, "{keys}");
        assert_eq!(count_users(&node), expected.len(), "{keys}");
        run(&node, "explain u0").never_shows("sudo");
        assert_eq!(on_host(&publisher), ["u0"]);
    }
}

#[test]
fn each_table_stands_in_alone_and_config_shows_only_those_that_are_set() {
    let publisher = publisher(5);
    publisher
        .configure("access.login = ['core']\nnode.end_processes = true\ncluster.node.homes = true");
    publisher.sync().succeeds();
    run(&publisher, "config")
        .says("[cluster.node]")
        .never_shows("[cluster.access]");
    let node = publisher.node();
    node.sync().succeeds();
    let config = run(&node, "config --json").json();
    let values =
        ["access.login", "node.homes", "node.end_processes"].map(|it| &config[it]["value"]);
    assert_eq!(json!(values), json!([["core"], true, false]));

    for (toml, complaint) in [
        ("[cluster.acess]", "cluster.access"),
        ("cluster.access.logn = []", "cluster.access.login"),
        (
            "cluster.access.others = 'keep'",
            "`cluster.access.others` is \"keep\"",
        ),
        ("cluster.node.sudo_group = 'x'", "cluster.node.sudo_gid"),
        ("cluster = 'east'", "must be a table"),
    ] {
        (publisher.configure(toml).sync().exits(2))
            .complains(complaint)
            .complains("test.toml:1");
    }
    (node
        .configure("cluster.access.login = ['all']")
        .sync()
        .succeeds())
    .complains("has no effect");
}

#[test]
fn resolve_travels_as_a_default_with_a_word_on_released_nodes() {
    let publisher = publisher(5);
    (publisher.configure(NARROW).sync().succeeds()).complains("0.1.0 knows no others");
    let node = publisher.node();
    node.sync().succeeds();
    assert_eq!(on_host(&node), ["u0", "u1"]);
    node.getent(&["group", "all"]).says("u0,u1,u2,u3,u4");
    run(&publisher, "lock u3").succeeds();
    node.sync().succeeds();
    node.getent(&["group", "all"]).says("u0,u1,u2,u4");
    node.getent(&["passwd", "u3"]).says("/usr/sbin/nologin");
}

#[test]
fn the_clusters_lists_may_use_the_sources_names() {
    let publisher = publisher(5);
    publisher.configure("cluster.access.login = ['core']\naccounts.groups.core.name = 'inner'");
    publisher.sync().succeeds().has_no_complaint();
    let node = publisher.node();
    node.sync().succeeds();
    assert_eq!(on_host(&node), ["u0", "u1"]);
}

#[test]
fn the_guard_stops_a_slip_and_a_lock_meanwhile_goes_by_the_old_settings() {
    let controller = controller();
    let node = controller.node();
    cluster(&controller, "login = ['al', 'core']");
    (controller.sync().exits(3))
        .complains("in the cluster's view, it would take away 28 of 30 active users")
        .complains("[cluster.access] login names group \"al\"");
    run(&controller, "sync --dry-run").says("> cluster: take login from u7");
    run(&controller, "lock u5").succeeds();
    assert_eq!(in_service(&controller).len(), 29);
    node.sync().succeeds();
    assert_eq!(on_host(&node), in_service(&controller));
    run(&controller, "unlock u5").succeeds();
    assert_eq!(in_service(&controller).len(), 30);

    // The table is deleted.
    controller.configure(&format!("{NARROW}{TEXT}"));
    controller
        .sync()
        .exits(3)
        .complains("in the cluster's view");
    run(&controller, "lock u5").succeeds();
    assert_eq!(in_service(&controller).len(), 29);
    run(&controller, "sync --force").succeeds();
    assert_eq!(in_service(&controller), ["u0", "u1"]);
    assert!(!controller.path("var/state/cluster-view-mark").exists());
}

#[test]
fn a_misspelt_group_is_refused_in_a_small_cluster_too_and_from_the_first_time() {
    let site = Site::new();
    fs::create_dir(site.path("maps")).unwrap();
    with_users(&site, 5).configure(TEXT).sync().succeeds();
    cluster(&site, "login = ['al']\nadmin = ['core']")
        .sync()
        .exits(3)
        .complains("\"al\"");
    run(&site, "lock u4").succeeds();
    assert_eq!(in_service(&site), ["u0", "u1", "u2", "u3"]);
    cluster(&site, "login = ['all']").sync().succeeds();
    assert_eq!(in_service(&site), ["u0", "u1", "u2", "u3"]);
}

#[test]
fn the_guard_weighs_returns_that_the_host_does_not_see_and_lets_the_disabled_pass() {
    let site = Site::new();
    fs::create_dir(site.path("maps")).unwrap();
    let expire = |users: std::ops::Range<u32>| {
        site.map(
            "shadow",
            String::from_iter(users.map(|n| format!("u{n}:*::::::5:\n"))),
        )
    };
    with_users(&site, 40);
    cluster(expire(20..40), "login = ['all']").sync().succeeds();
    expire(5..6)
        .sync()
        .exits(3)
        .complains("20 of 20 parked users back in");
    assert_eq!(in_service(&site).len(), 19);
    assert!(!is_in_service(&site, "u5"));
}

#[test]
fn locks_and_grants_reach_the_services_while_the_source_is_down() {
    let controller = controller();
    cluster(&controller, "login = ['core']");
    run(&controller, "sync --force").succeeds();
    fs::remove_dir_all(controller.path("source")).unwrap();
    run(&controller, "grant u7 --until 1h").succeeds();
    run(&controller, "grant u8 --until 1h --nodes gpu1").succeeds();
    run(&controller, "lock u1").succeeds();
    controller.sync().exits(1);
    assert_eq!(in_service(&controller), ["u0", "u7"]);
    run(&controller, "grant --remove u7").succeeds();
    run(&controller, "unlock u1").succeeds();
    assert_eq!(in_service(&controller), ["u0", "u1"]);
}

#[test]
fn a_rollback_brings_the_earlier_view_back_and_a_lock_holds_in_it() {
    let controller = controller();
    with_users(&controller, 25);
    cluster(&controller, "login = ['all']\ndeny_users = ['u9']")
        .sync()
        .succeeds();
    run(&controller, "lock u5").succeeds();
    assert_eq!(in_service(&controller).len(), 23);
    run(&controller, "rollback").succeeds();
    assert_eq!(in_service(&controller).len(), 29);
    controller.sync().exits(3);
    run(&controller, "lock u6").succeeds();
    assert_eq!(in_service(&controller).len(), 28);
    run(&controller, "sync --force").succeeds();
    assert_eq!(in_service(&controller).len(), 22);
}

#[test]
fn without_its_view_a_service_is_left_alone_until_the_next_sync() {
    let damages: [fn(&std::path::Path); 3] = [
        |state| fs::write(state.join("cluster-view"), "cut").unwrap(),
        |state| fs::remove_file(state.join("cluster-view")).unwrap(),
        |state| {
            for name in ["cluster-view", "cluster-view-mark", "directory"] {
                fs::remove_file(state.join(name)).unwrap();
            }
        },
    ];
    for damage in damages {
        let controller = controller();
        damage(&controller.path("var/state"));
        run(&controller, "lock u5")
            .exits(4)
            .complains("no sound record");
        assert_eq!(in_service(&controller).len(), 30);
        controller.sync().succeeds();
        assert_eq!(in_service(&controller).len(), 29);
    }
}

#[test]
fn a_node_with_a_service_follows_the_publisher_there_only_if_it_says_so() {
    let publisher = publisher(30);
    let access = |login| format!("[cluster.access]\nlogin = ['{login}']\ndeny_users = ['u9']");
    publisher.configure(&access("all")).sync().succeeds();
    let node = publisher.node();
    fs::create_dir(node.path("maps")).unwrap();
    node.configure(&format!("{NARROW}{TEXT}")).sync().succeeds();
    assert_eq!(in_service(&node), ["u0", "u1"]);

    cluster(&node, "deny_users = ['u8']").sync().succeeds();
    assert_eq!((on_host(&node).len(), in_service(&node).len()), (2, 28));
    let config = run(&node, "config --json").json();
    assert_eq!(config["cluster.access.login"]["origin"], "cluster");
    run(&node, "lock u7").succeeds();
    assert!(!is_in_service(&node, "u7"));

    // Its guard weighs its own slip, and not what was forced on the publisher.
    cluster(&node, "login = ['core']").sync().exits(3);
    publisher.configure(&access("core"));
    run(&publisher, "sync --force").succeeds();
    cluster(&node, "").sync().succeeds();
    assert_eq!(in_service(&node), ["u0", "u1"]);
}
