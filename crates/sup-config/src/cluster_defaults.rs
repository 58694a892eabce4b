//! The cluster's defaults: the publisher's `[cluster.access]` and `[cluster.node]`, or else its
//! `[access]` and `[node]`, laid under a node's own keys.

use std::mem;
use std::path::Path;

use crate::effective::{Effective, Provenance};
use crate::error::ConfigError;
use crate::section::Section;
use crate::table::{Entry, Node, Table, inner, merge};
use crate::tree::{self, Tree};

/// The table that may hold a second one of each of the `SECTIONS`.
pub const CLUSTER: &str = "cluster";
pub const SECTIONS: [&str; 2] = ["access", "node"];
/// Of `[access]`. A node's own denials must not lift the cluster's.
const ADDED_UP: [&str; 2] = ["deny", "deny_users"];
/// Of `[access]`. They are about one host, so the nodes do not get the publisher's own.
const OF_ONE_HOST: [&str; 2] = ["host_name", "host_rules"];
/// A node that says who gets a grant means all of them, as in release 0.1.0.
const OVERRIDDEN_TOGETHER: [(&str, &str); 2] = [("login", "login_users"), ("sudo", "sudo_users")];
/// A node of release 0.1.0 refuses a snapshot with any other.
const FIRST_NODE_KEYS: [&str; 10] = [
    "users",
    "homes",
    "home_key_pair",
    "ssh_keys",
    "ssh_keys_method",
    "sudo",
    "sudo_group",
    "sudo_gid",
    "end_processes",
    "kill_after",
];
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

impl Section {
    /// This host's `[access]` alone, as TOML.
    pub fn own_access(&self) -> String {
        let mut table = self.tree.table.clone();
        table.retain(|name, _| name == "access");
        as_text(&table)
    }

    /// What a snapshot takes to the nodes, as TOML.
    pub fn cluster_defaults(&self) -> String {
        let mut table = self.tree.table.clone();
        if let Some(own) = access(&mut table) {
            own.retain(|key, _| !OF_ONE_HOST.contains(&key.as_str()));
        }
        let for_cluster = inner(&mut table, CLUSTER).map(mem::take);
        table.extend(for_cluster.unwrap_or_default());
        as_text(&travelling(table))
    }
}

/// Gives `[cluster.access]` those keys of `[access]` whose absence would let more people in. Where
/// there is a publisher, it is the publisher who says who has login.
pub fn inherit_restrictions(table: &mut Table, has_publisher: bool) {
    let Some(own) = access(table).cloned() else {
        return;
    };
    let Some(cluster) = inner(table, CLUSTER).and_then(access) else {
        return;
    };
    let names_people =
        (cluster.get("login_users").and_then(items)).is_some_and(|it| !it.is_empty());
    let says_who_has_login = has_publisher || names_people || cluster.contains_key("login");
    for (key, entry) in own {
        let is_inherited = match key.as_str() {
            "login" | "login_users" => !says_who_has_login,
            key => ADDED_UP.contains(&key) && !cluster.contains_key(key),
        };
        cluster.extend(is_inherited.then_some((key, entry)));
    }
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
    let mut defaults = parse(defaults)?;
    let mut table = laid_over(defaults.clone(), own.table.clone());
    if let Some(cluster) = inner(&mut table, CLUSTER) {
        defaults.retain(|key, _| cluster.contains_key(key));
        *cluster = laid_over(defaults, mem::take(cluster));
    }
    Ok(Tree::new(&own.file, table))
}

/// The defaults alone, as a node has them that overrides none.
pub fn root(defaults: &str) -> Result<Section, ConfigError> {
    Section::root(&Tree::new(Path::new(ORIGIN), parse(defaults)?), &SECTIONS)
}

fn laid_over(mut table: Table, mut overlay: Table) -> Table {
    if let (Some(theirs), Some(ours)) = (access(&mut table), access(&mut overlay)) {
        for key in ADDED_UP {
            let (Some(first), Some(entry)) = (theirs.get(key).and_then(items), ours.get_mut(key))
            else {
                continue;
            };
            if let Some(mut more) = items(entry) {
                more.retain(|it| !first.contains(it));
                entry.node = Node::Value([first, more].concat().into());
            }
        }
        for (groups, people) in OVERRIDDEN_TOGETHER {
            if ours.contains_key(groups) {
                theirs.remove(people);
            }
        }
    }
    merge(&mut table, overlay);
    table
}

fn access(root: &mut Table) -> Option<&mut Table> {
    inner(root, "access")
}

/// A single name stands for a list of one.
fn items(entry: &Entry) -> Option<Vec<toml::Value>> {
    match &entry.node {
        Node::Value(toml::Value::Array(list)) => Some(list.clone()),
        Node::Value(single) => Some(vec![single.clone()]),
        _ => None,
    }
}

/// With only the `known` keys of `[access]`, and these `lists` and `words` in place of its own.
/// Of `[node]`, it has the keys of release 0.1.0.
pub fn restricted(
    defaults: &str,
    known: &[&str],
    lists: Vec<(&str, Vec<String>)>,
    words: &[(&str, &str)],
) -> Result<String, ConfigError> {
    let mut table = plain(&parse(defaults)?);
    if let Some(toml::Value::Table(access)) = table.get_mut("access") {
        access.retain(|key, _| known.contains(&key));
        access.extend((lists.into_iter()).map(|(key, names)| (key.into(), names.into())));
        access.extend(words.iter().map(|&(key, word)| (key.into(), word.into())));
    }
    if let Some(toml::Value::Table(node)) = table.get_mut("node") {
        node.retain(|key, _| FIRST_NODE_KEYS.contains(&key));
    }
    Ok(table.to_string())
}

/// Marks each key that comes from the defaults, and each that overrides one.
pub fn mark(effective: &mut Effective, defaults: &str) -> Result<(), ConfigError> {
    let table = parse(defaults)?;
    for section in effective.sections_mut() {
        let name = section.name.trim_start_matches("cluster.");
        if !SECTIONS.contains(&name) {
            continue;
        }
        let given = match table.get(name).map(|entry| &entry.node) {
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
