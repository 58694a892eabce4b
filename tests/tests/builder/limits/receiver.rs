//! What a provider can push.

use std::process::Command;

use serde_json::{Value, json};
use sup_tests::scim::Receiver;
use sup_tests::{Run, Site};

use super::{Capped, MEMORY, caps};

fn serve(settings: &str) -> (Site, Receiver) {
    let site = Site::for_pushes();
    let receiver = site.configure(settings).serve(&[]);
    let pid = format!("--pid={}", receiver.pid());
    Command::new("prlimit")
        .arg(pid)
        .args(caps(MEMORY))
        .run()
        .succeeds();
    (site, receiver)
}

#[track_caller]
fn assert_says(reply: &Value, text: &str) {
    assert!(reply["detail"].as_str().unwrap().contains(text), "{reply}");
}

#[test]
fn past_each_limit_there_is_a_scim_error() {
    let (_site, receiver) = serve("");
    let mut provider = receiver.connect();
    let nested = |depth| {
        format!(
            "/Users?filter={}id pr{}",
            "(".repeat(depth),
            ")".repeat(depth)
        )
    };
    provider.get(&nested(16));
    let refused = provider.send(&format!("GET {}", nested(17)), "", 400);
    assert_eq!(refused["scimType"], "invalidFilter");
    let long = |bytes: usize| format!("GET /Users?filter=id eq \"{}\"", "x".repeat(bytes - 8));
    provider.send(&long(8192), "", 200);
    assert_eq!(
        provider.send(&long(8193), "", 400)["scimType"],
        "invalidFilter"
    );

    let user = format!("/Users/{}", provider.add_user("u1"));
    let retitle = |times| vec![json!({"op": "add", "path": "title", "value": "x"}); times].into();
    provider.patch(&user, retitle(10_000), 200);
    provider.patch(&user, retitle(10_001), 413);
    let deep = |depth| {
        let (opening, closing) = (r#"{"a":"#.repeat(depth), "}".repeat(depth));
        format!(r#"{{"userName": "u2", "a": {opening}1{closing}}}"#)
    };
    provider.send("POST /Users", &deep(16), 413);
    provider.send("POST /Users", &deep(15), 201);
    provider.send("POST /Users", &"[".repeat(10_000), 400);
    provider.send("POST /Users", &" ".repeat((16 << 20) + 1), 413);
}

#[test]
fn one_setting_bounds_a_request_its_objects_and_what_patches_add_up_to() {
    let (_site, receiver) = serve("source.max_request_size = '4KiB'");
    let mut provider = receiver.connect();
    let padded = |size: usize| format!("{:size$}", r#"{"userName": "ann"}"#);
    let user = provider.send("POST /Users", &padded(4096), 201);
    let refused = receiver.connect().send("POST /Users", &padded(4097), 413);
    assert_says(&refused, "[source] max_request_size");
    let objects = json!({"userName": "bo", "emails": vec![json!({"a": 1}); 64]}).to_string();
    assert_says(
        &provider.send("POST /Users", &objects, 413),
        "64 JSON objects",
    );

    let user = format!("/Users/{}", user["id"].as_str().unwrap());
    let add =
        |number| json!([{"op": "add", "path": format!("a{number}"), "value": "x".repeat(3500)}]);
    (0..9).for_each(|number| _ = provider.patch(&user, add(number), 200));
    let before = provider.get(&user);
    assert_says(
        &provider.patch(&user, add(9), 413),
        "32768 bytes in a resource",
    );
    assert_eq!(provider.get(&user), before);
}

#[test]
fn a_patch_cannot_multiply_its_value_by_the_items_of_a_list() {
    let (_site, receiver) = serve("");
    let mut provider = receiver.connect();
    let emails =
        Value::from_iter((0..1000).map(|it| json!({"value": format!("{it}@example.org")})));
    let user = provider.create("/Users", json!({"userName": "ann", "emails": emails}));
    let user = format!("/Users/{user}");
    for path in ["emails.display", "emails[value pr].display"] {
        let set = |size| json!([{"op": "replace", "path": path, "value": "x".repeat(size)}]);
        assert_says(
            &provider.patch(&user, set(1 << 20), 413),
            "copied into several items",
        );
        provider.patch(&user, set(1000), 200);
    }
}

#[test]
fn more_than_max_records_of_what_was_pushed_is_not_published() {
    let (site, receiver) = serve("");
    let mut provider = receiver.connect();
    ["ann", "bo"]
        .iter()
        .for_each(|name| _ = provider.add_user(name));
    receiver.terminate();
    site.configure("source.max_records = 2")
        .capped_sync()
        .succeeds();
    site.configure("source.max_records = 1")
        .refuses("more than 1 records", "max_records");
}
