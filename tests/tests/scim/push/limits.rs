//! Tokens, bad requests and the size of a page.

use serde_json::json;
use sup_tests::scim::TOKEN;
use sup_tests::{Run, Site};

#[test]
fn tokens_rotate_without_a_restart() {
    const NEXT: &str = "the-next-t0ken-of-the-tests";
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let ask = |token: &str, status| {
        let mut provider = receiver.connect();
        provider.token = token.into();
        provider.send("GET /Schemas", "", status);
    };
    for wrong in [NEXT, "", &TOKEN[1..]] {
        ask(wrong, 401);
    }
    site.write("token", format!("{TOKEN}\n{NEXT}\n"));
    ask(TOKEN, 200);
    ask(NEXT, 200);
    site.write("token", NEXT);
    ask(TOKEN, 401);
    site.write("token", "short");
    ask("short", 503);
    assert!(!site.serve_log().contains(TOKEN));
}

#[test]
fn plain_http_off_loopback_must_be_asked_for() {
    let site = Site::for_pushes();
    let check = || site.builder(&["config"]).run();
    site.configure("[source]\nlisten = '0.0.0.0:8643'");
    check().exits(2).complains("allow_plain_http");
    site.configure("[source]\nlisten = '0.0.0.0:8643'\nallow_plain_http = true");
    check().succeeds();
    Site::new()
        .builder(&["serve"])
        .run()
        .exits(2)
        .complains("scim-push");
}

#[test]
fn a_patch_with_a_bad_operation_changes_nothing() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let user = format!("/Users/{}", provider.add_user("u1"));
    let before = provider.get(&user);
    for (bad, scim_type) in [
        (json!({"op": "move", "path": "title"}), "invalidSyntax"),
        (json!({"op": "remove"}), "noTarget"),
        (json!({"op": "remove", "path": "userName"}), "mutability"),
        (json!({"op": "replace", "path": "active"}), "invalidSyntax"),
        (
            json!({"op": "add", "path": "active", "value": "maybe"}),
            "invalidValue",
        ),
        (
            json!({"op": "add", "path": "emails[", "value": "x"}),
            "invalidPath",
        ),
        (
            json!({"op": "add", "path": "id", "value": "x"}),
            "mutability",
        ),
    ] {
        let operations = json!([{"op": "add", "path": "title", "value": "x"}, bad]);
        assert_eq!(
            provider.patch(&user, operations, 400)["scimType"],
            scim_type
        );
    }
    assert_eq!(provider.get(&user), before);
}

#[test]
fn a_page_holds_a_thousand_at_most_and_the_next_has_the_rest() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    (0..1001).for_each(|number| _ = provider.add_user(&format!("u{number}")));
    for query in ["", "count=5000", "count=5000&filter=id pr"] {
        let first = provider.get(&format!("/Users?{query}"));
        assert_eq!(first["totalResults"], 1001);
        assert_eq!(first["Resources"].as_array().unwrap().len(), 1000);
        let rest = provider.get(&format!("/Users?{query}&startIndex=1001"));
        assert_eq!(rest["itemsPerPage"], 1);
        assert_eq!(rest["Resources"][0]["userName"], "u1000@example.org");
    }
    let beyond = provider.get(&format!("/Users?count=-1&startIndex={}", i32::MAX));
    assert_eq!(beyond["Resources"], json!([]));
}

#[test]
fn a_thousand_removals_from_a_large_group_are_done_and_a_thousand_scans_are_refused() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let members = Vec::from_iter((0..20_000).map(|it| format!("id-{it}")));
    let group = provider.create("/Groups", json!({"displayName": "all", "members": members}));
    let group = format!("/Groups/{group}");
    let removals = |operator| {
        let paths = (0..1000).map(move |it| format!("members[value {operator} \"id-{it}\"]"));
        paths
            .map(|path| json!({"op": "remove", "path": path}))
            .collect()
    };
    assert_eq!(
        provider.patch(&group, removals("ew"), 400)["scimType"],
        "tooMany"
    );
    provider.patch(&group, removals("eq"), 204);
    assert_eq!(
        provider.get(&group)["members"].as_array().unwrap().len(),
        19_000
    );

    let costly = json!({"filter": vec!["members co \"x\""; 300].join(" or ")}).to_string();
    assert_eq!(
        provider.send("POST /Groups/.search", &costly, 400)["scimType"],
        "tooMany"
    );
    provider.send(
        &format!("GET {group}?attributes={}", "a,".repeat(201)),
        "",
        413,
    );
}

#[test]
fn large_and_small_patches_of_one_group_from_several_connections_all_take_effect() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let group = receiver
        .connect()
        .create("/Groups", json!({"displayName": "all"}));
    let group = format!("/Groups/{group}");
    std::thread::scope(|scope| {
        for (connection, padding) in [0, 0, 100_000, 100_000].into_iter().enumerate() {
            let (mut provider, group) = (receiver.connect(), &group);
            scope.spawn(move || {
                for number in 0..25 {
                    let (id, padding) = (format!("{connection}-{number}"), "x".repeat(padding));
                    let add =
                        json!([{"op": "add", "path": "members", "value": id, "note": padding}]);
                    provider.patch(group, add, 204);
                }
            });
        }
    });
    assert_eq!(
        receiver.connect().get(&group)["members"]
            .as_array()
            .unwrap()
            .len(),
        100
    );
}
