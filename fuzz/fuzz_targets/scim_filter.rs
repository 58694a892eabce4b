//! The input's first line is a filter or a path. The rest is the resource to match, in JSON.

#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::Value;
use sup_io::{json, text};
use sup_scim::server::filter::{Filter, Operator, Path};
use sup_scim::server::{Kind, Work};

fuzz_target!(|input: &[u8]| {
    let input = text::decode(input.to_vec());
    let (text, resource) = input.split_once('\n').unwrap_or((&input, ""));
    let resource = json::parse(resource.into()).unwrap_or_default();
    for kind in Kind::ALL {
        if let Ok(path) = Path::parse(text, kind) {
            assert!(!path.keys.is_empty());
        }
        if let Ok(filter) = Filter::parse(text, kind) {
            check(&filter, text, kind, &resource);
        }
    }
});

fn check(filter: &Filter, text: &str, kind: Kind, resource: &Value) {
    let matches = |filter: &Filter| filter.matches(resource, &Work::default()).ok();
    let Some(is_match) = matches(filter) else {
        return;
    };
    for (longer, expected) in [
        (format!("not ({text})"), !is_match),
        (format!("{text} or {text}"), is_match),
        (format!("({text}) and not ({text})"), false),
    ] {
        match Filter::parse(&longer, kind) {
            Ok(longer) => assert_ne!(matches(&longer), Some(!expected)),
            Err(problem) => assert!(problem.to_string().contains(" over "), "{problem}"),
        }
    }
    // A PATCH makes a missing item from these.
    for (key, wanted) in filter.equalities() {
        let equality = Filter::Compare(Path::of_key(key), Operator::Equal, wanted.into());
        assert!(matches(&equality) != Some(false) || !is_match);
    }
}
