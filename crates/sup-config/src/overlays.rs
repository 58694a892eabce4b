//! What the drop-ins set. An error about one key may be the doing of another in a drop-in, such as
//! a `type` that makes a key of the main file unknown.

use std::collections::BTreeMap;
use std::sync::Arc;

use sup_io::text::some_of;

use crate::error::Place;
use crate::table::{Node, Table};
use crate::tree::DROP_IN_FOLDER;

/// Dotted keys, each with its place.
#[derive(Clone, Debug)]
pub struct Overlays(Arc<[(String, Place)]>);

impl Overlays {
    pub fn of(table: &Table) -> Self {
        let mut all = Vec::new();
        collect(table, "", &mut all);
        Self(all.into())
    }

    /// The end of an error at `place`: those in the section of `key`, and those that `message` names.
    pub fn bearing_on(&self, key: &str, place: &Place, message: &str) -> String {
        let words = Vec::from_iter(message.split(|c: char| !c.is_alphanumeric() && c != '_'));
        self.remark(place, |other| {
            let name = other.rsplit('.').next().unwrap_or(other);
            section_of(other) == section_of(key) || name.contains('_') && words.contains(&name)
        })
    }

    /// As `bearing_on`, for the key that decides which keys its section has.
    pub fn type_of(&self, key: &str, place: &Place) -> String {
        self.remark(place, |other| other == format!("{}.type", section_of(key)))
    }

    fn remark(&self, place: &Place, matters: impl Fn(&str) -> bool) -> String {
        let mut by_file = BTreeMap::<_, (&Place, Vec<String>)>::new();
        let elsewhere = self.0.iter().filter(|(_, it)| it.file != place.file);
        for (key, place) in elsewhere.filter(|(key, _)| matters(key)) {
            let (first, keys) = by_file.entry(&place.file).or_insert((place, Vec::new()));
            if place.line < first.line {
                *first = place;
            }
            keys.push(format!("`{key}`"));
        }
        let remarks = by_file.into_values();
        String::from_iter(
            remarks.map(|(place, keys)| format!(". The drop-in {place} sets {}", some_of(&keys))),
        )
    }
}

fn collect(table: &Table, prefix: &str, all: &mut Vec<(String, Place)>) {
    for (key, entry) in table {
        let is_in_drop_in =
            (entry.place.file.parent()).is_some_and(|it| it.ends_with(DROP_IN_FOLDER));
        match &entry.node {
            Node::Table(inner) => collect(inner, &format!("{prefix}{key}."), all),
            _ if is_in_drop_in => all.push((format!("{prefix}{key}"), entry.place.clone())),
            _ => {}
        }
    }
}

/// Each target or source is a section of its own, and so is each table of the cluster's.
fn section_of(key: &str) -> &str {
    let mut dots = key.match_indices('.');
    let end = dots.nth(
        ["target.", "sources.", "cluster."]
            .iter()
            .any(|it| key.starts_with(it))
            .into(),
    );
    end.map_or(key, |(at, _)| &key[..at])
}
