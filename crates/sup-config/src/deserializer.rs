//! serde over the tree. Each error leaves with the key, the file and the line that it is about.

use std::cell::RefCell;
use std::fmt::Display;
use std::slice;

use serde::de::value::{SeqAccessDeserializer, SeqDeserializer};
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, Expected, IntoDeserializer, Unexpected, Visitor,
};
use toml::Value;

use crate::effective::Provenance;
use crate::error::ConfigError;
use crate::keys::{Description, Field, Keys, Layout};
use crate::section::{Key, Section};
use crate::shape::{BOOLEAN, LAZY, NUMBER, TEXT};
use crate::table::Node;

thread_local! {
    /// serde hands a visitor nothing but the value, so its origin goes round the side.
    static VISITED: RefCell<Option<Slot>> = const { RefCell::new(None) };
}

impl Section {
    /// The keys of this table, which `allow_only` has checked.
    pub fn read<K: Keys>(&self) -> Result<K, ConfigError> {
        K::deserialize(Fields::of(self, K::DESCRIPTION)).map_err(|it| it.at(&self.key("")))
    }

    /// The table under `key`. A missing one is empty.
    pub fn table<K: Keys>(&self, key: &str) -> Result<K, ConfigError> {
        self.section(key, &K::DESCRIPTION.names())?.read()
    }
}

/// No variant quotes a value of the wrong type, since that might be a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// Completes "`key` …".
    #[error("{0}")]
    Invalid(String),
    /// Completes "set it to …".
    #[error("{0}")]
    Missing(String),
    #[error(transparent)]
    Placed(ConfigError),
}

impl Fault {
    fn at(self, key: &Key) -> ConfigError {
        match self {
            Self::Invalid(why) => key.invalid_alone(why),
            Self::Missing(expected) => key.missing(expected),
            Self::Placed(error) => error,
        }
    }
}

impl de::Error for Fault {
    fn custom<T: Display>(why: T) -> Self {
        Self::Invalid(why.to_string())
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::Invalid(format!("must be {expected}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(word: &str, words: &'static [&'static str]) -> Self {
        Self::Invalid(not_one_of(word, words))
    }
}

/// Completes "`key` …".
pub fn not_one_of(word: &str, words: &[&str]) -> String {
    let words = Vec::from_iter(words.iter().map(|it| format!("{it:?}")));
    format!("is {word:?}, but must be one of {}", words.join(", "))
}

/// Gives a struct each of its fields in turn, whether or not the table sets it.
struct Fields<'a> {
    section: &'a Section,
    fields: slice::Iter<'static, Field>,
}

impl<'a> Fields<'a> {
    fn of(section: &'a Section, description: &Description) -> SeqAccessDeserializer<Self> {
        let fields = description.fields.iter();
        SeqAccessDeserializer::new(Self { section, fields })
    }
}

impl<'de> de::SeqAccess<'de> for Fields<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let Some(field) = self.fields.next() else {
            return Ok(None);
        };
        let read = match field.layout {
            Layout::Group(group) | Layout::Shared(group) => {
                seed.deserialize(Fields::of(self.section, group))
            }
            _ => seed.deserialize(Slot::new(self.section, field.name, field.default())),
        };
        let placed = |fault: Fault| Fault::Placed(fault.at(&self.section.key(field.name)));
        read.map(Some).map_err(placed)
    }
}

/// One key of one table, or one item of its list.
#[derive(Clone)]
pub(crate) struct Slot {
    pub section: Section,
    pub name: String,
    pub default: Option<Value>,
    /// Whether the default would behave differently if it were written out.
    pub is_implied: bool,
    pub item: Option<usize>,
}

impl Slot {
    pub fn new(section: &Section, name: &str, default: Option<Value>) -> Self {
        Self {
            section: section.clone(),
            name: name.into(),
            default,
            is_implied: false,
            item: None,
        }
    }

    /// The one whose value a visitor is being given.
    pub fn visited() -> Option<Self> {
        VISITED.with_borrow(Clone::clone)
    }

    pub fn key(&self) -> Key {
        self.section.key(&self.name)
    }

    pub fn read<T: DeserializeOwned>(self) -> Result<T, ConfigError> {
        let key = self.key();
        T::deserialize(self).map_err(|fault| fault.at(&key))
    }

    fn is_absent(&self) -> bool {
        !self.section.has(&self.name) && self.default.is_none()
    }

    /// Nothing for a table or a secret. A default is noted, since it is about to be used.
    fn value(&self) -> Option<&Value> {
        let whole = match self.section.node(&self.name) {
            Some(Node::Value(value)) => value,
            Some(Node::Table(_) | Node::Secret(_)) => return None,
            None => self.default.as_ref().inspect(|it| self.note_default(it))?,
        };
        match (whole, self.item) {
            (Value::Array(items), Some(index)) => items.get(index),
            _ => Some(whole),
        }
    }

    fn note_default(&self, default: &Value) {
        self.section.note(&self.name, |it| {
            it.value.get_or_insert_with(|| default.clone());
            it.provenance = match self.is_implied {
                true => Provenance::Implied,
                false => Provenance::Default,
            };
        });
    }

    fn expect<'a, T>(
        &'a self,
        expected: &dyn Expected,
        pick: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<T, Fault> {
        self.value().and_then(pick).ok_or_else(|| {
            if self.is_absent() {
                return Fault::Missing(expected.to_string());
            }
            de::Error::invalid_type(Unexpected::Unit, expected)
        })
    }

    fn visit<T>(&self, visit: impl FnOnce() -> T) -> T {
        let outer = VISITED.replace(Some(self.clone()));
        let visited = visit();
        VISITED.set(outer);
        visited
    }
}

impl IntoDeserializer<'_, Fault> for Slot {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> de::Deserializer<'de> for Slot {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let value = self.expect(&visitor, Some)?;
        self.visit(|| match value {
            Value::String(text) => visitor.visit_str(text),
            Value::Integer(number) => visitor.visit_i64(*number),
            _ => Err(de::Error::invalid_type(Unexpected::Unit, &visitor)),
        })
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_bool(self.expect(&BOOLEAN, Value::as_bool)?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_u32(self.expect(&NUMBER, |it| it.as_integer()?.try_into().ok())?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(self.expect(&TEXT, Value::as_str)?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.is_absent() {
            return visitor.visit_none();
        }
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match name {
            LAZY => self.visit(|| visitor.visit_unit()),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    /// A single value stands for a list of one.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let count = self.value().and_then(Value::as_array).map_or(1, Vec::len);
        visitor.visit_seq(SeqDeserializer::new((0..count).map(|index| Self {
            item: Some(index),
            ..self.clone()
        })))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        visitor.visit_enum(self.expect(&TEXT, Value::as_str)?.into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple
        tuple_struct map struct identifier ignored_any
    }
}
