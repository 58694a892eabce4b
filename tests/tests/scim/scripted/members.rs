//! Joining groups to users, and asking for members that a list leaves out.

use serde_json::json;
use sup_tests::Site;
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::scim::{StandIn, group, numbered_users};

use super::{NOBODY, failing_sync, synced};

fn one_full_and_many_empty() -> StandIn {
    let mut groups = vec![group("crew", 30_000, &["user1"])];
    groups.extend((1..23).map(|number| group(&format!("empty{number}"), 30_000 + number, NOBODY)));
    StandIn::plain(numbered_users(3), groups)
}

#[test]
fn empty_groups_on_an_ordinary_server_cost_no_request() {
    let server = one_full_and_many_empty().start();
    assert_eq!(synced(&server, "").members_of("empty7"), "");
    assert_eq!(server.take_requests().len(), 2);
}

#[test]
fn once_a_way_to_ask_is_found_each_group_costs_one_request() {
    for dialect in [StandIn::like_aws, StandIn::like_keycloak] {
        let server = dialect(one_full_and_many_empty()).start();
        assert_eq!(synced(&server, "").members_of("crew"), "user1");
        assert!(server.take_requests().len() <= 23 + 5);
    }
}

#[test]
fn a_server_that_ignores_the_members_filter_puts_nobody_in_a_group() {
    let mut directory = one_full_and_many_empty().like_aws();
    directory.ignores_filters = true;
    let server = directory.start();
    let site = Site::of_scim(&server.url());
    site.sync().succeeds().complains("has a member");
    assert_eq!(site.members_of("crew"), "");
    failing_sync(&server, "members = 'filter'").complains("ignores the filter");
}

#[test]
fn a_failure_while_asking_for_members_is_never_an_empty_group() {
    for dialect in [StandIn::like_aws, StandIn::like_keycloak] {
        for (group, status) in [("crew", 500), ("crew", 403), ("empty9", 404)] {
            let directory = dialect(one_full_and_many_empty());
            let server = ScriptedHttp::start(move |request| {
                if request.path.contains(group) || request.query.contains(group) {
                    return Reply::status(status);
                }
                directory.reply(request)
            });
            failing_sync(&server, "").complains(&format!("answered {status}"));
        }
    }
}

#[test]
fn a_users_own_groups_fill_a_group_that_is_listed_empty() {
    let mut directory = one_full_and_many_empty();
    directory.users[2]["groups"] = json!([{ "value": "id-empty1" }]);
    assert_eq!(synced(&directory.start(), "").members_of("empty1"), "user2");
}

#[test]
fn nested_groups_are_flattened_through_cycles_and_unknown_ids_are_dropped() {
    let groups = vec![
        group("a", 30_000, &["b", "unknown"]),
        group("b", 30_001, &["a", "user0", "user0"]),
    ];
    let server = StandIn::plain(numbered_users(2), groups).start();
    let site = Site::of_scim(&server.url());
    site.sync().succeeds().complains(r#""id-unknown" in "a""#);
    assert_eq!(site.members_of("a"), "user0");
}

#[test]
fn a_user_and_a_group_with_one_id_are_told_apart_by_type_or_reference() {
    let mut directory = StandIn::plain(numbered_users(2), vec![group("inner", 30_000, &["user1"])]);
    (directory.users[0]["id"], directory.groups[0]["id"]) = (7.into(), 7.into());
    let cases = [
        ("by-type", json!({ "value": "7", "type": "Group" }), "user1"),
        (
            "by-ref",
            json!({ "value": 7, "$ref": "../Groups/7" }),
            "user1",
        ),
        ("direct", json!({ "value": "7", "type": "User" }), "user0"),
    ];
    for ((name, member, _), gid) in cases.iter().zip(30_001..) {
        let mut outer = group(name, gid, NOBODY);
        outer["members"] = json!([member]);
        directory.groups.push(outer);
    }
    let site = synced(&directory.start(), "");
    for (name, _, members) in cases {
        assert_eq!(site.members_of(name), members);
    }
}

#[test]
fn a_display_name_makes_a_member_only_if_member_name_says_so() {
    let mut crew = group("crew", 30_000, NOBODY);
    crew["members"] = json!([{ "display": "user0" }]);
    crew["people"] = json!([{ "login": "user1" }]);
    let server = StandIn::plain(numbered_users(2), vec![crew]).start();
    Site::of_scim(&server.url())
        .sync()
        .succeeds()
        .complains("member_name");
    for (path, members) in [
        ("members/display", "user0"),
        ("display", "user0"),
        ("people/login", "user1"),
    ] {
        let site = synced(&server, &format!("attributes.member_name = '{path}'"));
        assert_eq!(site.members_of("crew"), members);
    }
}

#[test]
fn an_error_with_status_200_is_never_an_empty_group_or_list() {
    for error in [
        json!({ "schemas": ["urn:ietf:params:scim:api:messages:2.0:Error"], "totalResults": 0 }),
        json!({ "status": "503", "Resources": [] }),
        json!({ "errors": [{ "message": "timed out" }], "totalResults": 0, "id": "id-crew" }),
        json!({ "detail": "try later" }),
    ] {
        for path in ["/Groups", "/Groups/id-crew"] {
            let (directory, reply) = (
                one_full_and_many_empty().like_keycloak(),
                Reply::json(&error),
            );
            let server = ScriptedHttp::start(move |request| match request.path == path {
                true => reply.clone(),
                false => directory.reply(request),
            });
            failing_sync(&server, "").complains("an error that came with status 200");
        }
    }
}

#[test]
fn an_inactive_group_has_no_members_to_pass_a_grant_to() {
    let mut groups = vec![
        group("outer", 30_000, &["inner", "user0"]),
        group("inner", 30_001, &["user1"]),
    ];
    groups[1]["active"] = false.into();
    let site = synced(&StandIn::plain(numbered_users(2), groups).start(), "");
    assert_eq!(
        [site.members_of("outer"), site.members_of("inner")],
        ["user0", ""]
    );
}
