//! The rules are those of RFC 7644, section 3.5.2, with the two departures in
//! docs/guides/scim-push.md.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::apply;
use crate::server::problem::Problem;
use crate::server::resource::Resource;
use crate::server::schema::Kind;
use crate::server::work::Work;

const CORE: &str = "urn:ietf:params:scim:schemas:core:2.0:User";
const POSIX: &str = "urn:ietf:params:scim:schemas:extension:posix:2.0:User";

fn work() -> Value {
    json!({"type": "work", "value": "lab@example.org", "primary": true})
}

fn home() -> Value {
    json!({"type": "home", "value": "me@example.net"})
}

fn user() -> Value {
    json!({
        "userName": "lab",
        "active": true,
        "name": {"givenName": "G", "familyName": "F"},
        "emails": [work(), home()],
        POSIX: {"uidNumber": 2000, "sshPublicKeys": ["one", "two"]},
    })
}

fn members(ids: impl IntoIterator<Item = u32>) -> Value {
    Value::from_iter(ids.into_iter().map(|id| json!({"value": id.to_string()})))
}

fn group(ids: impl IntoIterator<Item = u32>) -> Value {
    json!({"displayName": "staff", "members": members(ids)})
}

/// An empty `path` is none.
fn operation(op: &str, path: &str, value: Value) -> Value {
    match path {
        "" => json!({"op": op, "value": value}),
        _ => json!({"op": op, "path": path, "value": value}),
    }
}

fn removal(path: &str) -> Value {
    json!({"op": "remove", "path": path})
}

/// The attributes as they would be stored.
fn stored(kind: Kind, resource: Value) -> Result<Value, Problem> {
    let mut body = Resource::new(kind, resource, Some(&Value::Null))?.into_body();
    let attributes = body.as_object_mut().unwrap();
    attributes.retain(|key, _| !["id", "meta", "schemas"].contains(&key.as_str()));
    Ok(body)
}

fn patch(kind: Kind, mut resource: Value, operations: &[Value]) -> Result<Value, Problem> {
    apply(
        &mut resource,
        kind,
        &json!({"Operations": operations}),
        &Work::default(),
    )?;
    stored(kind, resource)
}

/// `changed` has the attributes that are to differ afterwards, with `null` for one that goes.
#[track_caller]
fn check(operation: Value, changed: Value) {
    let mut expected = user();
    let attributes = expected.as_object_mut().unwrap();
    attributes.extend(changed.as_object().unwrap().clone());
    attributes.retain(|_, value| !value.is_null());
    assert_eq!(patch(Kind::User, user(), &[operation]).unwrap(), expected);
}

#[test]
fn add_and_replace_both_set_a_single_value_and_spare_its_neighbours() {
    for op in ["add", "replace"] {
        let set = |path, value| operation(op, path, value);
        let name = || json!({"name": {"givenName": "H", "familyName": "F"}});
        check(set("title", json!("T")), json!({"title": "T"}));
        check(set("active", json!(false)), json!({"active": false}));
        check(set("name.givenName", json!("H")), name());
        check(set("name", json!({"givenName": "H"})), name());
        check(set("", json!({"name": {"givenName": "H"}})), name());
        check(set("", json!({"name.givenName": "H"})), name());
        check(
            set(&format!("{POSIX}:uidNumber"), json!(3000)),
            json!({POSIX: {"uidNumber": 3000, "sshPublicKeys": ["one", "two"]}}),
        );
    }
}

#[test]
fn every_spelling_of_a_deactivation_takes_effect() {
    for operation in [
        operation("Replace", "active", json!("False")),
        operation("replace", "ACTIVE", json!(false)),
        operation("replace", &format!("{CORE}:active"), json!(false)),
        operation("replace", "", json!({"id": "other", "active": false})),
        operation("replace", "", json!({CORE: {"active": false}})),
    ] {
        check(operation, json!({"active": false}));
    }
}

#[test]
fn a_read_only_attribute_among_others_is_ignored() {
    let all = json!({"title": "T", "groups": [{"value": "1"}]});
    check(operation("replace", "", all), json!({"title": "T"}));
}

#[test]
fn add_extends_a_list_and_replace_replaces_it() {
    let other = || json!({"value": "other@example.org"});
    let emails = |op, value| operation(op, "emails", value);
    let all = json!({"emails": [work(), home(), other()]});
    check(emails("add", json!([other()])), all);
    check(emails("add", json!([work(), home()])), json!({}));
    let only_other = json!({"emails": [other()]});
    check(emails("replace", json!([other()])), only_other);
    check(emails("replace", json!([])), json!({"emails": null}));

    let keys = |op| operation(op, "", json!({POSIX: {"sshPublicKeys": ["three"]}}));
    let with_keys = |keys| json!({POSIX: {"uidNumber": 2000, "sshPublicKeys": keys}});
    check(keys("add"), with_keys(json!(["one", "two", "three"])));
    check(keys("replace"), with_keys(json!(["three"])));
}

#[test]
fn a_new_primary_item_takes_that_mark_from_the_old_one() {
    let (new, mut old) = (json!({"value": "new@example.org", "primary": true}), work());
    old["primary"] = false.into();
    check(
        operation("add", "emails", json!([new])),
        json!({"emails": [old, home(), new]}),
    );
}

#[test]
fn a_filter_confines_a_change_to_the_items_that_match() {
    let at_home =
        |op, part, value| operation(op, &format!("emails[type eq \"home\"]{part}"), value);
    let second = |item| json!({"emails": [work(), item]});
    check(
        at_home("replace", ".value", json!("x")),
        second(json!({"type": "home", "value": "x"})),
    );
    check(
        at_home("replace", "", json!({"value": "x"})),
        second(json!({"value": "x"})),
    );
    check(
        at_home("add", "", json!({"display": "D"})),
        second(json!({"type": "home", "value": "me@example.net", "display": "D"})),
    );
}

#[test]
fn setting_a_part_of_an_item_that_is_missing_creates_the_item() {
    check(
        operation("replace", r#"emails[type eq "other"].value"#, json!("x")),
        json!({"emails": [work(), home(), {"type": "other", "value": "x"}]}),
    );
}

#[test]
fn remove_takes_an_attribute_a_part_or_the_items_that_match() {
    for (path, changed) in [
        ("name", json!({"name": null})),
        ("name.givenName", json!({"name": {"familyName": "F"}})),
        ("title", json!({})),
        ("emails", json!({"emails": null})),
        (r#"emails[type eq "work"]"#, json!({"emails": [home()]})),
        (r#"emails[type eq "other"]"#, json!({})),
        ("emails[value pr]", json!({"emails": null})),
        (
            r#"emails[type eq "home"].type"#,
            json!({"emails": [work(), {"value": "me@example.net"}]}),
        ),
        (POSIX, json!({POSIX: null})),
        (
            &format!("{POSIX}:sshPublicKeys[value eq \"one\"]"),
            json!({POSIX: {"uidNumber": 2000, "sshPublicKeys": ["two"]}}),
        ),
    ] {
        check(removal(path), changed);
    }
}

#[test]
fn remove_with_a_value_takes_only_the_members_that_it_names() {
    for (path, value, left) in [
        ("members", json!([{"value": "1", "$ref": null}]), &[2][..]),
        ("members", json!({"value": "1"}), &[2]),
        ("members.value", json!("1"), &[2]),
        ("members", members([9]), &[1, 2]),
        ("members", json!([]), &[1, 2]),
    ] {
        let patched = patch(
            Kind::Group,
            group([1, 2]),
            &[operation("remove", path, value)],
        );
        assert_eq!(patched.unwrap(), group(left.iter().copied()));
    }
}

#[test]
fn a_faulty_operation_gets_the_scim_type_for_its_fault() {
    let replace = |path| operation("replace", path, json!("x"));
    for (operation, scim_type) in [
        (operation("move", "title", json!("x")), "invalidSyntax"),
        (json!({"op": "replace", "path": "active"}), "invalidSyntax"),
        (replace(""), "invalidSyntax"),
        (json!({"op": "remove"}), "noTarget"),
        (replace(r#"emails[type eq "other"]"#), "noTarget"),
        (replace(r#"emails[type sw "o"].value"#), "noTarget"),
        (replace("emails[type eq"), "invalidPath"),
        (replace("userName.part"), "invalidPath"),
        (replace("id"), "mutability"),
        (replace("meta.created"), "mutability"),
        (replace("Groups"), "mutability"),
        (removal("userName"), "mutability"),
        (replace("active"), "invalidValue"),
    ] {
        let problem = patch(Kind::User, user(), std::slice::from_ref(&operation)).unwrap_err();
        assert_eq!(problem.body()["scimType"], scim_type, "{operation}");
    }
}

#[test]
fn a_request_has_an_operation_and_cannot_multiply_its_size() {
    let removals = |count| patch(Kind::User, user(), &vec![removal("title"); count]);
    assert!(matches!(removals(0), Err(Problem::Syntax(_))));
    assert!(removals(10_000).is_ok());
    assert!(matches!(removals(10_001), Err(Problem::TooLarge(..))));

    for path in ["members.display", "members[value pr].display"] {
        let operations = [operation("replace", path, "x".repeat(20_000).into())];
        assert!(patch(Kind::Group, group(0..10), &operations).is_ok());
        let copied = patch(Kind::Group, group(0..100), &operations);
        assert!(matches!(copied, Err(Problem::TooLarge(..))), "{path}");
    }
}

/// As `patch` on a group of so many, with the steps that it took.
fn counted(size: u32, operations: &[Value]) -> (Result<Value, Problem>, usize) {
    let (mut group, work) = (group(0..size), Work::default());
    let request = json!({"Operations": operations});
    let applied = apply(&mut group, Kind::Group, &request, &work);
    (
        applied.and_then(|()| stored(Kind::Group, group)),
        work.steps(),
    )
}

#[test]
fn the_work_is_that_of_the_operations_plus_that_of_the_members() {
    fn having(id: u32) -> String {
        format!("value eq \"{id}\"")
    }
    type Dialect = fn(u32) -> Value;
    let dialects: [(Dialect, usize); 9] = [
        (|id| removal(&format!("members[{}]", having(id))), 4500),
        (
            |id| removal(&format!("MEMBERS[{} or {}]", having(id), having(id + 500))),
            4000,
        ),
        (
            |id| removal(&format!("members[not (type pr) and {}]", having(id))),
            4500,
        ),
        (|id| operation("remove", "members", members([id])), 4500),
        (
            |id| operation("remove", "members.value", id.to_string().into()),
            4500,
        ),
        (|id| operation("add", "members", members([id + 5000])), 5500),
        (
            |id| {
                operation(
                    "add",
                    "",
                    json!({"members": [{"value": format!("p{id}"), "primary": true}]}),
                )
            },
            5500,
        ),
        (
            |id| {
                operation(
                    "replace",
                    &format!("members[{}].display", having(id)),
                    "D".into(),
                )
            },
            5000,
        ),
        (
            |id| {
                operation(
                    "replace",
                    &format!("members[{}]", having(id)),
                    json!({"value": "x"}),
                )
            },
            4501,
        ),
    ];
    let mut mixed = Vec::new();
    for ((dialect, left), first) in dialects.into_iter().zip((0..).step_by(100)) {
        let (group, steps) = counted(5000, &Vec::from_iter((0..500).map(dialect)));
        assert_eq!(group.unwrap()["members"].as_array().unwrap().len(), left);
        assert!(steps < 2 * (5000 + 500), "{steps} for {}", dialect(0));
        mixed.extend((0..100).map(|it| (it, dialect(first * 5 + it))));
    }
    mixed.sort_by_key(|it| it.0);
    let (group, steps) = counted(5000, &Vec::from_iter(mixed.into_iter().map(|it| it.1)));
    assert!(group.is_ok() && steps < 5 * (5000 + 900), "{steps}");
}

#[test]
fn what_no_index_can_answer_is_refused_once_it_is_too_much() {
    let scans = |count| counted(5000, &vec![removal(r#"members[value sw "x"]"#); count]);
    assert!(scans(50).0.is_ok());
    let (refused, steps) = scans(10_000);
    assert_eq!(refused.unwrap_err().body()["scimType"], "tooMany");
    assert!(steps < 510_000);

    let wide = Value::from_iter((0..50_000).map(|it| (format!("a{it}"), 1)));
    let posted = super::from_nothing(Kind::User, &wide, &Work::default());
    assert!(matches!(posted, Err(Problem::TooMuchWork)));
}

#[test]
fn an_index_follows_every_change_to_its_list() {
    let gone = |filter: &str| removal(&format!("members[{filter}]"));
    let seven = || gone(r#"value eq "7""#);
    for (change, left) in [
        (operation("add", "members", members([7])), &[1, 2][..]),
        (operation("replace", "members", members([7, 3])), &[3]),
        (
            operation("replace", "", json!({"Members": members([3, 7])})),
            &[3],
        ),
        (
            operation("replace", r#"members[value eq "1"].value"#, "7".into()),
            &[2],
        ),
        (
            operation("replace", r#"members[value eq "2"]"#, json!({"value": "7"})),
            &[1],
        ),
    ] {
        let patched = patch(Kind::Group, group([1, 2]), &[seven(), change, seven()]);
        assert_eq!(patched.unwrap(), group(left.iter().copied()));
    }
    let label_all = operation("replace", "members.display", "Ann".into());
    let by_label = || gone(r#"display eq "ANN""#);
    let operations = [gone("value eq 1"), by_label(), label_all, by_label()];
    let patched = patch(Kind::Group, group([1, 2]), &operations);
    assert_eq!(patched.unwrap(), json!({"displayName": "staff"}));
}

/// What a provider does to a group's members.
#[derive(Clone, Debug)]
enum Edit {
    Add(Vec<u32>),
    Replace(Vec<u32>),
    RemoveByValue(Vec<u32>),
    RemoveByFilter(u32),
    RemoveAll,
}

impl Edit {
    fn operation(&self) -> Value {
        let listing = |op, ids: &[u32]| operation(op, "members", members(ids.iter().copied()));
        match self {
            Self::Add(ids) => listing("add", ids),
            Self::Replace(ids) => listing("replace", ids),
            Self::RemoveByValue(ids) => listing("remove", ids),
            Self::RemoveByFilter(id) => removal(&format!("members[value eq \"{id}\"]")),
            Self::RemoveAll => removal("members"),
        }
    }

    fn apply(&self, set: &mut BTreeSet<u32>) {
        match self {
            Self::Add(ids) => set.extend(ids),
            Self::Replace(ids) => *set = ids.iter().copied().collect(),
            Self::RemoveByValue(ids) => set.retain(|it| !ids.contains(it)),
            Self::RemoveByFilter(id) => _ = set.remove(id),
            Self::RemoveAll => set.clear(),
        }
    }
}

/// Some are the start of others.
fn ids() -> impl Strategy<Value = Vec<u32>> {
    prop::collection::vec(0..13u32, 0..6)
}

fn edits() -> impl Strategy<Value = Edit> {
    prop_oneof![
        4 => ids().prop_map(Edit::Add),
        1 => ids().prop_map(Edit::Replace),
        3 => ids().prop_map(Edit::RemoveByValue),
        3 => (0..13u32).prop_map(Edit::RemoveByFilter),
        1 => Just(Edit::RemoveAll),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7644),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn members_are_a_set_that_operations_change_in_order(
        first in ids(),
        edits in prop::collection::vec(edits(), 1..6),
    ) {
        let mut expected = BTreeSet::from_iter(first.clone());
        edits.iter().for_each(|edit| edit.apply(&mut expected));
        let operations = Vec::from_iter(edits.iter().map(Edit::operation));
        let patched = patch(Kind::Group, group(first), &operations).unwrap();
        let found = sup_io::json::list_field(&patched, "members").iter();
        let mut found: Vec<u32> = found.map(|it| it["value"].as_str().unwrap().parse().unwrap()).collect();
        found.sort_unstable();
        prop_assert_eq!(found, Vec::from_iter(expected));
    }

    #[test]
    fn an_operation_that_is_sent_again_changes_nothing(first in ids(), edit in edits()) {
        let once = patch(Kind::Group, group(first), &[edit.operation()]).unwrap();
        prop_assert_eq!(&patch(Kind::Group, once.clone(), &[edit.operation()]).unwrap(), &once);
    }

    #[test]
    fn removing_a_newcomer_undoes_adding_them(first in ids(), newcomer in 13..130u32) {
        let before = stored(Kind::Group, group(first)).unwrap();
        let added = patch(Kind::Group, before.clone(), &[Edit::Add(vec![newcomer]).operation()]).unwrap();
        prop_assert_ne!(&added, &before);
        for edit in [Edit::RemoveByFilter(newcomer), Edit::RemoveByValue(vec![newcomer])] {
            prop_assert_eq!(&patch(Kind::Group, added.clone(), &[edit.operation()]).unwrap(), &before);
        }
    }
}
