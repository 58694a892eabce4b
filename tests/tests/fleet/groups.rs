//! Groups that release 0.1.0 cannot read as they are.

use sup_tests::ldap::Entry;
use sup_tests::ldap::scripted::{ScriptedLdap, unpaged};
use sup_tests::{Publisher, Site};

const UUID: &str = "5c1f2a90-7d3e-4b68-9a41-0e6f8b2d7c35";

/// Users are listed by their names, in `member`, as a server with no schema allows.
fn server() -> ScriptedLdap {
    let dn = |name| Entry::group(name, 0).dn;
    let group = |name, gid, members: &[&str]| Entry::group(name, gid).with_all("member", members);
    let groups = [
        group("hpc", 62000, &[&dn("R&D"), &dn("a:b"), &dn("torn")]),
        group("R&D", 62001, &["u0", &dn("deep")]),
        group("a:b", 62002, &["u1#'01'B", ""]),
        group("deep", 62003, &["u2"]),
        group("torn", 62004, &["u3"]).with("entryUUID", UUID),
        group("moved", 62004, &["u0"]).with("entryUUID", UUID),
    ];
    ScriptedLdap::start(move |search| match search.asks_for("uidNumber") {
        true => unpaged((0..4).map(|n| Entry::user(&format!("u{n}"), 61000 + n))),
        false => unpaged(groups.clone()),
    })
}

#[test]
fn a_node_gets_the_publishers_names_refused_groups_and_depth() {
    let server = server();
    let publisher = Publisher::new(Site::of_ldap(&server.uri()));
    (publisher.sync().succeeds())
        .complains(
            "0.1.0 has only plain names, so it calls these groups gid-N, by their gids: R&D.",
        )
        .never_shows("nobody");
    let node = publisher.node();
    node.sync().succeeds();
    node.getent(&["group"])
        .prints("R&D:x:62001:u0,u2\ndeep:x:62003:u2\nhpc:x:62000:u0,u1,u2\n");

    let (shallow, own) = ("accounts.group_nesting = 1", publisher.node());
    own.configure(shallow).sync().succeeds();
    publisher.configure(shallow).sync().succeeds();
    node.sync().succeeds();
    for site in [&*publisher, &node, &own] {
        site.getent(&["group"])
            .prints("R&D:x:62001:u0,u2\ndeep:x:62003:u2\nhpc:x:62000:u0,u1\n");
    }
}
