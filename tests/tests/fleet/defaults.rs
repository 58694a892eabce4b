//! The publisher's `[access]` and `[node]` as the cluster's defaults.

use serde_json::json;
use sup_tests::Run;

use crate::people::{count_users, publisher};

#[test]
fn a_node_overrides_each_default_on_its_own_and_can_go_back() {
    let publisher = publisher(5);
    publisher.configure("access = { login = ['core'], sudo = ['core'] }\nnode.homes = true");
    publisher.sync().succeeds().has_no_complaint();
    let node = publisher.node();
    node.builder(&["config"])
        .run()
        .succeeds()
        .complains("defaults are not shown");
    node.sync()
        .succeeds()
        .complains("not set up as [node] homes says");
    assert_eq!(count_users(&node), 2);

    node.configure("access.login = ['all']\nnode.homes = false")
        .sync()
        .succeeds()
        .has_no_complaint();
    assert_eq!(count_users(&node), 5);
    node.builder(&["explain", "u0"])
        .run()
        .says("sudo through core");
    let text = node
        .builder(&["config"])
        .run()
        .says("test.toml:1; overridden, the cluster has [\"core\"]");
    text.says("# the cluster's default");
    let config = node.builder(&["config", "--json"]).run().json();
    let summary = |key: &str| {
        json!(["value", "origin", "overridden", "cluster_default"].map(|it| &config[key][it]))
    };
    assert_eq!(
        summary("access.login"),
        json!([["all"], "file", true, ["core"]])
    );
    assert_eq!(
        summary("access.sudo"),
        json!([["core"], "cluster", false, null])
    );
    assert_eq!(
        summary("access.others"),
        json!(["absent", "default", false, null])
    );

    node.configure("").sync().succeeds();
    assert_eq!(count_users(&node), 2);
    node.configure("access.login = true").sync().succeeds();
    assert_eq!(count_users(&node), 5);

    publisher
        .configure("access.login = ['all']")
        .sync()
        .succeeds();
    node.configure("")
        .sync()
        .succeeds()
        .says("access sudo -> login");
}

#[test]
fn defaults_that_a_node_cannot_take_do_not_keep_it_from_the_next() {
    let publisher = publisher(2);
    let group = "node = { sudo_group = 'pwsudo', sudo_gid = 60000 }";
    publisher.configure(group).sync().succeeds();
    let node = publisher.node();
    node.sync().succeeds();
    node.configure("accounts.id_pool = '60000-60001'");
    node.failing_sync()
        .complains("has defaults that this node cannot take");
    publisher.configure("").sync().succeeds();
    node.sync().succeeds();
}

#[test]
fn people_are_let_in_and_kept_out_by_name_and_a_node_lifts_no_denial() {
    let publisher = publisher(6);
    publisher.configure(
        "[access]\nlogin_users = ['u1', 'u2', 'u3', 'u4']\nsudo_users = ['u5']\n\
         deny = ['core']\ndeny_users = 'u2'",
    );
    publisher.sync().succeeds().has_no_complaint();
    let node = publisher.node();
    let names = || {
        let passwd = node.getent(&["passwd"]).succeeds().stdout;
        Vec::from_iter(passwd.lines().map(|it| &it[..2])).join(" ")
    };
    node.sync().succeeds().has_no_complaint();
    assert_eq!(names(), "u3 u4 u5");

    node.configure("access = { login = true, deny = [], deny_users = ['u3'] }");
    node.sync().succeeds().has_no_complaint();
    assert_eq!(names(), "u4 u5");
    let config = node.builder(&["config", "--json"]).run().json();
    assert_eq!(config["access.deny_users"]["value"], json!(["u2", "u3"]));

    node.configure("access = { login = 'core', sudo = [], login_users = 'u4', deny = 'none' }");
    node.sync().succeeds();
    assert_eq!(names(), "u4");

    node.configure("access.deny_users = 'u3'");
    publisher.configure("").sync().succeeds();
    node.sync().succeeds();
    assert_eq!(names(), "u0 u1 u2 u4 u5");
}
