//! The details of a change, in words.

use std::fmt::Display;

use sup_io::text::counted;
use sup_model::checked::Moment;

use super::merge::Difference;

pub fn differing<T: PartialEq + Display>(field: &str, old: T, new: T) -> Option<String> {
    (old != new).then(|| format!("{field} {old} -> {new}"))
}

pub fn expiry(end: Option<Moment>) -> String {
    end.map_or_else(|| "never".into(), |end| end.to_string())
}

pub fn renamed_user(former_name: &str) -> String {
    format!("renamed from {former_name} (files are not moved)")
}

pub fn key_counts(keys: &Difference<'_>) -> impl Iterator<Item = String> + use<> {
    let counts = [("gains", keys.new.len()), ("loses", keys.gone.len())].into_iter();
    (counts.filter(|it| it.1 > 0)).map(|(verb, count)| format!("{verb} {}", counted(count, "key")))
}
