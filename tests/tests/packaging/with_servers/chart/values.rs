use serde_json::{Value, json};

use super::release::{find, render, template};

pub fn scim() -> Value {
    json!({"config": {"source": {"type": "scim", "url": "https://idp.example.org"}}})
}

#[test]
fn missing_and_wrong_values_are_named() {
    template(&[]).exits(1).complains("set config.source");
    for (values, complaint) in [
        (json!({"image": {"repository": ""}}), "set image.repository"),
        (
            json!({"signingKey": {"existingSecret": ""}}),
            "set signingKey",
        ),
        (json!({"publicKeys": []}), "set publicKeys"),
        (json!({"publisher": {"replicas": 2}}), "replicas"),
        (json!({"serve": {"enabled": true}}), "pushes the source"),
        (
            json!({"snapshot": {"s3": {"region": "x"}}}),
            "snapshot.s3.url",
        ),
    ] {
        template(&[&scim(), &values]).exits(1).complains(complaint);
    }
}

#[test]
fn a_secret_among_the_values_is_refused_and_not_shown() {
    let sunks = |key: &str| json!({"nsscache": {"nsscacheConfig": {"passwd": {key: "hush"}}}});
    for values in [
        sunks("ldap_bind_password"),
        sunks("scim_auth_token"),
        json!({"config": {"source": {"token": "hush"}}}),
        json!({"config": {"source": {"proxy": "http://me:hush@proxy.example.org"}}}),
        json!({"snapshot": {"s3": {"url": "s3://a/b", "secret_access_key": "hush"}}}),
        json!({"pods": {"login": {"source": {"secret_access_key": "hush"}}}}),
    ] {
        template(&[&scim(), &values])
            .exits(1)
            .complains("would put a secret in a ConfigMap")
            .never_shows("hush");
    }
}

#[test]
fn a_change_of_settings_restarts_only_the_pods_that_read_them() {
    let templates = |values: Value| {
        let objects = render(&[&scim(), &json!({"hosts": {"enabled": true}}), &values]);
        [("StatefulSet", "sup-publisher"), ("DaemonSet", "sup-hosts")]
            .map(|(kind, name)| find(&objects, kind, name)["spec"]["template"].clone())
    };
    let before = templates(json!({}));
    let restarts = |values| {
        let after = templates(values);
        [0, 1].map(|index| before[index] != after[index])
    };
    let access = json!({"config": {"access": {"login": ["staff"]}}});
    assert_eq!(restarts(access), [true, false]);
    assert_eq!(restarts(json!({"publicKeys": ["new"]})), [false, true]);
}
