use sup_tests::{Publisher, Site};

use super::Node;

#[test]
fn one_old_uid_is_admitted_on_each_node_that_allows_it() {
    let publisher = Publisher::new(Site::new());
    let (host, follower) = (Node::of(&publisher), publisher.node());
    let follower = Node::of(&follower);
    let passwd = "ann:x:7001:7001:::\nold:x:612:612:::\nolder:x:613:7001:::\nsub:x:7002:612:::\n";
    host.map("passwd", passwd);
    for node in [&host, &follower] {
        node.sync_with("").complains("[accounts] allow_uids");
        node.sync_with("accounts.allow_uids = [612]");
        assert_eq!(node.cut("passwd", &[1, 3]), "ann:7001 old:612");
    }
}

#[test]
fn max_id_holds_for_uids_primary_gids_and_groups() {
    let site = Site::new();
    let node = Node::of(&site);
    node.map(
        "passwd",
        "a:x:8000:8000:::\nb:x:8001:7000:::\nc:x:7000:8001:::\n",
    )
    .map("group", "high:x:8001:a\nlow:x:7999:a\n");
    (node.sync_with("accounts.max_id = 8000")).complains("uid 8001 is above max_id, which is 8000");
    assert_eq!(node.cut("passwd", &[1]), "a");
    assert_eq!(node.gids("a"), "8000 7999");
}

#[test]
fn an_ignored_user_is_gone_without_a_warning_and_keeps_the_uid() {
    for departure in ["remove", "disable"] {
        let site = Site::new();
        let node = Node::of(&site);
        let base = format!("[accounts]\non_departure = '{departure}'\n");
        let ignoring = format!("{base}ignore_users = ['root', 'ANN']");
        let passwd = "ann:x:7001:7001:::\nbo:x:7002:7002:::\n";
        node.map("passwd", passwd)
            .map("group", "lab:x:5001:ann,bo\n");
        node.sync_with(&base);

        // With ann simply dropped, this would pass for a rename.
        node.map("passwd", format!("{passwd}eve:x:7001:7001:::\n"));
        node.sync_with(&ignoring).complains("uid 7001 is reserved");
        assert_eq!(node.cut("passwd", &[1]), "bo");

        node.map("passwd", format!("{passwd}root:x:0:0:::\n"));
        node.run(&["sync", "--strict"])
            .succeeds()
            .has_no_complaint();
        assert_eq!(node.cut("group", &[4]), "bo");
        node.run(&["explain", "ann"]).says("ignore_users");

        node.map("passwd", passwd);
        node.sync_with(&base).has_no_complaint();
        assert_eq!(node.cut("passwd", &[1, 3]), "ann:7001 bo:7002");
    }
}

#[test]
fn a_node_ignores_users_of_a_snapshot() {
    let publisher = Publisher::new(Site::new());
    let (host, follower) = (Node::of(&publisher), publisher.node());
    let follower = Node::of(&follower);
    host.map("passwd", "ann:x:7001:7001:::\nbo:x:7002:7002:::\n");
    host.sync_with("");
    (follower.sync_with("accounts.ignore_users = 'ann'")).has_no_complaint();
    assert_eq!(follower.cut("passwd", &[1]), "bo");
}
