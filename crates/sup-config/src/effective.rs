//! What the stages made of each key, noted as they read it, for `sup-builder config`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use toml::Value;

use crate::error::Place;
use crate::redact::{PLACEHOLDER, redact_url};
use crate::table::{Entry, Node, Table};

/// The sections in the order of reading, each with all the keys that it may hold.
#[derive(Default)]
pub struct Effective {
    sections: Vec<EffectiveSection>,
    /// Those that hold a secret.
    pub secret_files: BTreeSet<PathBuf>,
}

pub struct EffectiveSection {
    /// Dotted, as in `source.attributes`.
    pub name: String,
    pub keys: Vec<EffectiveKey>,
}

pub struct EffectiveKey {
    pub name: String,
    /// It never holds a secret.
    pub value: Option<Value>,
    pub provenance: Provenance,
    pub hides_secret: bool,
    /// For a node's own setting of a key that travels: what the publisher has, if anything.
    pub overrides: Option<Option<Value>>,
}

pub enum Provenance {
    Unset,
    Default,
    /// A default that would behave differently if it were written out.
    Implied,
    /// From the snapshot.
    Cluster,
    File(Place),
}

impl Effective {
    pub fn sections(&self) -> impl Iterator<Item = &EffectiveSection> {
        self.sections
            .iter()
            .filter(|section| !section.keys.is_empty())
    }

    pub(super) fn sections_mut(&mut self) -> impl Iterator<Item = &mut EffectiveSection> {
        self.sections.iter_mut()
    }

    /// Lists the `known` keys of the section whose keys start with `prefix`, as `table` sets them.
    pub(super) fn open(&mut self, prefix: &str, known: &[&str], table: &Table) {
        let name = prefix.trim_end_matches('.');
        let (parent, own_key) = name.rsplit_once('.').unwrap_or(("", name));
        if let Some(parent) = self.section(parent) {
            parent.keys.retain(|key| key.name != own_key);
        }
        if !name.is_empty() && self.section(name).is_none() {
            let keys = known.iter().map(|&it| EffectiveKey::new(it, table.get(it)));
            self.sections.push(EffectiveSection {
                name: name.into(),
                keys: keys.collect(),
            });
        }
    }

    pub(super) fn key(&mut self, prefix: &str, name: &str) -> Option<&mut EffectiveKey> {
        let section = self.section(prefix.trim_end_matches('.'))?;
        section.keys.iter_mut().find(|key| key.name == name)
    }

    fn section(&mut self, name: &str) -> Option<&mut EffectiveSection> {
        self.sections
            .iter_mut()
            .find(|section| section.name == name)
    }
}

impl EffectiveKey {
    fn new(name: &str, entry: Option<&Entry>) -> Self {
        let (value, hides_secret) = match entry.map(|entry| &entry.node) {
            // A key that the other settings leave unused never reaches its own parser.
            Some(Node::Value(Value::String(text)))
                if text.starts_with("http") && text.contains("://") =>
            {
                let shown = redact_url(text);
                let hides_secret = shown != *text;
                (Some(shown.into()), hides_secret)
            }
            Some(Node::Value(value)) => (Some(value.clone()), false),
            Some(Node::Secret(_)) => (Some(PLACEHOLDER.into()), true),
            Some(Node::Table(_)) | None => (None, false),
        };
        let place = entry.filter(|_| value.is_some()).map(|it| it.place.clone());
        Self {
            name: name.into(),
            value,
            provenance: place.map_or(Provenance::Unset, Provenance::File),
            hides_secret,
            overrides: None,
        }
    }
}
