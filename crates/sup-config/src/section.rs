//! Typed reads from one table of the configuration.

use std::fmt::Display;
use std::path::{self, Path, PathBuf};

use sup_io::quota::Quota;
use toml::Value;

use crate::effective::{EffectiveKey, Provenance};
use crate::error::{ConfigError, Place};
use crate::revealed::Revealed;
use crate::setting::Setting;
use crate::table::{Entry, Node, Table};
use crate::tree::Tree;

static EMPTY: Table = Table::new();

pub struct Section<'a> {
    tree: &'a Tree,
    /// Such as `source.`; empty at the top.
    prefix: String,
    table: &'a Table,
    place: Place,
}

/// A key with the place where it was set, for errors that show only when it is used.
#[derive(Clone, Debug)]
pub struct Key {
    name: String,
    place: Place,
}

impl Key {
    pub(super) fn place(&self) -> &Place {
        &self.place
    }

    pub fn invalid(&self, why: impl Display) -> ConfigError {
        ConfigError::Invalid {
            place: self.place.clone(),
            key: self.name.clone(),
            why: why.to_string(),
        }
    }
}

impl<'a> Section<'a> {
    pub fn root(tree: &'a Tree, known: &[&str]) -> Result<Self, ConfigError> {
        let root = Self {
            tree,
            prefix: String::new(),
            table: &tree.table,
            place: Place::new(&tree.file, None),
        };
        root.allow_only(known).map(|()| root)
    }

    /// The table under `key`, which may hold only `known` keys. A missing one is empty.
    pub fn section(&self, key: &str, known: &[&str]) -> Result<Self, ConfigError> {
        let section = self.unchecked_section(key)?;
        section.allow_only(known).map(|()| section)
    }

    /// The tables under `key`, whatever the user has called them, in the order of their names.
    pub fn named_sections(&self, key: &str, known: &[&str]) -> Result<Vec<Self>, ConfigError> {
        let all = self.unchecked_section(key)?;
        let names = Vec::from_iter(all.table.keys().map(String::as_str));
        all.allow_only(&names)?;
        let is_bare = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        let sections =
            names
                .iter()
                .map(|name| match !name.is_empty() && name.bytes().all(is_bare) {
                    true => all.section(name, known),
                    false => {
                        Err(all.invalid(name, "must be named with letters, digits, _ and - only"))
                    }
                });
        sections.collect()
    }

    /// For a table whose keys depend on one of its values. Call `allow_only` once they are known.
    pub fn unchecked_section(&self, key: &str) -> Result<Self, ConfigError> {
        let Key { name, place } = self.key(key);
        let table = match self.table.get(key).map(|entry| &entry.node) {
            None => &EMPTY,
            Some(Node::Table(table)) => table,
            Some(Node::Value(_) | Node::Secret(_)) => {
                return Err(self.invalid(key, format!("must be a table: [{name}]")));
            }
        };
        Ok(Self {
            tree: self.tree,
            prefix: name + ".",
            table,
            place,
        })
    }

    pub fn allow_only(&self, known: &[&str]) -> Result<(), ConfigError> {
        (self.tree.effective.borrow_mut()).open(&self.prefix, known, self.table);
        let Some(unknown) = self.table.keys().find(|key| !known.contains(&key.as_str())) else {
            return Ok(());
        };
        let Key { name, place } = self.key(unknown);
        Err(ConfigError::UnknownKey {
            place,
            key: name,
            nearest: format!("{}{}", self.prefix, nearest(unknown, known)),
        })
    }

    /// What a snapshot takes to the nodes, as TOML.
    pub fn cluster_defaults(&self) -> String {
        crate::cluster_defaults::of(&self.tree.table)
    }

    pub fn has(&self, key: &str) -> bool {
        self.table.contains_key(key)
    }

    pub fn key(&self, key: &str) -> Key {
        let place = self
            .table
            .get(key)
            .map_or(&self.place, |entry| &entry.place);
        Key {
            name: format!("{}{key}", self.prefix),
            place: place.clone(),
        }
    }

    pub fn invalid(&self, key: &str, why: impl Display) -> ConfigError {
        self.key(key).invalid(why)
    }

    pub fn get<T: Setting>(&self, key: &str) -> Result<Option<T>, ConfigError> {
        match self.table.get(key).map(|entry| &entry.node) {
            None => Ok(None),
            Some(Node::Value(value)) => self.parse(key, value).map(Some),
            Some(Node::Table(_) | Node::Secret(_)) => Err(self.invalid(key, T::mismatch())),
        }
    }

    /// `default` is given as it would stand in the file, and `sup-builder config` shows it so.
    pub fn get_or<T: Setting>(
        &self,
        key: &str,
        default: impl Into<Value>,
    ) -> Result<T, ConfigError> {
        self.get_or_else(key, default.into(), Provenance::Default)
    }

    /// Like `get_or`, where the caller is more lenient with the default than with the same value
    /// written out.
    pub fn get_or_imply<T: Setting>(
        &self,
        key: &str,
        default: impl Into<Value>,
    ) -> Result<T, ConfigError> {
        self.get_or_else(key, default.into(), Provenance::Implied)
    }

    fn get_or_else<T: Setting>(
        &self,
        key: &str,
        default: Value,
        provenance: Provenance,
    ) -> Result<T, ConfigError> {
        if let Some(setting) = self.get(key)? {
            return Ok(setting);
        }
        self.note(key, |it| {
            (it.value, it.provenance) = (Some(default.clone()), provenance)
        });
        self.parse(key, &default)
    }

    fn parse<T: Setting>(&self, key: &str, value: &Value) -> Result<T, ConfigError> {
        let setting = T::read(value).map_err(|why| self.invalid(key, why))?;
        if let Some(shown) = setting.redacted_value(value) {
            self.note(key, |it| (it.value, it.hides_secret) = (Some(shown), true));
        }
        Ok(setting)
    }

    fn note(&self, key: &str, change: impl FnOnce(&mut EffectiveKey)) {
        if let Some(key) = self.tree.effective.borrow_mut().key(&self.prefix, key) {
            change(key);
        }
    }

    pub(super) fn note_secret_file(&self, file: &Path) {
        self.tree
            .effective
            .borrow_mut()
            .secret_files
            .insert(file.into());
    }

    pub(super) fn inline_secret(&self, key: &str) -> Option<&Revealed> {
        match &self.table.get(key)?.node {
            Node::Secret(secret) => {
                self.note_secret_file(&self.tree.file);
                Some(secret)
            }
            _ => None,
        }
    }

    pub fn require<T: Setting>(&self, key: &str) -> Result<T, ConfigError> {
        self.get(key)?.ok_or_else(|| self.missing(key, T::EXPECTED))
    }

    pub fn missing(&self, key: &str, expected: &'static str) -> ConfigError {
        let Key { name, place } = self.key(key);
        ConfigError::Missing {
            place,
            key: name,
            expected,
        }
    }

    /// A path. A relative one starts at the main file's folder.
    pub fn path(&self, key: &str) -> Result<Option<PathBuf>, ConfigError> {
        let folder = self.tree.file.parent().unwrap_or(&self.tree.file);
        let path = self.get::<PathBuf>(key)?.map(|path| folder.join(path));
        // Shown in full, so that the printed settings mean the same in any folder.
        let full = path.as_ref().and_then(|path| path::absolute(path).ok());
        if let Some(full) = full.as_ref().and_then(|full| full.to_str()) {
            self.note(key, |it| it.value = Some(full.into()));
        }
        Ok(path)
    }

    /// Gives `read` this section with a path under `key`, where `read` knows no such default.
    pub fn with_default_path<T>(
        &self,
        key: &str,
        default: &str,
        read: impl FnOnce(&Section<'_>) -> Result<T, ConfigError>,
    ) -> Result<T, ConfigError> {
        self.get_or::<PathBuf>(key, default)?;
        let mut table = self.table.clone();
        table.entry(key.into()).or_insert_with(|| Entry {
            node: Node::Value(default.into()),
            place: self.place.clone(),
        });
        read(&Section {
            tree: self.tree,
            prefix: self.prefix.clone(),
            table: &table,
            place: self.place.clone(),
        })
    }

    /// One of a few words.
    pub fn choice<T: Copy>(
        &self,
        key: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, ConfigError> {
        let word = self.get::<String>(key)?;
        word.map(|word| self.choose(key, choices, &word))
            .transpose()
    }

    /// One of a few words, of which `default` is one.
    pub fn choice_or<T: Copy>(
        &self,
        key: &str,
        choices: &[(&str, T)],
        default: &str,
    ) -> Result<T, ConfigError> {
        self.choose(key, choices, &self.get_or::<String>(key, default)?)
    }

    fn choose<T: Copy>(
        &self,
        key: &str,
        choices: &[(&str, T)],
        word: &str,
    ) -> Result<T, ConfigError> {
        if let Some((_, chosen)) = choices.iter().find(|(name, _)| *name == word) {
            return Ok(*chosen);
        }
        let words: Vec<String> = choices
            .iter()
            .map(|(name, _)| format!("{name:?}"))
            .collect();
        Err(self.invalid(
            key,
            format!("is {word:?}, but must be one of {}", words.join(", ")),
        ))
    }
}

pub fn nearest<'k>(unknown: &str, known: &[&'k str]) -> &'k str {
    let unknown = unknown.to_lowercase();
    let likeness = |key: &str| strsim::jaro_winkler(&unknown, key);
    let best = (known.iter().rev()).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.copied().unwrap_or_default()
}

/// `max_records`.
pub fn quota(section: &Section<'_>) -> Result<Quota, ConfigError> {
    match section.get_or::<u32>("max_records", 2_000_000)? {
        0 => Err(section.invalid("max_records", "must be above zero")),
        records => Ok(Quota::new(records)),
    }
}

/// What `read` makes of an empty file.
pub fn defaults<T>(
    read: impl FnOnce(&Section<'_>) -> Result<T, ConfigError>,
) -> Result<T, ConfigError> {
    let tree = Tree::new(Path::new(""), Table::new());
    read(&Section::root(&tree, &[])?)
}
