//! The rules are those of RFC 7644, section 3.4.2.2.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Filter, Path};
use crate::server::problem::Problem;
use crate::server::schema::Kind;
use crate::server::work::Work;

const CORE: &str = "urn:ietf:params:scim:schemas:core:2.0:User";
const POSIX: &str = "urn:ietf:params:scim:schemas:extension:posix:2.0:User";

fn user() -> Value {
    json!({
        "id": "Ab-1",
        "externalId": "Ext-7",
        "userName": "Lab.User",
        "displayName": "say \"a\" or (b)",
        "nickName": "",
        "active": true,
        "name": {"familyName": "Ünal"},
        "emails": [
            {"type": "work", "value": "lab@example.org"},
            {"type": "home", "value": "me@example.net"},
        ],
        "roles": [],
        POSIX: {"uidNumber": 2000, "sshPublicKeys": ["key one", "key two"]},
    })
}

fn parse(text: &str) -> Filter {
    Filter::parse(text, Kind::User).unwrap_or_else(|problem| panic!("{text}: {problem}"))
}

#[track_caller]
fn check(cases: &[(&str, bool)]) {
    for &(text, expected) in cases {
        assert_eq!(
            parse(text).matches(&user(), &Work::default()).unwrap(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn each_operator_compares_text() {
    let operators = ["eq", "ne", "co", "sw", "ew", "gt", "ge", "lt", "le"];
    for (operand, holding) in [
        ("lab.user", "eq co sw ew ge le"),
        ("lab", "ne co sw gt ge"),
        ("user", "ne co ew lt le"),
        ("b.u", "ne co gt ge"),
        ("lab.users", "ne lt le"),
    ] {
        for operator in operators {
            let text = format!("userName {operator} \"{operand}\"");
            check(&[(&text, holding.contains(operator))]);
        }
    }
}

#[test]
fn case_counts_only_in_the_values_of_ids() {
    check(&[
        (r#"USERNAME EQ "LAB.USER" AND NOT (Title PR)"#, true),
        (r#"name.familyName eq "ünal""#, true),
        (r#"ID eq "Ab-1""#, true),
        (r#"id eq "ab-1""#, false),
        (r#"externalid eq "Ext-7""#, true),
        (r#"externalId sw "ext""#, false),
    ]);
}

#[test]
fn values_are_json() {
    check(&[
        ("active eq true", true),
        ("active eq false", false),
        ("title eq null", true),
        ("userName eq null", false),
        ("userName ne null", true),
        (r#"userName eq "null""#, false),
        (r#"displayName eq "say \"a\" or (b)""#, true),
        (r#"name.familyName sw "\u00dc""#, true),
        (&format!("{POSIX}:uidNumber eq 2000"), true),
        (&format!("{POSIX}:uidNumber gt 999"), true),
        (&format!("{POSIX}:uidNumber lt 10000"), true),
    ]);
}

#[test]
fn an_empty_or_missing_attribute_is_not_present() {
    check(&[
        ("userName pr", true),
        ("name pr", true),
        ("emails pr", true),
        ("nickName pr", false),
        ("roles pr", false),
        ("name.givenName pr", false),
        (r#"title lt "z""#, false),
    ]);
}

#[test]
fn any_item_of_a_list_may_match_but_brackets_ask_one_item_for_all() {
    check(&[
        (r#"emails co "example.net""#, true),
        (r#"emails.type eq "home""#, true),
        (r#"emails.type eq "other""#, false),
        (r#"emails.type eq "work" and emails.value ew ".net""#, true),
        (r#"emails[type eq "work" and value ew ".net"]"#, false),
        (r#"emails[type eq "work" and value ew ".org"]"#, true),
        (r#"emails[type eq "work"].value ew ".org""#, true),
        (r#"emails[type eq "work"].value ew ".net""#, false),
        (&format!("{POSIX}:sshPublicKeys[value ew \"two\"]"), true),
    ]);
}

#[test]
fn only_a_core_attribute_may_go_without_its_urn() {
    check(&[
        (&format!("{CORE}:name.familyName pr"), true),
        (&format!("{}:uidNumber pr", POSIX.to_uppercase()), true),
        ("uidNumber pr", false),
        (&format!("{POSIX}:userName pr"), false),
    ]);
}

#[test]
fn and_binds_tighter_than_or() {
    check(&[
        ("id pr or id pr and title pr", true),
        ("title pr and id pr or id pr", true),
        ("(id pr or id pr) and title pr", false),
        ("not (id pr) and title pr", false),
        ("not (id pr) or id pr", true),
    ]);
}

#[test]
fn what_the_grammar_lacks_is_an_invalid_filter() {
    for text in [
        "",
        "userName",
        "userName eq",
        "userName eq bare",
        "userName eq 'a'",
        r#"userName eq "open"#,
        r#"userName is "a""#,
        "userName pr title pr",
        "userName pr and",
        "not userName pr",
        "(userName pr",
        "userName pr)",
        "emails[type pr",
        "emails[]",
        "name..familyName pr",
    ] {
        let parsed = Filter::parse(text, Kind::User);
        assert!(matches!(parsed, Err(Problem::Filter(_))), "{text}");
    }
}

#[test]
fn a_filter_may_be_neither_too_deep_nor_too_long() {
    let is_taken = |text: String| Filter::parse(&text, Kind::User).is_ok();
    let nested = |depth| format!("{}id pr{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!([16, 17].map(nested).map(is_taken), [true, false]);
    let padded = |length| format!("{:length$}", "id pr");
    assert_eq!([8192, 8193].map(padded).map(is_taken), [true, false]);
    assert!(is_taken(["(id pr)"; 50].join(" or ")));
}

#[test]
fn a_path_is_no_filter() {
    for text in ["", "userName pr", "emails[type pr].", "emails[type pr]x"] {
        let parsed = Path::parse(text, Kind::User);
        assert!(matches!(parsed, Err(Problem::Path)), "{text}");
    }
}

/// A wrong one would make a search by index miss a match.
#[test]
fn an_equality_counts_only_if_every_match_has_it() {
    for (text, expected) in [
        (r#"id eq "1""#, &[("id", "1")][..]),
        (r#"title pr and (id eq "1" and active pr)"#, &[("id", "1")]),
        (r#"id eq "1" or title pr"#, &[]),
        (r#"not (id eq "1")"#, &[]),
        (r#"id ne "1""#, &[]),
        (r#"id sw "1""#, &[]),
        (r#"manager.id eq "1""#, &[]),
        (r#"emails[type pr].id eq "1""#, &[]),
    ] {
        assert_eq!(parse(text).equalities(), expected, "{text}");
    }
}

/// A filter, and whether `user` matches it.
#[derive(Clone, Debug)]
struct Known {
    text: String,
    holds: bool,
}

/// With no brackets but those that `not` needs, and those around an `or` within an `and`.
fn filters() -> impl Strategy<Value = Known> {
    let terms = prop::sample::select(vec![
        ("id pr", true),
        ("title pr", false),
        ("active ne false", true),
        (r#"displayName co "or (b""#, true),
        (r#"userName eq "a and b""#, false),
        (r#"emails[type eq "home" or type eq "x"]"#, true),
        ("notes pr", false),
        ("order eq null", true),
    ]);
    let terms = terms.prop_map(|(text, holds)| Known {
        text: text.into(),
        holds,
    });
    terms.prop_recursive(4, 16, 2, |inner| {
        (inner.clone(), inner, 0..3).prop_map(|(a, b, connective)| {
            let tight = |it: &Known| match it.text.contains(" OR ") {
                true => format!("({})", it.text),
                false => it.text.clone(),
            };
            let (text, holds) = match connective {
                0 => (format!("not ({})", a.text), !a.holds),
                1 => (format!("{} OR {}", a.text, b.text), a.holds || b.holds),
                _ => (
                    format!("{} and {}", tight(&a), tight(&b)),
                    a.holds && b.holds,
                ),
            };
            Known { text, holds }
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(7644),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn not_and_and_or_are_those_of_logic(filter in filters()) {
        prop_assert_eq!(parse(&filter.text).matches(&user(), &Work::default()).unwrap(), filter.holds);
    }

    #[test]
    fn a_filter_that_lacks_a_bracket_is_refused(filter in filters(), which: prop::sample::Index) {
        let mut text = format!("({})", filter.text.replace("or (b", ""));
        let brackets = Vec::from_iter(text.match_indices(['(', ')', '[', ']']).map(|it| it.0));
        text.replace_range(*which.get(&brackets)..=*which.get(&brackets), " ");
        prop_assert!(matches!(Filter::parse(&text, Kind::User), Err(Problem::Filter(_))), "{text}");
    }
}
