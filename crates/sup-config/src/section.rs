//! One table of the configuration, and the places of its keys.

use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;

use sup_io::text::is_made_of;

use crate::effective::EffectiveKey;
use crate::error::{ConfigError, Place};
use crate::overlays::Overlays;
use crate::table::{Node, Table, inner, merge};
use crate::tree::Tree;

#[derive(Clone)]
pub struct Section {
    pub(crate) tree: Rc<Tree>,
    /// Such as `source.`; empty at the top.
    prefix: Rc<str>,
    table: Rc<Table>,
    place: Place,
    overlays: Overlays,
}

/// A key with the place where it was set, for errors that show only when it is used.
#[derive(Clone, Debug)]
pub struct Key {
    name: String,
    place: Place,
    overlays: Overlays,
}

impl Key {
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// It names the drop-ins that may have had a part in that.
    pub fn invalid(&self, why: impl Display) -> ConfigError {
        self.invalid_alone(self.with_drop_ins(why))
    }

    /// For a value that is wrong whatever else is set.
    pub(crate) fn invalid_alone(&self, why: impl Display) -> ConfigError {
        ConfigError::Invalid {
            place: self.place.clone(),
            key: self.name.clone(),
            why: why.to_string(),
        }
    }

    /// `expected` completes "set it to …".
    pub fn missing(&self, expected: impl Display) -> ConfigError {
        ConfigError::Missing {
            place: self.place.clone(),
            key: self.name.clone(),
            expected: self.with_drop_ins(expected),
        }
    }

    fn with_drop_ins(&self, message: impl Display) -> String {
        let message = message.to_string();
        let remark = self.overlays.bearing_on(&self.name, &self.place, &message);
        message + &remark
    }
}

impl Section {
    pub fn root(tree: &Tree, sections: &[&str]) -> Result<Self, ConfigError> {
        let root = Self {
            tree: Rc::new(tree.clone()),
            prefix: "".into(),
            table: Rc::new(tree.table.clone()),
            place: Place::new(&tree.file, None),
            overlays: Overlays::of(&tree.table),
        };
        root.allow_only(sections).map(|()| root)
    }

    /// The whole file, for a key that depends on another section.
    pub(crate) fn top(&self) -> Self {
        Self {
            prefix: "".into(),
            table: Rc::new(self.tree.table.clone()),
            ..self.clone()
        }
    }

    /// The table under `key`, which may hold only `known` keys. A missing one is empty.
    pub fn section(&self, key: &str, known: &[impl AsRef<str>]) -> Result<Self, ConfigError> {
        let section = self.unchecked_section(key)?;
        section.allow_only(known).map(|()| section)
    }

    /// The tables under `key`, whatever the user has called them, in the order of their names.
    pub(crate) fn named_sections(
        &self,
        key: &str,
        known: &[String],
    ) -> Result<Vec<Self>, ConfigError> {
        let all = self.unchecked_section(key)?;
        let names = all.bare_names()?;
        names.iter().map(|name| all.section(name, known)).collect()
    }

    /// Its keys, which the user has chosen, in order.
    pub fn bare_names(&self) -> Result<Vec<String>, ConfigError> {
        let names = Vec::from_iter(self.table.keys().cloned());
        self.allow_only(&names)?;
        match names.iter().find(|name| !is_made_of(name, "_-")) {
            Some(name) => {
                Err((self.key(name)).invalid("must be named with letters, digits, _ and - only"))
            }
            None => Ok(names),
        }
    }

    /// A root with only the table `key`: this section's, laid over the top one less its `unshared` keys.
    pub fn laid_over_root(&self, key: &str, unshared: &[&str]) -> Result<Self, ConfigError> {
        let only =
            |table: &Table| Table::from_iter(table.get(key).map(|it| (key.into(), it.clone())));
        let mut table = only(&self.tree.table);
        if let Some(shared) = inner(&mut table, key) {
            shared.retain(|name, _| !unshared.contains(&name.as_str()));
        }
        merge(&mut table, only(&self.table));
        Self::root(&Tree::new(&self.tree.file, table), &[key])
    }

    /// Likewise, where each is named after something else, so that its name may need quotes.
    pub(crate) fn sections_by_name(
        &self,
        key: &str,
        known: &[String],
    ) -> Result<Vec<(String, Self)>, ConfigError> {
        let all = self.unchecked_section(key)?;
        (self.tree.effective.borrow_mut()).open(&all.prefix, &[], &all.table);
        let section = |name: &String| {
            let mut section = all.unchecked_section(name)?;
            if !is_made_of(name, "_-") {
                let quoted = toml::Value::from(name.as_str());
                section.prefix = format!("{}{quoted}.", all.prefix).into();
            }
            section.allow_only(known).map(|()| (name.clone(), section))
        };
        all.table.keys().map(section).collect()
    }

    /// For a table whose keys depend on one of its values. Call `allow_only` once they are known.
    pub fn unchecked_section(&self, key: &str) -> Result<Self, ConfigError> {
        let Key { name, place, .. } = self.key(key);
        let table = match self.node(key) {
            None => Table::new(),
            Some(Node::Table(table)) => table.clone(),
            Some(Node::Value(_) | Node::Secret(_)) => {
                return Err(self
                    .key(key)
                    .invalid_alone(format!("must be a table: [{name}]")));
            }
        };
        Ok(Self {
            tree: Rc::clone(&self.tree),
            prefix: (name + ".").into(),
            table: table.into(),
            place,
            overlays: self.overlays.clone(),
        })
    }

    pub fn allow_only(&self, known: &[impl AsRef<str>]) -> Result<(), ConfigError> {
        let known = Vec::from_iter(known.iter().map(AsRef::as_ref));
        (self.tree.effective.borrow_mut()).open(&self.prefix, &known, &self.table);
        let Some(unknown) = self.table.keys().find(|key| !known.contains(&key.as_str())) else {
            return Ok(());
        };
        let Key { name, place, .. } = self.key(unknown);
        Err(ConfigError::UnknownKey {
            remark: self.overlays.type_of(&name, &place).into(),
            place,
            key: name,
            nearest: format!("{}{}", self.prefix, nearest(unknown, &known)),
        })
    }

    pub fn has(&self, key: &str) -> bool {
        self.table.contains_key(key)
    }

    pub(crate) fn node(&self, key: &str) -> Option<&Node> {
        self.table.get(key).map(|entry| &entry.node)
    }

    pub(crate) fn key(&self, key: &str) -> Key {
        let entry = self.table.get(key);
        Key {
            name: format!("{}{key}", self.prefix),
            place: entry.map_or(&self.place, |entry| &entry.place).clone(),
            overlays: self.overlays.clone(),
        }
    }

    /// Changes what `sup-builder config` prints for `key`.
    pub(crate) fn note(&self, key: &str, change: impl FnOnce(&mut EffectiveKey)) {
        if let Some(key) = self.tree.effective.borrow_mut().key(&self.prefix, key) {
            change(key);
        }
    }

    pub(crate) fn note_secret_file(&self, file: &Path) {
        let mut effective = self.tree.effective.borrow_mut();
        effective.secret_files.insert(file.into());
    }
}

pub fn nearest<'k>(unknown: &str, known: &[&'k str]) -> &'k str {
    let unknown = unknown.to_lowercase();
    let likeness = |key: &str| strsim::jaro_winkler(&unknown, key);
    let best = (known.iter().rev()).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.copied().unwrap_or_default()
}

/// What `read` makes of an empty file.
pub fn defaults<T>(
    read: impl FnOnce(&Section) -> Result<T, ConfigError>,
) -> Result<T, ConfigError> {
    let tree = Tree::new(Path::new(""), Table::new());
    read(&Section::root(&tree, &[])?)
}
