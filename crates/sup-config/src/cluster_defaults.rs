//! The cluster's defaults: the publisher's `[access]` and `[node]`, laid under a node's own keys.

use std::path::Path;

use crate::effective::{Effective, Provenance};
use crate::error::ConfigError;
use crate::table::{Node, Table, merge};
use crate::tree::{self, Tree};

const SECTIONS: [&str; 2] = ["access", "node"];
/// Of `[access]`. A node's own denials must not lift the cluster's.
const ADDED_UP: [&str; 2] = ["deny", "deny_users"];
/// Stands for the file in the place of such a setting.
const ORIGIN: &str = "the cluster's defaults";

/// As TOML, without any secret.
pub fn as_text(table: &Table) -> String {
    plain(table).to_string()
}

fn plain(table: &Table) -> toml::Table {
    let values = table.iter().filter_map(|(key, entry)| match &entry.node {
        Node::Value(value) => Some((key.clone(), value.clone())),
        Node::Table(inner) => Some((key.clone(), plain(inner).into())),
        Node::Secret(_) => None,
    });
    values.collect()
}

pub fn of(table: &Table) -> String {
    as_text(&travelling(table.clone()))
}

/// A publisher has no say in a node's source, accounts or targets.
fn travelling(mut table: Table) -> Table {
    table.retain(|key, _| SECTIONS.contains(&key.as_str()));
    table
}

fn parse(defaults: &str) -> Result<Table, ConfigError> {
    tree::parse(Path::new(ORIGIN), defaults).map(travelling)
}

pub fn lay_under(own: &Tree, defaults: &str) -> Result<Tree, ConfigError> {
    let (mut table, mut overlay) = (parse(defaults)?, own.table.clone());
    for key in ADDED_UP {
        if let (Some(theirs), Some(ours)) = (list(&mut table, key), list(&mut overlay, key)) {
            ours.retain(|it| !theirs.contains(it));
            ours.splice(..0, theirs.drain(..));
        }
    }
    merge(&mut table, overlay);
    Ok(Tree::new(&own.file, table))
}

fn list<'a>(root: &'a mut Table, key: &str) -> Option<&'a mut Vec<toml::Value>> {
    let Node::Table(access) = &mut root.get_mut("access")?.node else {
        return None;
    };
    match &mut access.get_mut(key)?.node {
        Node::Value(value) => value.as_array_mut(),
        _ => None,
    }
}

/// With only the `known` keys of `[access]`, and these `lists` in place of its own.
pub fn restricted(
    defaults: &str,
    known: &[&str],
    lists: Vec<(&str, Vec<String>)>,
) -> Result<String, ConfigError> {
    let mut table = plain(&parse(defaults)?);
    if let Some(toml::Value::Table(access)) = table.get_mut("access") {
        access.retain(|key, _| known.contains(&key));
        access.extend((lists.into_iter()).map(|(key, names)| (key.into(), names.into())));
    }
    Ok(table.to_string())
}

/// Marks each key that comes from the defaults, and each that overrides one.
pub fn mark(effective: &mut Effective, defaults: &str) -> Result<(), ConfigError> {
    let table = parse(defaults)?;
    for section in effective
        .sections_mut()
        .filter(|it| SECTIONS.contains(&it.name.as_str()))
    {
        let given = match table.get(&section.name).map(|entry| &entry.node) {
            Some(Node::Table(given)) => Some(given),
            _ => None,
        };
        for key in &mut section.keys {
            let Provenance::File(place) = &key.provenance else {
                continue;
            };
            if &*place.file == Path::new(ORIGIN) {
                key.provenance = Provenance::Cluster;
                continue;
            }
            if ADDED_UP.contains(&key.name.as_str()) {
                continue;
            }
            key.overrides = Some(
                match given
                    .and_then(|it| it.get(&key.name))
                    .map(|entry| &entry.node)
                {
                    Some(Node::Value(value)) => Some(value.clone()),
                    _ => None,
                },
            );
        }
    }
    Ok(())
}
