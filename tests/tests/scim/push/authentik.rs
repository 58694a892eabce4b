//! Requests as the source of authentik's SCIM provider makes them.

use serde_json::{Value, json};
use sup_tests::loopback::wait_until;
use sup_tests::{Run, Site, ssh_key};

use super::await_entry;

const POSIX: &str = "urn:ietf:params:scim:schemas:extension:posix:2.0:User";

#[test]
fn it_fills_an_empty_group_in_requests_of_the_size_that_serve_names() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut authentik = receiver.connect();
    let config = authentik.get("/ServiceProviderConfig");
    assert_eq!(config["bulk"]["supported"], false);
    let at_once = config["bulk"]["maxOperations"].as_u64().unwrap();
    let id = authentik.create("/Groups", json!({"displayName": "lab", "externalId": "g"}));
    let (group, user) = (format!("/Groups/{id}"), authentik.add_user("u1"));

    // It adds nobody unless the group comes with a list.
    assert_eq!(authentik.get(&group)["members"], json!([]));
    assert_eq!(
        authentik.get("/Groups")["Resources"][0]["members"],
        json!([])
    );
    let brief = authentik.get(&format!("{group}?attributes=displayName"));
    assert_eq!(brief.get("members"), None);

    let members = (1..at_once).map(|it| format!("unknown-{it}")).chain([user]);
    let members = Vec::from_iter(members);
    let operations = |op: &str| {
        let one = |id| json!({"op": op, "path": "members", "value": [{"value": id}]});
        Value::from_iter(members.iter().map(one))
    };
    authentik.patch(&group, operations("add"), 204);
    let renamed = json!({"id": id, "displayName": "optics", "externalId": "g", "schemas": []});
    authentik.patch(
        &group,
        json!([{"op": "replace", "path": null, "value": renamed}]),
        204,
    );
    await_entry(&site, "group", "optics", ":u1");
    assert_eq!(
        authentik.get(&group)["members"].as_array().unwrap().len() as u64,
        at_once
    );
    authentik.patch(&group, operations("remove"), 204);
    assert_eq!(authentik.get(&group)["members"], json!([]));
}

#[test]
fn it_finds_a_user_who_exists_with_or_without_quotes() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut authentik = receiver.connect();
    let user = json!({"userName": "u1@example.org"});
    let id = authentik.create("/Users", user.clone());
    authentik.send("POST /Users", &user.to_string(), 409);
    for name in ["u1@example.org", "\"u1@example.org\""] {
        let found = authentik.get(&format!("/Users?filter=userName eq {name}"));
        assert_eq!(found["Resources"][0]["id"], id);
    }
}

/// It merges a user into the last reply, where lists only grow, and pushes if that changes anything.
#[test]
fn the_guides_mapping_makes_a_removed_key_differ_from_the_last_reply() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut authentik = receiver.connect();
    let user = |keys: &[String]| json!({"userName": "u1", POSIX: {"sshPublicKeys": keys, "allKeys": keys.join(" ")}});
    let keys = [ssh_key(1), ssh_key(2)];
    let path = format!("/Users/{}", authentik.create("/Users", user(&keys)));
    for left in [1, 0] {
        let known = authentik.get(&path);
        assert_eq!(known[POSIX]["allKeys"], keys[..=left].join(" "));
        authentik.send(
            &format!("PUT {path}"),
            &user(&keys[..left]).to_string(),
            200,
        );
        wait_until("the key is gone", || {
            site.builder(&["keys", "u1"])
                .run()
                .stdout
                .lines()
                .eq(&keys[..left])
        });
    }
}
