//! Who is the same person, by the server's `id`.

use std::collections::BTreeSet;
use std::fs;
use std::ops::RangeInclusive;

use serde_json::{Value, json};
use sup_tests::ldap::{Entry, Slapd};
use sup_tests::scim::{POSIX_GROUP, POSIX_USER, Scim2Server, group, user};
use sup_tests::{Run, Site};

const POOL: RangeInclusive<u32> = 700_000..=700_099;

fn without_uid(name: &str) -> Value {
    let mut user = user(name, 0);
    user.as_object_mut().unwrap().remove(POSIX_USER);
    user
}

/// Syncs with [`POOL`] and these further keys of `[accounts]`.
#[track_caller]
fn synced_with_pool(server: &Scim2Server, keys: &str) -> Site {
    let site = Site::of_scim(&server.url());
    let (first, last) = POOL.into_inner();
    site.configure(&format!(
        "source.members = 'list'\n[accounts]\nid_pool = '{first}-{last}'\n{keys}"
    ));
    site.sync().succeeds().has_no_complaint();
    site
}

fn holding_without_uids(names: &[&str]) -> Scim2Server {
    let mut server = Scim2Server::start(false);
    server.add(names.iter().map(|name| without_uid(name)));
    server
}

#[test]
fn users_and_groups_without_ids_get_their_own_from_the_pool_and_keep_them_when_renamed() {
    let mut server = holding_without_uids(&["alice", "bob"]);
    let mut crew = group("crew", 0, &["alice"]);
    crew.as_object_mut().unwrap().remove(POSIX_GROUP);
    server.add([user("carol", *POOL.start()), crew]);
    let site = synced_with_pool(&server, "");
    let [alice, bob, carol] = ["alice", "bob", "carol"].map(|name| site.id_of("passwd", name));
    let crew = site.id_of("group", "crew");
    let ids = BTreeSet::from([alice, bob, carol, crew]);
    assert!(
        ids.len() == 4 && ids.iter().all(|id| POOL.contains(id)),
        "{ids:?}"
    );
    assert_eq!(carol, *POOL.start());

    let mut renamed = without_uid("alice");
    renamed["userName"] = "alicia@example.org".into();
    server.replace(renamed);
    site.sync().succeeds();
    (site.getent(&["passwd", "alicia"])).says(&format!("alicia:x:{alice}:{alice}:"));
    assert_eq!(site.members_of("crew"), "alicia");
}

#[test]
fn a_leaver_who_returns_gets_the_same_account_back() {
    let mut server = holding_without_uids(&["alice", "bob"]);
    let only_active = r#"source.users_parameters = 'filter=active eq true'"#;
    let site = synced_with_pool(&server, "");
    site.write("sup.d/filter.toml", only_active);
    let account = site.getent(&["passwd", "alice"]).succeeds().stdout;
    let uid = site.id_of("passwd", "alice");

    let mut away = without_uid("alice");
    away["active"] = false.into();
    server.replace(away);
    site.sync().succeeds().says("- user alice");
    server.add([without_uid("carol")]);
    site.sync().succeeds();
    assert_ne!(site.id_of("passwd", "carol"), uid);

    server.replace(without_uid("alice"));
    site.sync().succeeds().has_no_complaint();
    site.getent(&["passwd", "alice"]).prints(&account);
}

#[test]
fn a_newcomer_with_a_leavers_name_gets_another_uid() {
    let mut server = holding_without_uids(&["alice", "bob"]);
    for is_departure_seen_first in [true, false] {
        let site = synced_with_pool(&server, "");
        let leavers = site.id_of("passwd", "alice");
        server.delete_user("alice");
        if is_departure_seen_first {
            site.sync().succeeds();
        }
        server.add([without_uid("alice")]);
        site.sync().succeeds();
        assert_ne!(site.id_of("passwd", "alice"), leavers);
        site.getent(&["passwd", &leavers.to_string()]).exits(2);
    }
}

#[test]
fn names_come_from_the_primary_address_or_else_the_user_name_and_are_kept() {
    let mut ada = without_uid("staff17");
    ada["emails"] = json!([
        { "value": "private@example.net" },
        { "value": "Ada.Lovelace@example.org", "primary": true },
    ]);
    let mut server = holding_without_uids(&["bob"]);
    server.add([ada.clone()]);
    let site = synced_with_pool(&server, "names = 'email'");
    let before = site
        .getent(&["passwd"])
        .says("ada.lovelace:x:")
        .says("bob:x:");

    ada["emails"] = json!([{ "value": "ada.king@example.org" }]);
    server.replace(ada);
    site.sync().succeeds();
    site.getent(&["passwd"]).prints(&before.stdout);
}

#[test]
fn a_move_from_files_to_ldap_to_scim_keeps_everyone_whose_name_and_uid_agree() {
    let site = Site::new();
    site.map("passwd", "alice:x:20001:30000:::\nbob:x:20002:30000:::\n")
        .map("group", "crew:x:30000:alice\n");
    site.sync().succeeds();

    let slapd = Slapd::holding([
        Entry::user("alice", 20001),
        Entry::user("bob", 20002),
        Entry::group("crew", 30000).with("memberUid", "alice"),
    ]);
    let site = site.pointed_at(&slapd.uri());
    let moved = site.sync().succeeds().has_no_complaint();
    moved.says("users:  0 added, 2 changed, 0 removed, 0 refused");

    let mut server = Scim2Server::start(false);
    server.add([user("alice", 20001), user("mallory", 20002)]);
    server.add([group("crew", 30000, &["alice"])]);
    let site = site.pointed_at_scim(&server.url());
    site.sync().succeeds().complains("ids release 20002");
    assert_eq!(site.id_of("passwd", "alice"), 20001);
    site.getent(&["passwd", "20002"]).exits(2);
    site.getent(&["group"]).prints("crew:x:30000:alice\n");
}

#[test]
fn a_new_group_cannot_take_the_gid_that_the_pool_gave_a_user() {
    let mut server = holding_without_uids(&["alice", "bob"]);
    let site = synced_with_pool(&server, "");
    let before = site.getent(&["passwd"]).stdout;
    server.add([group("crew", site.id_of("passwd", "alice"), &["bob"])]);
    site.sync().succeeds().complains("reserved for \"alice\"");
    site.getent(&["passwd"]).prints(&before);
    site.getent(&["group", "crew"]).exits(2);
}

#[test]
fn a_rematch_keeps_pool_ids_through_a_restore_but_gives_none_of_a_leavers_away() {
    for is_ledger_lost in [false, true] {
        let mut server = holding_without_uids(&["alice", "bob"]);
        let site = synced_with_pool(&server, "");
        let [alice, bob] = ["alice", "bob"].map(|name| site.id_of("passwd", name));
        server.delete_user("bob");
        site.sync().succeeds();
        let export = site.builder(&["ids", "export"]).run().succeeds().stdout;
        site.write("export.json", export);
        if is_ledger_lost {
            fs::remove_file(site.path("var/state/ledger.db")).unwrap();
        }

        server.delete_user("alice");
        server.add(["alice", "bob"].map(without_uid));
        let mut import = site.builder(&["ids", "import", "--rematch"]);
        import.arg(site.path("export.json")).run().succeeds();
        site.sync().succeeds();
        assert_eq!(site.id_of("passwd", "alice"), alice);
        assert_ne!(site.id_of("passwd", "bob"), bob);
    }
}
