//! JSON as identity providers write it: keys in any case, numbers in quotes, text that is damaged.

mod latin1_paths;
pub mod shape;

use std::borrow::Cow;

use serde_json::Value;

use crate::text;

pub use latin1_paths::Latin1Paths;

/// One user's damaged display name must not cost the whole page.
pub fn parse(body: Vec<u8>) -> serde_json::Result<Value> {
    parse_text(&text::decode(body))
}

/// As `parse`, for a reply that may hold a home or a shell.
pub fn parse_noting(body: &[u8], paths: &Latin1Paths) -> serde_json::Result<Value> {
    let text = text::decoded(body);
    if matches!(text, Cow::Owned(_)) {
        paths.note(body);
    }
    parse_text(&text)
}

fn parse_text(text: &str) -> serde_json::Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_half_pairs(text)))
}

/// Replaces each escape that is half of a surrogate pair, as is left of an emoji cut in two.
fn without_half_pairs(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some((plain, escape)) = rest.find('\\').map(|at| rest.split_at(at)) {
        let (length, replacement) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, None),
            (Some(0xd800..0xe000), _) => (6, Some("\u{fffd}")),
            _ if escape.starts_with("\\\\") => (2, None),
            _ => (1, None),
        };
        let (original, after) = escape.split_at(length);
        mended.extend([plain, replacement.unwrap_or(original)]);
        rest = after;
    }
    mended + rest
}

/// Ignores case, and takes `null` for absent.
pub fn field<'v>(object: &'v Value, key: &str) -> Option<&'v Value> {
    let object = object.as_object()?;
    let exact = object.get(key).filter(|value| !value.is_null());
    exact.or_else(|| {
        let mut present = object.iter().filter(|(_, value)| !value.is_null());
        Some(present.find(|(name, _)| name.eq_ignore_ascii_case(key))?.1)
    })
}

/// A single value as text. An empty one is absent.
pub fn text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => (!text.is_empty()).then_some(text.into()),
        // Some servers write every number as a float.
        Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string().into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

pub fn text_field<'v>(object: &'v Value, key: &str) -> Option<Cow<'v, str>> {
    text(field(object, key)?)
}

pub fn text_or_empty(object: &Value, key: &str) -> String {
    text_field(object, key).unwrap_or_default().into()
}

pub fn list_field<'v>(object: &'v Value, key: &str) -> &'v [Value] {
    items(field(object, key))
}

/// The items of a list. A single value stands for a list of one.
pub fn items(value: Option<&Value>) -> &[Value] {
    match value {
        Some(Value::Array(items)) => items,
        Some(single) => std::slice::from_ref(single),
        None => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_is_replaced_and_all_else_is_kept() {
        let parsed = parse(br#""a\ud83d \ud83d\ude00 \\ud83d \ude00\n""#.to_vec()).unwrap();
        assert_eq!(parsed, "a\u{fffd} 😀 \\ud83d \u{fffd}\n");
    }

    proptest::proptest! {
        #[test]
        fn text_without_half_pairs_is_left_as_it_is(json in r#"(\\|\\u|u|00e9|é|"|😀){0,12}"#) {
            assert_eq!(without_half_pairs(&json), json);
        }
    }
}
