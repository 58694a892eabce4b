//! Fields that keep their place in the file, and are read only when they are asked for.

use std::fmt::{self, Display};
use std::marker::PhantomData;

use serde::de::{self, DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Value;

use crate::deserializer::Slot;
use crate::error::ConfigError;
use crate::keys::{Description, Keys};
use crate::section::{Key, Section};
use crate::shape::LAZY;
use crate::table::Node;

/// One that is never asked for is not checked, and `sup-builder config` shows no default for it.
pub struct Lazy<T> {
    pub(crate) slot: Slot,
    read_as: PhantomData<T>,
}

impl Section {
    /// For a key whose name is known only at run time.
    pub fn lazy<T>(&self, name: &str) -> Lazy<T> {
        Lazy::new(Slot::new(self, name, None))
    }
}

impl<T> Lazy<T> {
    fn new(slot: Slot) -> Self {
        let read_as = PhantomData;
        Self { slot, read_as }
    }

    /// Within its table.
    pub fn name(&self) -> &str {
        &self.slot.name
    }

    pub fn key(&self) -> Key {
        self.slot.key()
    }

    /// A key of another section, such as `["accounts"]` and `"id_pool"`.
    pub fn elsewhere<U>(&self, sections: &[&str], name: &str) -> Result<Lazy<U>, ConfigError> {
        let top = self.slot.section.top();
        let section = (sections.iter()).try_fold(top, |parent, it| parent.unchecked_section(it));
        Ok(section?.lazy(name))
    }

    pub fn is_set(&self) -> bool {
        self.slot.section.has(self.name())
    }

    /// As it is written, or else the default.
    pub fn unchecked(&self) -> Option<&Value> {
        match self.slot.section.node(self.name()) {
            Some(Node::Value(value)) => Some(value),
            _ => self.slot.default.as_ref(),
        }
    }

    pub fn invalid(&self, why: impl Display) -> ConfigError {
        self.key().invalid(why)
    }

    pub fn missing(&self, expected: &str) -> ConfigError {
        self.key().missing(expected)
    }

    /// `default` is given as it would stand in the file, and `sup-builder config` shows it so.
    pub fn with_default(&self, default: Option<impl Into<Value>>) -> Self {
        Self::new(Slot {
            default: default.map(Into::into),
            ..self.slot.clone()
        })
    }
}

impl<T: DeserializeOwned> Lazy<T> {
    pub fn optional(&self) -> Result<Option<T>, ConfigError> {
        self.slot.clone().read()
    }

    /// It must be set, unless it has a default.
    pub fn get(&self) -> Result<T, ConfigError> {
        self.slot.clone().read()
    }

    /// It must be set. `expected` completes "set it to …".
    pub fn require(&self, expected: &str) -> Result<T, ConfigError> {
        self.optional()?.ok_or_else(|| self.missing(expected))
    }

    pub fn or(&self, default: impl Into<Value>) -> Result<T, ConfigError> {
        self.with_default(Some(default)).get()
    }

    /// Like `or`, where the caller is more lenient with the default than with the same value
    /// written out.
    pub fn or_imply(&self, default: impl Into<Value>) -> Result<T, ConfigError> {
        let mut slot = self.with_default(Some(default)).slot;
        slot.is_implied = true;
        slot.read()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(LAZY, LazyVisitor(PhantomData))
    }
}

struct LazyVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for LazyVisitor<T> {
    type Value = Lazy<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key of the configuration")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Lazy<T>, E> {
        let slot = Slot::visited().ok_or_else(|| E::invalid_type(de::Unexpected::Unit, &self));
        slot.map(Lazy::new)
    }

    /// Shows the shape of `T` to the probe.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Lazy<T>, D::Error> {
        T::deserialize(inner).and_then(|_| self.visit_unit())
    }
}

/// A field that is declared `as table` or `as tables`.
#[derive(Deserialize)]
#[serde(transparent, bound = "")]
pub struct Subtable<K>(Lazy<()>, #[serde(skip)] PhantomData<K>);

impl<K: Keys> Keys for Subtable<K> {
    const DESCRIPTION: &'static Description = K::DESCRIPTION;
}

impl<K: Keys> Subtable<K> {
    pub fn section(&self) -> Result<Section, ConfigError> {
        (self.0.slot.section).section(self.0.name(), &K::DESCRIPTION.names())
    }

    pub fn read(&self) -> Result<K, ConfigError> {
        self.section()?.read()
    }

    /// Each table within it, in the order of their names.
    pub fn read_each(&self) -> Result<Vec<K>, ConfigError> {
        let sections = (self.0.slot.section).named_sections(self.0.name(), &K::DESCRIPTION.names());
        sections?.iter().map(Section::read).collect()
    }

    /// Likewise, with their names, which may be any text.
    pub fn read_by_name(&self) -> Result<Vec<(String, K)>, ConfigError> {
        let (section, known) = (&self.0.slot.section, K::DESCRIPTION.names());
        let sections = section.sections_by_name(self.0.name(), &known)?.into_iter();
        sections.map(|(name, it)| Ok((name, it.read()?))).collect()
    }
}
