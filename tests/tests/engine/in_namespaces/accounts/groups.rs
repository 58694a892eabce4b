use sup_tests::{Publisher, Run, Site};

use super::Node;

/// `staff` is ann's primary group, and lists bo. cy is in `lab` alone.
fn with_staff(site: &Site) -> Node<'_> {
    let passwd = "ann:x:7001:5005:::\nbo:x:7002:5001:::\ncy:x:7003:5001:::\n";
    (site.map("passwd", passwd)).map("group", "lab:x:5001:\nstaff:x:5005:bo\n");
    Node::of(site)
}

#[test]
fn a_group_with_a_local_name_is_renamed_as_the_warning_says() {
    let site = Site::new();
    let node = with_staff(&site);
    (node.sync_with("").complains("`name` in [accounts.groups.")).never_shows("share_local");
    for login in ["staff", "lab-staff"] {
        let settings =
            format!("access.login = '{login}'\naccounts.groups.staff.name = 'lab-staff'");
        node.sync_with(&settings).has_no_complaint();
        assert_eq!(node.cut("passwd", &[1]), "ann bo");
        assert_eq!(node.cut("group", &[1, 3]), "lab:5001 lab-staff:5005");
        assert_eq!([node.gids("ann"), node.gids("bo")], ["5005", "5001 5005"]);
    }
}

#[test]
fn sharing_a_local_gid_is_warned_of_until_the_gid_is_named() {
    let site = Site::new();
    let node = with_staff(&site);
    let shared = "accounts.share_local = ['staff']\n";
    (node.sync_with(shared)).complains("gives its members the local gid 50 in place of 5005");
    (node.sync_with(&format!("{shared}accounts.groups.staff.gid = 50"))).has_no_complaint();
    assert_eq!([node.gids("ann"), node.gids("bo")], ["50", "5001 50"]);
}

#[test]
fn a_new_gid_takes_the_primary_members_along_and_the_old_one_stays_reserved() {
    let site = Site::new();
    let node = with_staff(&site);
    let table = "[accounts.groups.staff]\nname = 'crew'\n";
    node.sync_with(table);
    (node.sync_with(&format!("{table}gid = 6005"))).complains("gid changes from 5005 to 6005");
    assert_eq!([node.gids("ann"), node.gids("bo")], ["6005", "5001 6005"]);

    // Without the setting, the ledger keeps what the files now bear.
    node.sync_with(table).complains("6005 in the ledger");
    assert_eq!(node.gids("ann"), "6005");
    node.map("group", "lab:x:5001:\nnew:x:5005:cy\nstaff:x:5006:bo\n");
    node.sync_with(table).complains("gid 5005 is reserved");
}

#[test]
fn a_new_gid_puts_nobody_into_a_group_by_accident() {
    let site = Site::new();
    let node = with_staff(&site);
    let table = |gid| format!("[accounts.groups.staff]\nname = 'crew'\ngid = {gid}");
    (node.sync_with(&table(5001))).complains("is that of the source's \"lab\", so it is not used");
    assert_eq!(node.gids("ann"), "5005");

    let passwd = "ann:x:7001:5005:::\nbo:x:7002:5001:::\ncy:x:7003:5001:::\ndi:x:7004:6005:::\n";
    node.map("passwd", passwd);
    node.sync_with(&table(6005)).complains("user \"di\"");
    assert_eq!(node.cut("passwd", &[1, 4]), "ann:6005 bo:5001 cy:5001");
    (node.sync_with("accounts.groups.stuff.name = 'x'")).complains("has a table for it");
}

#[test]
fn a_table_may_have_any_name_and_config_prints_it_so() {
    let site = Site::new();
    let node = with_staff(&site);
    node.map("group", "-R.D, 2:x:5001:ann\n");
    node.sync_with("").complains("[accounts.groups.");
    (node.sync_with("accounts.groups.'-r.d, 2'.name = 'rd'")).has_no_complaint();
    assert_eq!(node.cut("group", &[1, 4]), "rd:ann");
    let printed = node
        .run(&["config"])
        .says("[accounts.groups.\"-r.d, 2\"]\n");
    node.configure(&printed.stdout);
    node.run(&["config"]).succeeds();
}

#[test]
fn an_ignored_group_does_not_resolve_and_still_grants() {
    let settings = "access.login = 'staff'\naccounts.ignore_groups = ['STAFF', 'root']\n";
    let publisher = Publisher::new(Site::new());
    let (host, follower) = (with_staff(&publisher), publisher.node());
    let follower = Node::of(&follower);
    host.sync_with("");
    follower.sync_with(settings).has_no_complaint();
    (host.sync_with(&format!("{settings}accounts.id_pool = '9000-9999'"))).has_no_complaint();
    for node in [&host, &follower] {
        assert_eq!(node.cut("group", &[1]), "lab");
        assert_eq!(node.cut("passwd", &[1, 4]), "ann:5005 bo:5001");
    }
    (host.sync_with("accounts.groups.staff.name = 'crew'")).has_no_complaint();
    assert_eq!(host.id_of("group", "crew"), 5005);
}

#[test]
fn the_primary_gid_reaches_every_node_and_grants_nothing() {
    let publisher = Publisher::new(Site::new());
    let (host, follower) = (with_staff(&publisher), publisher.node());
    let follower = Node::of(&follower);
    host.map("group", "lab:x:5001:\nops:x:5005:\n");
    host.sync_with("access.login = 'ops'\naccounts.primary_gid = 5005");
    assert_eq!(host.cut("passwd", &[1, 4]), "ann:5005");

    host.sync_with("access.login = 'ops'\naccounts.primary_gid = 5001");
    follower.sync_with("").has_no_complaint();
    assert_eq!(follower.cut("passwd", &[1, 4]), "ann:5001");
    (follower.sync_with("accounts.primary_gid = 50")).has_no_complaint();
    assert_eq!(follower.gids("ann"), "50");
}

#[test]
fn private_groups_keep_the_sources_primary_group_and_its_grant() {
    let site = Site::new();
    let node = Node::of(&site);
    let passwd = "ann:x:7001:5005:::\nbo:x:7002:7002:::\ncy:x:7003:7003:::\ndi:x:7004:7009:::\n";
    (node.map("passwd", passwd)).map("group", "ops:x:5005:bo\ncy:x:7003:di\n");
    node.sync_with("accounts.private_groups = 'hybrid'");
    assert_eq!(node.cut("group", &[1, 3]), "bo:7002 cy:7003 ops:5005");

    (node.sync_with("accounts.private_groups = 'always'\naccess.login = 'ops'")).has_no_complaint();
    assert_eq!(node.cut("passwd", &[1, 4]), "ann:7001 bo:7002");
    assert_eq!(node.gids("ann"), "7001 5005");
    assert_eq!(node.id_of("group", "ann"), 7001);
}

#[test]
fn hidden_members_still_have_their_groups() {
    let site = Site::new();
    let node = with_staff(&site);
    node.map("group", "ops:x:5005:bo\n");
    node.sync_with("");
    node.sync_with("accounts.hide_members = true");
    for key in [&["group", "ops"][..], &["group", "5005"], &["group"]] {
        node.getent(key).prints("ops:x:5005:\n");
    }
    assert_eq!(node.gids("bo"), "5001 5005");
    node.builder(&["verify"]).run().succeeds();
    node.sync_with("");
    node.getent(&["group", "ops"]).prints("ops:x:5005:bo\n");
}

#[test]
fn a_grant_never_goes_to_whoever_had_the_name_that_a_setting_makes() {
    let passwd =
        "Ann Lee:x:7001:100:::\nann_lee:x:7002:100:::\nbo:x:7003:100:::\ncy:x:7004:100:::\n";
    for settings in [
        "accounts.replace_space = '_'\naccess.sudo = ['Lab Ops']",
        "accounts.replace_space = '_'\naccess.sudo_users = ['Ann Lee']",
        "accounts.groups.'Lab Ops'.name = 'lab_ops'\naccess.sudo = ['Lab Ops']",
        "accounts.groups.gone.name = 'lab_ops'\naccess.sudo = ['gone']",
    ] {
        let site = Site::new();
        (site.map("passwd", passwd)).map("group", "Lab Ops:x:5001:bo\nlab_ops:x:5002:cy\n");
        let node = Node::of(&site);
        node.sync_with("");
        node.configure(&format!("{settings}\naccess.login_users = 'bo'"));
        node.run(&["sync", "--force"])
            .succeeds()
            .never_shows("-> sudo");
        let shells = node
            .cut("passwd", &[1, 7])
            .replace("ann_lee:/usr/sbin/nologin ", "");
        assert_eq!(shells, "bo:/bin/bash", "{settings}");
    }
}

#[test]
fn a_first_gid_makes_nobody_a_primary_member() {
    let site = Site::new();
    (site.map("passwd", "ann:x:7001:100:::\nbo:x:7002:5001:::\n")).map("group", "ops:x::ann\n");
    let node = Node::of(&site);
    (node.sync_with("accounts.groups.ops.gid = 5001\naccess.login = 'ops'"))
        .complains("its gid would be 5001");
    assert_eq!(node.cut("passwd", &[1]), "ann");
}

#[test]
fn a_flaw_in_a_denied_group_lets_none_of_its_members_in() {
    for (settings, broken) in [
        ("", "barred:x:5OO1:\n"),
        ("accounts.private_groups = 'always'", "barred:x:5OO1:\n"),
        ("accounts.ignore_groups = 'barred'", "barred:x:5OO1:\n"),
        ("", "barred:x:5002:\nbarred:x:5002:bo:x\n"),
    ] {
        let site = Site::new();
        let passwd = "ann:x:7001:100:::\nbo:x:7002:5001:::\n";
        (site.map("passwd", passwd)).map("group", format!("{broken}lab:x:5003:\n"));
        let node = Node::of(&site);
        node.configure(&format!("access.deny = 'barred'\n{settings}"));
        (node.run(&["sync", "--force"]).succeeds()).complains("nobody gets a grant");
        assert_eq!(node.cut("passwd", &[1]), "", "{settings} {broken}");
    }
}
