use sup_tests::{Publisher, Site};

use super::Node;

const SPELLING: &str =
    "[accounts]\nlowercase_names = true\nreplace_space = '_'\nname_format = '%u@ex'\n";

#[test]
fn access_takes_the_sources_name_or_the_published_one_on_every_node() {
    let publisher = Publisher::new(Site::new());
    let (host, follower) = (Node::of(&publisher), publisher.node());
    let follower = Node::of(&follower);
    host.map("passwd", "Ann Lee:x:7001:7001:::\nbo:x:7002:7002:::\n")
        .map("group", "Linux Users:x:5001:Ann Lee\n");
    for login in ["['Linux Users']", "'linux_users'", "['LINUX_USERS@ex']"] {
        (host.sync_with(&format!("access.login = {login}\n{SPELLING}"))).has_no_complaint();
        follower.sync_with("").has_no_complaint();
        for node in [&host, &follower] {
            assert_eq!(node.cut("passwd", &[1, 6]), "ann_lee@ex:/home/ann lee");
            assert_eq!(node.cut("group", &[1, 4]), "linux_users@ex:ann_lee@ex");
        }
    }
}

#[test]
fn a_change_of_spelling_changes_nobodys_id_even_with_only_names_to_go_by() {
    let site = Site::new();
    let node = Node::of(&site);
    let pool = "id_pool = '9000-9999'";
    node.map("passwd", "Ann:x:::::\nbo:x:::::\n")
        .map("group", "Lab One:x::Ann\n");
    node.sync_with(&format!("[accounts]\n{pool}"));
    let ids = || (node.cut("passwd", &[1, 3]), node.cut("group", &[1, 3]));
    let before = ids();
    assert_eq!(before.0, "Ann:9001 bo:9002");

    (node.sync_with(&format!("{SPELLING}{pool}"))).has_no_complaint();
    assert_eq!(ids().0, "ann@ex:9001 bo@ex:9002");
    assert_eq!(ids().1, "lab_one@ex:9000");
    (node.sync_with(&format!("[accounts]\n{pool}"))).has_no_complaint();
    assert_eq!(ids(), before);
}

#[test]
fn two_names_that_become_one_leave_it_with_whoever_had_it() {
    let site = Site::new();
    let node = Node::of(&site);
    node.map("passwd", "a b:x:7001:7001:::\na_b:x:7002:7002:::\n");
    node.sync_with("").complains("replace_space = \"_\"");
    (node.sync_with("accounts.replace_space = '_'")).complains("has the same name");
    assert_eq!(node.cut("passwd", &[1, 3]), "a_b:7002");
}

#[test]
fn an_import_of_published_names_is_matched_with_the_sources() {
    let site = Site::new();
    let node = Node::of(&site);
    node.map("passwd", "Ann:x:7001:7001:::\n")
        .write("old", "ann@ex:x:7001:7001:::\n")
        .configure(SPELLING);
    let file = site.path("old");
    (node.run(&["ids", "import", file.to_str().unwrap()])).succeeds();
    node.sync_with(SPELLING).has_no_complaint();
    assert_eq!(node.cut("passwd", &[1, 3]), "ann@ex:7001");
}

#[test]
fn a_leaver_who_is_renamed_keeps_the_published_name_and_the_home() {
    let site = Site::new();
    let node = Node::of(&site);
    let settings = "[accounts]\nname_format = 'ex_%u'\nhome = '/nfs%o'";
    node.map("passwd", "ana:x:7001:7001::/ana:\n");
    node.sync_with(settings);
    node.map("passwd", "old_ana:x:7001:7001::/old:\n")
        .map("shadow", "old_ana:*::::::1:\n");
    for _ in 0..2 {
        node.sync_with(settings);
        assert_eq!(node.cut("passwd", &[1, 6]), "ex_ana:/nfs/ana");
    }
}
