//! The input's first line is the body of a POST. Each further line is that of a PATCH.

#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::Value;
use sup_io::json;
use sup_scim::server::resource::Resource;
use sup_scim::server::{Kind, Work, patch};

fuzz_target!(|input: &[u8]| {
    let lines = input.split(|&byte| byte == b'\n');
    let bodies = Vec::from_iter(lines.filter_map(|line| json::parse(line.into()).ok()));
    if let Some((posted, patches)) = bodies.split_first() {
        for kind in Kind::ALL {
            post_and_patch(kind, posted, patches);
        }
    }
});

fn post_and_patch(kind: Kind, posted: &Value, patches: &[Value]) {
    let created = patch::from_nothing(kind, posted, &Work::default())
        .and_then(|it| Resource::new(kind, it, None));
    let Ok(mut stored) = created.map(Resource::into_body) else {
        return;
    };
    assert_is_fit_to_store(kind, &stored);
    for request in patches {
        let mut changed = stored.clone();
        let patched = patch::apply(&mut changed, kind, request, &Work::default())
            .and_then(|()| Resource::new(kind, changed, Some(&stored)));
        if let Ok(patched) = patched.map(Resource::into_body) {
            assert_is_fit_to_store(kind, &patched);
            assert_eq!(patched["id"], stored["id"]);
            assert_eq!(patched["meta"]["created"], stored["meta"]["created"]);
            stored = patched;
        }
    }
}

fn assert_is_fit_to_store(kind: Kind, resource: &Value) {
    assert!(json::text_field(resource, kind.naming_attribute()).is_some());
    assert!(!holds_a_password(resource), "{resource}");
    serde_json::from_str::<Value>(&resource.to_string()).unwrap();
    // Deleting a user saves each of their groups again, and must not fail over what is in one.
    Resource::new(kind, resource.clone(), Some(resource)).unwrap();
}

fn holds_a_password(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_a_password),
        Value::Object(parts) => parts
            .iter()
            .any(|(key, part)| key.eq_ignore_ascii_case("password") || holds_a_password(part)),
        _ => false,
    }
}
