//! A section's keys, declared once: for reading, for `sup-builder config` and for the reference.

use serde::de::DeserializeOwned;
use toml::Value;

use crate::shape::Shape;

/// Implemented by [`keys!`].
pub trait Keys: DeserializeOwned {
    const DESCRIPTION: &'static Description;
}

pub struct Description {
    pub doc: &'static str,
    pub fields: &'static [Field],
}

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub layout: Layout,
    default: Option<&'static str>,
}

/// How a field stands in the file.
#[derive(Clone, Copy)]
pub enum Layout {
    Value(fn() -> Shape),
    Secret,
    Group(&'static Description),
    Shared(&'static Description),
    Table(&'static Description),
    Tables(&'static Description),
}

impl Description {
    /// Every key that the table may hold.
    pub fn names(&self) -> Vec<String> {
        self.fields.iter().flat_map(Field::names).collect()
    }
}

impl Field {
    pub const fn new<T: DeserializeOwned>(name: &'static str, doc: &'static str) -> Self {
        Self {
            name,
            doc,
            layout: Layout::Value(Shape::of::<T>),
            default: None,
        }
    }

    pub const fn with_default(mut self, toml: &'static str) -> Self {
        self.default = Some(toml);
        self
    }

    pub const fn secret<T>(self) -> Self {
        self.laid_out(Layout::Secret)
    }

    pub const fn group<K: Keys>(self) -> Self {
        self.laid_out(Layout::Group(K::DESCRIPTION))
    }

    pub const fn shared<K: Keys>(self) -> Self {
        self.laid_out(Layout::Shared(K::DESCRIPTION))
    }

    pub const fn table<K: Keys>(self) -> Self {
        self.laid_out(Layout::Table(K::DESCRIPTION))
    }

    pub const fn tables<K: Keys>(self) -> Self {
        self.laid_out(Layout::Tables(K::DESCRIPTION))
    }

    const fn laid_out(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    pub fn default(&self) -> Option<Value> {
        self.default?.parse().ok()
    }

    pub fn names(&self) -> Vec<String> {
        match self.layout {
            Layout::Group(group) | Layout::Shared(group) => group.names(),
            Layout::Secret => secret_names(self.name).into(),
            Layout::Value(_) | Layout::Table(_) | Layout::Tables(_) => vec![self.name.into()],
        }
    }
}

pub(crate) fn secret_names(stem: &str) -> [String; 2] {
    [format!("{stem}_file"), format!("{stem}_env")]
}
