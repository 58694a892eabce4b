use sup_tests::{Publisher, Site};

use super::Node;

#[test]
fn each_setting_gives_its_homes() {
    let site = Site::new();
    let node = Node::of(&site);
    node.map(
        "passwd",
        "ann:x:7001:7001::/Old/Ann:\nbo:x:7002:7002:::\ncy:x:7003:7003::/%l/%u:\n",
    );
    for (settings, homes) in [
        ("", "/Old/Ann /home/bo /%l/%u"),
        (
            "home = '/home/%l/%U'",
            "/home/a/7001 /home/b/7002 /home/c/7003",
        ),
        ("home = '/nfs%h'", "/nfs/old/ann /nfs/home/bo /nfs/%l/%u"),
        ("default_home = '/new/%U'", "/Old/Ann /new/7002 /%l/%u"),
        ("expand_homes = true", "/Old/Ann /home/bo /c/cy"),
    ] {
        (node.sync_with(&format!("[accounts]\n{settings}"))).has_no_complaint();
        assert_eq!(node.cut("passwd", &[6]), homes, "{settings}");
    }
}

#[test]
fn a_home_that_cannot_be_expanded_is_warned_of_and_becomes_the_default() {
    let site = Site::new();
    let node = Node::of(&site);
    node.map(
        "passwd",
        ".x:x:7001:7001::/a/.%l/etc:\nbo:x:7002:7002::/%d/%u:\n",
    );
    (node.sync_with("accounts.expand_homes = true"))
        .complains("its home holds '..'")
        .complains("its home holds a %");
    assert_eq!(node.cut("passwd", &[6]), "/home/.x /home/bo");
}

#[test]
fn a_nodes_own_template_starts_from_the_publishers_home() {
    let publisher = Publisher::new(Site::new());
    let (host, follower) = (Node::of(&publisher), publisher.node());
    let follower = Node::of(&follower);
    host.map("passwd", "ann:x:7001:7001::/old/ann:\n");
    host.sync_with("");
    follower.sync_with("accounts.home = '/mnt%o/%U'");
    assert_eq!(follower.cut("passwd", &[6]), "/mnt/old/ann/7001");
}
