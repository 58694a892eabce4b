//! Tables whose keys remember their place, and laying one over another.

use std::collections::BTreeMap;

use crate::error::Place;
use crate::revealed::Revealed;

pub type Table = BTreeMap<String, Entry>;

#[derive(Clone)]
pub struct Entry {
    pub place: Place,
    pub node: Node,
}

#[derive(Clone)]
pub enum Node {
    Value(toml::Value),
    Table(Table),
    /// One that another tool's file holds itself. It stands under the key `<stem>_file`.
    Secret(Revealed),
}

/// The table under `key`, if that is one.
pub fn inner<'a>(table: &'a mut Table, key: &str) -> Option<&'a mut Table> {
    match &mut table.get_mut(key)?.node {
        Node::Table(inner) => Some(inner),
        _ => None,
    }
}

pub fn merge(base: &mut Table, overlay: Table) {
    for (key, entry) in overlay {
        forget_translated_secret(base, &key);
        match (base.get_mut(&key).map(|old| &mut old.node), entry.node) {
            (Some(Node::Table(old)), Node::Table(new)) => merge(old, new),
            (_, node) => _ = base.insert(key, Entry { node, ..entry }),
        }
    }
}

/// An nsscache.conf has no way to unset its secret, so a drop-in's takes its place.
fn forget_translated_secret(base: &mut Table, key: &str) {
    let rival = match key.rsplit_once('_') {
        Some((stem, "file")) => format!("{stem}_env"),
        Some((stem, "env")) => format!("{stem}_file"),
        _ => return,
    };
    base.retain(|key, entry| *key != rival || entry.place.option.is_none());
}
