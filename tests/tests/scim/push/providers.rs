//! Sequences of requests, written after Okta's and Entra's documentation.

use std::fs;

use serde_json::{Value, json};
use sup_tests::{Run, Site, ssh_key};

use super::{PARKED, await_entry, await_user};

const ENTERPRISE: &str = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User";
const POSIX: &str = "urn:ietf:params:scim:schemas:extension:posix:2.0:User";
const PASSWORD: &str = "pushed-s3cret";

fn okta_user(name: &str, is_active: bool) -> Value {
    json!({
        "schemas": ["urn:ietf:params:scim:schemas:core:2.0:User"],
        "userName": format!("{name}@example.org"),
        "name": {"givenName": "Test", "familyName": "User"},
        "emails": [{"primary": true, "value": format!("{name}@example.org"), "type": "work"}],
        "groups": [],
        "password": PASSWORD,
        "active": is_active,
    })
}

#[test]
fn oktas_wizard_apps_update_everything_by_put() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut okta = receiver.connect();
    let lookup = r#"/Users?filter=userName eq "U1@example.org"&startIndex=1&count=100"#;
    assert_eq!(okta.get(lookup)["totalResults"], 0);
    let first = okta.create("/Users", okta_user("u1", true));
    let second = okta.add_user("u2");
    let clash = okta.send("POST /Users", &okta_user("U1", true).to_string(), 409);
    assert_eq!(clash["scimType"], "uniqueness");
    assert_eq!(okta.get(lookup)["Resources"][0]["id"], first);
    let page = okta.get("/Users?startIndex=2&count=1");
    assert_eq!(page["totalResults"], 2);
    assert_eq!(page["Resources"][0]["id"], second);

    let group = okta.create("/Groups", json!({"displayName": "lab", "members": []}));
    let whole = json!({"displayName": "lab", "members": [{"value": first}, {"value": second}]});
    okta.send(&format!("PUT /Groups/{group}"), &whole.to_string(), 200);
    await_entry(&site, "group", "lab", ":u1,u2");
    let uid = site.id_of("passwd", "u1");

    let put = format!("PUT /Users/{first}");
    okta.send(&put, &okta_user("u2", true).to_string(), 409);
    okta.send(&put, &okta_user("u1", false).to_string(), 200);
    await_entry(&site, "passwd", "u1", PARKED);
    okta.send(&put, &okta_user("u1", true).to_string(), 200);
    await_user(&site, "u1");
    assert_eq!(site.id_of("passwd", "u1"), uid);
}

#[test]
fn oktas_catalogue_apps_patch_activation_and_groups() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut okta = receiver.connect();
    let [u1, u2, u3] = ["u1", "u2", "u3"].map(|name| okta.add_user(name));
    let id = okta.create("/Groups", json!({"displayName": "old", "members": []}));
    let group = format!("/Groups/{id}");
    for operations in [
        json!([{"op": "replace", "value": {"id": id, "displayName": "lab"}}]),
        json!([{"op": "replace", "path": "members", "value": [{"value": u1}, {"value": u2}]}]),
        json!([
            {"op": "remove", "path": format!("members[value eq \"{u1}\"]")},
            {"op": "add", "path": "members", "value": [{"value": u3, "display": "u3"}]},
        ]),
    ] {
        okta.patch(&group, operations, 204);
    }
    await_entry(&site, "group", "lab", ":u2,u3");

    let deactivate = json!([{"op": "replace", "value": {"active": false}}]);
    okta.patch(&format!("/Users/{u2}"), deactivate, 200);
    await_entry(&site, "passwd", "u2", PARKED);
    okta.send(&format!("DELETE {group}"), "", 204);
    okta.send(&format!("GET {group}"), "", 404);
}

/// `update` must set the address, the family name and the number that are expected here.
fn entra_cycle(update: Value, disable: Value, remove_member: fn(&str) -> Value) {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut entra = receiver.connect();
    let probe = entra.get(r#"/Groups?excludedAttributes=members&filter=displayName eq "x""#);
    assert_eq!(probe["Resources"], json!([]));
    let id = entra.create(
        "/Users",
        json!({
            "externalId": "nick", "userName": "U1@example.org", "active": true, "roles": [],
            "name": {"givenName": "Test", "familyName": "Old"}, "meta": {"resourceType": "User"},
        }),
    );
    let (user, other) = (format!("/Users/{id}"), entra.add_user("u2"));
    let updated = entra.patch(&user, update, 200);
    assert_eq!(updated["userName"], "U1@example.org");
    assert_eq!(updated[ENTERPRISE]["employeeNumber"], "7");
    let filter = r#"externalId eq "nick" and emails[type eq "work"].value eq "new@example.org""#;
    assert_eq!(
        entra.get(&format!("/Users?filter={filter}"))["totalResults"],
        1
    );
    await_entry(&site, "passwd", "u1", ":Test New:/home/u1:/bin/bash");

    let group = format!(
        "/Groups/{}",
        entra.create("/Groups", json!({"displayName": "lab"}))
    );
    for member in [&id, &other, &id] {
        let value = json!([{"$ref": null, "value": member}]);
        entra.patch(
            &group,
            json!([{"op": "Add", "path": "members", "value": value}]),
            204,
        );
    }
    await_entry(&site, "group", "lab", ":u1,u2");
    let brief = entra.get(&format!("{group}?excludedAttributes=members"));
    assert_eq!(brief.get("members"), None);
    entra.patch(&group, json!([remove_member(&id)]), 204);
    assert_eq!(entra.get(&group)["members"], json!([{"value": other}]));

    entra.patch(&user, json!([disable]), 200);
    assert_eq!(entra.get(&user)["active"], false);
    await_entry(&site, "passwd", "u1", PARKED);
    entra.add_user("u3");
    entra.send(&format!("DELETE /Users/{other}"), "", 204);
    assert_eq!(entra.get(&group)["members"], json!([]));
    await_entry(&site, "group", "lab", ":");
    site.getent(&["passwd", "u2"]).exits(2);
}

#[test]
fn entras_default_dialect() {
    entra_cycle(
        json!([
            {"op": "Add", "path": "emails[type eq \"work\"].value", "value": "new@example.org"},
            {"op": "Replace", "path": "name.familyName", "value": "New"},
            {"op": "Add", "path": format!("{ENTERPRISE}:employeeNumber"), "value": "7"},
            {"op": "Add", "path": format!("{ENTERPRISE}:manager"), "value": "an-id"},
        ]),
        json!({"op": "Replace", "path": "active", "value": "False"}),
        |id| json!({"op": "Remove", "path": "members", "value": [{"$ref": null, "value": id}]}),
    );
}

#[test]
fn entras_dialect_with_the_flag() {
    entra_cycle(
        json!([
            {"op": "replace", "path": "emails[type eq \"work\"].value", "value": "new@example.org"},
            {"op": "replace", "value": {
                "name.familyName": "New", format!("{ENTERPRISE}:employeeNumber"): "7",
            }},
        ]),
        json!({"op": "replace", "path": "active", "value": false}),
        |id| json!({"op": "remove", "path": format!("members[value eq \"{id}\"]")}),
    );
}

#[test]
fn the_posix_extension_and_a_sites_own_attributes_reach_the_cache() {
    let site = Site::for_pushes();
    site.configure("[source.attributes]\ngecos = 'urn:example:2.0:User/room'");
    let receiver = site.serve(&[]);
    let posix = json!({
        "uidNumber": "5001", "gidNumber": 5002, "homeDirectory": "/h/u1", "loginShell": "/bin/sh",
        "sshPublicKeys": [ssh_key(1)],
    });
    let user = json!({"userName": "u1", POSIX: posix, "urn:example:2.0:User": {"room": "A"}});
    let mut provider = receiver.connect();
    let user = format!("/Users/{}", provider.create("/Users", user));
    let operations = json!([
        {"op": "add", "path": format!("{POSIX}:sshPublicKeys"), "value": [ssh_key(2)]},
        {"op": "replace", "path": "urn:example:2.0:User:room", "value": "B"},
    ]);
    provider.patch(&user, operations, 200);
    await_entry(&site, "passwd", "u1", "u1:x:5001:5002:B:/h/u1:/bin/sh");
    let keys = site.builder(&["keys", "u1"]).run();
    keys.says(&ssh_key(1)).says(&ssh_key(2));
}

#[test]
fn a_password_is_never_stored_logged_or_sent_back() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut okta = receiver.connect();
    let user = format!("/Users/{}", okta.create("/Users", okta_user("u1", true)));
    let qualified = "urn:ietf:params:scim:schemas:core:2.0:User:password";
    let operations = json!([
        {"op": "replace", "value": {"Password": PASSWORD, "urn:x:User": {"password": PASSWORD}}},
        {"op": "add", "path": qualified, "value": PASSWORD},
    ]);
    let mut seen = okta.patch(&user, operations, 200).to_string();
    await_user(&site, "u1");
    drop(receiver);
    for file in fs::read_dir(site.path("var/state")).unwrap() {
        seen += &String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap_or_default());
    }
    seen += &site.serve_log();
    assert!(seen.contains("CREATE TABLE resources") && !seen.contains(PASSWORD));
}

#[test]
fn a_key_can_be_removed_by_a_filter_on_its_value() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let user = json!({"userName": "u1", POSIX: {"sshPublicKeys": [ssh_key(1), ssh_key(2)]}});
    let user = format!("/Users/{}", provider.create("/Users", user));
    let path = format!("{POSIX}:sshPublicKeys[value eq \"{}\"]", ssh_key(1));
    let patched = provider.patch(&user, json!([{"op": "remove", "path": path}]), 200);
    assert_eq!(patched[POSIX]["sshPublicKeys"], json!([ssh_key(2)]));
}

#[test]
fn a_patch_that_drops_active_brings_nobody_back() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let user = format!(
        "/Users/{}",
        provider.create("/Users", okta_user("u1", false))
    );
    for operation in [
        json!({"op": "remove", "path": "active"}),
        json!({"op": "replace", "path": "active", "value": null}),
        json!({"op": "replace", "value": {"active": null}}),
    ] {
        assert!(provider.patch(&user, json!([operation]), 200)["active"].is_null());
        site.sync().succeeds();
        site.getent(&["passwd", "u1"]).says(PARKED);
    }
    let enable = json!([{"op": "replace", "path": "active", "value": true}]);
    provider.patch(&user, enable, 200);
    site.sync().succeeds();
    site.getent(&["passwd", "u1"]).never_shows(PARKED);
}

#[test]
fn a_put_that_is_silent_about_active_brings_nobody_back() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let id = provider.create("/Users", okta_user("u1", false));
    let profile = json!({"userName": "u1@example.org", "displayName": "New"});
    let stored = provider.send(&format!("PUT /Users/{id}"), &profile.to_string(), 200);
    assert_eq!(stored["active"], false);
    provider.add_user("u2");
    await_user(&site, "u2");
    site.getent(&["passwd", "u1"]).says(PARKED);
}

#[test]
fn removing_one_value_of_the_members_leaves_the_others() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let [u1, u2] = ["u1", "u2"].map(|name| provider.add_user(name));
    let members = json!([{"value": u1, "display": "u1"}, {"value": u2}]);
    let group = provider.create("/Groups", json!({"displayName": "lab", "members": members}));
    let group = format!("/Groups/{group}");
    let remove = json!([{"op": "remove", "path": "members.value", "value": u1}]);
    provider.patch(&group, remove, 204);
    assert_eq!(provider.get(&group)["members"], json!([{"value": u2}]));
}

#[test]
fn a_pushed_path_in_latin_1_is_logged() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let user = b"{\"userName\": \"zoe\", \"urn:example:posix\": {\"home\": \"/home/zo\xeb\"}}";
    receiver.connect().send_bytes("POST /Users", user, 201);
    assert!(site.serve_log().contains("read as Latin-1: /home/zoë"));
}

#[test]
fn entras_deletion_is_a_departure_under_the_old_name_however_it_is_pushed() {
    let deleted = "3f2504e04f8941d39a0c0305e82c3301ana@example.org";
    let set = |path: &str, value: &str| json!({"op": "Replace", "path": path, "value": value});
    let patch = |operations: &[Value]| ("PATCH", json!({"Operations": operations}));
    let (rename, disable) = (set("userName", deleted), set("active", "False"));
    for (on_departure, requests) in [
        ("disable", vec![patch(&[disable.clone(), rename.clone()])]),
        ("remove", vec![patch(&[rename]), patch(&[disable])]),
        (
            "remove",
            vec![("PUT", json!({"userName": deleted, "active": false}))],
        ),
    ] {
        let site = Site::for_pushes();
        site.configure(&format!("accounts.on_departure = '{on_departure}'"));
        let receiver = site.serve(&[]);
        let mut entra = receiver.connect();
        let ana = format!("/Users/{}", entra.add_user("ana"));
        await_user(&site, "ana");
        let uid = site.id_of("passwd", "ana");
        for (method, body) in requests {
            entra.send(&format!("{method} {ana}"), &body.to_string(), 200);
            await_entry(&site, "passwd", "ana", &format!("/home/ana:{PARKED}"));
        }

        let newcomer = entra.add_user("ana");
        entra.add_user("later");
        await_user(&site, "later");
        site.getent(&["passwd", "ana"])
            .says(&format!("ana:x:{uid}:"))
            .says(PARKED);
        assert_eq!(site.user_count(), 2);

        entra.send(&format!("DELETE /Users/{newcomer}"), "", 204);
        entra.patch(
            &ana,
            json!([set("userName", "ana@example.org"), set("active", "True")]),
            200,
        );
        await_user(&site, "ana");
        assert_eq!(site.id_of("passwd", "ana"), uid);
    }
}
