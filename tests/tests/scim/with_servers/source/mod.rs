//! The SCIM source against a real scim2-server.

mod identities;

use serde_json::json;
use sup_tests::scim::{POSIX_USER, Scim2Server, group, numbered_users, user};
use sup_tests::{Run, Site, ssh_key};

const NOBODY: &[&str] = &[];

#[test]
fn users_groups_and_keys_resolve_and_follow_changes() {
    let mut alice = user("alice", 20_001);
    alice["userName"] = "Alice@Example.org".into();
    alice["name"] = json!({ "givenName": "Alice", "familyName": "Müller" });
    alice[POSIX_USER] = json!({
        "uidNumber": 20_001, "gidNumber": 30_000,
        "home": "/mnt/alice", "shell": "/bin/zsh", "sshKeys": [ssh_key(1)],
    });
    let mut server = Scim2Server::start(false);
    server.add([alice.clone(), user("bob", 20_002), user("carol", 20_003)]);
    server.add([group("inner", 30_000, &["alice", "carol"])]);
    server.add([
        group("outer", 30_001, &["inner", "bob"]),
        group("empty", 30_002, NOBODY),
    ]);

    let site = Site::of_scim(&server.url());
    site.sync().succeeds().has_no_complaint();
    site.getent(&["passwd", "alice"])
        .prints("alice:x:20001:30000:Alice Müller:/mnt/alice:/bin/zsh\n");
    site.builder(&["keys", "alice"])
        .run()
        .prints(&(ssh_key(1) + "\n"));
    assert_eq!(site.members_of("outer"), "alice,bob,carol");
    assert_eq!(site.members_of("empty"), "");

    alice["active"] = false.into();
    server.replace(alice);
    server.delete_user("carol");
    site.sync().succeeds().has_no_complaint_but_of_members();
    site.getent(&["passwd", "alice"]).says("/usr/sbin/nologin");
    site.getent(&["passwd", "carol"]).exits(2);
    assert_eq!(site.members_of("outer"), "bob");
}

#[test]
fn every_page_size_and_both_kinds_of_paging_give_the_whole_list() {
    let mut server = Scim2Server::start(true);
    server.add(numbered_users(30));
    for paging in ["auto", "index", "cursor"] {
        for size in [0, 7, 10, 30, 100] {
            let site = Site::of_scim(&server.url());
            site.configure_source(&format!("paging = '{paging}'\npage_size = {size}"));
            site.sync().succeeds().has_no_complaint();
            assert_eq!(site.user_count(), 30, "{paging}, {size}");
        }
    }
}

#[test]
fn the_server_ignores_sunks_groups_parameter_and_access_still_holds() {
    let mut users = numbered_users(11);
    users[10]["active"] = false.into();
    let mut server = Scim2Server::start(false);
    server.add(users);
    server.add([group("slurm-users", 30_000, &["user1", "user10"])]);
    let parameters = r#"users_parameters = 'filter=active eq "true"&groups=slurm-users'"#;

    let open = Site::of_scim(&server.url());
    open.configure_source(parameters);
    open.sync().succeeds().complains("[access] login");
    assert_eq!(open.user_count(), 10);

    let closed = Site::of_scim(&server.url());
    closed.configure_source(&format!("{parameters}\n[access]\nlogin = ['slurm-users']"));
    closed.sync().succeeds().has_no_complaint_but_of_members();
    closed
        .getent(&["passwd"])
        .prints("user1:x:20001:20001::/home/user1:/bin/bash\n");
}

#[test]
fn the_servers_refusals_are_explained_and_keep_the_cache() {
    let mut server = Scim2Server::start(false);
    server.add(numbered_users(1));
    let site = Site::of_scim_with_cache(&server.url());
    for (keys, complaint) in [
        ("paging = 'cursor'", "501"),
        ("users_parameters = 'filter=what is this'", "400"),
        (
            "groups_endpoint = 'CoreWeaveGroups'",
            "/v2/CoreWeaveGroups: the server answered 404",
        ),
    ] {
        site.configure_source(keys)
            .failing_sync()
            .complains(complaint);
    }
    site.configure_source("").write("token", "not-the-token");
    let refused = site
        .failing_sync()
        .complains("401")
        .never_shows("not-the-token");
    refused.complains(site.path("token").to_str().unwrap());
}

#[test]
fn members_can_be_asked_for_group_by_group_and_none_at_all_is_a_warning() {
    let mut server = Scim2Server::start(false);
    server.add([user("alice", 20_001), group("crew", 30_000, NOBODY)]);
    let site = Site::of_scim(&server.url());
    site.sync().succeeds().complains("has a member");
    assert_eq!(site.members_of("crew"), "");

    server.replace(group("crew", 30_000, &["alice"]));
    for members in ["auto", "group"] {
        let site = Site::of_scim(&server.url());
        site.configure_source(&format!(
            "groups_parameters = 'excludedAttributes=members'\nmembers = '{members}'"
        ));
        site.sync().succeeds().has_no_complaint();
        assert_eq!(site.members_of("crew"), "alice");
    }
}
