//! What a foreign file comes to: SUP's settings, and remarks on the rest.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use sup_config::{ConfigError, Entry, Node, Place, Revealed, Table, inner};
use sup_io::text::Printable;
use toml::Value;

use crate::option::Opt;

#[derive(Default)]
pub struct Translation {
    pub table: Table,
    pub remarks: Vec<Remark>,
    pub bookkeeping: Option<Bookkeeping>,
}

#[derive(Clone, Debug)]
pub struct Remark {
    pub weight: Weight,
    place: Place,
    /// Empty in a remark on the whole file.
    option: String,
    /// Completes "`option` …". It never holds a value that could be a secret.
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weight {
    /// Not carried over, and it kept somebody out. The translation lets nobody in.
    AccessGap,
    /// Not carried over. A run from the foreign file fails.
    Gap,
    /// Not carried over. A run from the foreign file warns, and goes on.
    Omission,
    /// Something to check or do. Only `migrate` shows it.
    Advice,
    /// A row of the manual's table of differences. Only `migrate` shows it.
    Difference,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (option, text) = (Printable(&self.option), Printable(&self.text));
        match self.option.is_empty() {
            true => write!(f, "{}: {text}", self.place),
            false => write!(f, "{}: `{option}` {text}", self.place),
        }
    }
}

impl Translation {
    /// `key` is dotted, as in `source.uri`.
    pub fn set(&mut self, key: &str, value: impl Into<Value>, from: &Opt) {
        insert(
            &mut self.table,
            key,
            Node::Value(value.into()),
            &origin(from),
        );
    }

    /// Takes over a value or a whole table of another translation.
    pub fn put(&mut self, key: &str, entry: Entry) {
        insert(&mut self.table, key, entry.node, &entry.place);
    }

    /// Like `set`, but a list of one is written as that one.
    pub fn set_list(&mut self, key: &str, mut items: Vec<String>, from: &Opt) {
        items.dedup();
        match &items[..] {
            [only] => self.set(key, only.as_str(), from),
            _ => self.set(key, items, from),
        }
    }

    /// Sets `key` to the option's own text, if there is the option.
    pub fn copy(&mut self, key: &str, from: Option<&Opt>) {
        if let Some(from) = from {
            self.set(key, from.value.as_str(), from);
        }
    }

    /// Puts a secret where `<stem>_file` would name it.
    pub(crate) fn set_secret(&mut self, stem: &str, from: &Opt) {
        let node = Node::Secret(Revealed::new(&from.value));
        insert(
            &mut self.table,
            &format!("{stem}_file"),
            node,
            &origin(from),
        );
    }

    pub fn remark(&mut self, weight: Weight, about: &Opt, text: impl Into<String>) {
        self.add(weight, &about.place, &about.name, text.into());
    }

    pub(super) fn add(&mut self, weight: Weight, place: &Place, option: &str, text: String) {
        self.remarks.push(Remark {
            weight,
            place: Place::new(&place.file, place.line),
            option: option.into(),
            text,
        });
    }

    /// Stands in for a source that SUP lacks, so that the rest still loads.
    pub(crate) fn lack_source(&mut self, about: &Opt, text: &str) {
        self.remark(
            Weight::AccessGap,
            about,
            format!("{text}. [source] is a placeholder"),
        );
        self.set("source.type", "files", about);
        self.set("source.dir", "/srv/identities", about);
    }

    /// For a run, which must not go ahead on a part of what the file asks for.
    pub fn into_runnable(mut self) -> Result<(Table, Option<Bookkeeping>), ConfigError> {
        let texts = |weights: &[Weight]| {
            let remarks = (self.remarks.iter()).filter(|it| weights.contains(&it.weight));
            Vec::from_iter(remarks.map(ToString::to_string))
        };
        let gaps = texts(&[Weight::AccessGap, Weight::Gap]);
        if !gaps.is_empty() {
            return Err(ConfigError::NotHonoured(gaps));
        }
        if let Some(bookkeeping) = &mut self.bookkeeping {
            bookkeeping.omissions = texts(&[Weight::Omission]);
        }
        Ok((self.table, self.bookkeeping))
    }

    pub(super) fn finish(mut self) -> Self {
        if let Some(gap) = (self.remarks.iter()).find(|it| it.weight == Weight::AccessGap) {
            let cause = Opt::new(&gap.option, "", &gap.place);
            self.withhold_access(&cause);
        }
        self.sort_remarks();
        self
    }

    pub(super) fn sort_remarks(&mut self) {
        // Each map of an nsscache.conf meets the options of [DEFAULT] again.
        let mut seen = BTreeSet::new();
        self.remarks.retain(|it| seen.insert(it.to_string()));
        (self.remarks).sort_by_key(|it| (it.weight, it.place.file.clone(), it.place.line));
    }

    /// Takes out every grant, since each includes login. Denials stay.
    fn withhold_access(&mut self, cause: &Opt) {
        for key in ["login", "login_users", "sudo", "sudo_users", "admin"] {
            if let Some(access) = inner(&mut self.table, "access")
                && let Some(Entry { place, node }) = access.remove(key)
                && let (Node::Value(names), Some(option)) = (node, &place.option)
            {
                let text = format!(
                    "is held back until you have settled the above: [access] {key} = {names}"
                );
                self.add(Weight::Advice, &place, option, text);
            }
        }
        self.set("access.login", Value::Array(Vec::new()), cause);
    }
}

pub(crate) fn value(entry: &Entry) -> Option<&Value> {
    match &entry.node {
        Node::Value(value) => Some(value),
        _ => None,
    }
}

pub(crate) fn value_in<'a>(section: &'a Entry, key: &str) -> Option<&'a Value> {
    match &section.node {
        Node::Table(table) => value(table.get(key)?),
        _ => None,
    }
}

fn origin(option: &Opt) -> Place {
    Place {
        option: Some(option.name.as_str().into()),
        ..option.place.clone()
    }
}

fn insert(table: &mut Table, key: &str, node: Node, place: &Place) {
    let entry = |node| Entry {
        place: place.clone(),
        node,
    };
    let Some((first, rest)) = key.split_once('.') else {
        table.insert(key.into(), entry(node));
        return;
    };
    let outer = (table.entry(first.into())).or_insert_with(|| entry(Node::Table(Table::new())));
    if let Node::Table(inner) = &mut outer.node {
        insert(inner, rest, node, place);
    }
}

/// What only a run from an nsscache.conf needs.
pub struct Bookkeeping {
    pub maps: Vec<String>,
    pub timestamp_dir: Option<PathBuf>,
    pub automount_master: Option<PathBuf>,
    /// What the file asks for and does not get.
    pub omissions: Vec<String>,
}
