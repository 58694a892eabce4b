//! Values that are parsed from text, and the kinds that many sections have.

use std::fmt;
use std::path::{self, PathBuf};
use std::time::Duration;

use serde::de::{self, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};
use sup_io::size::ByteSize;
use sup_model::uuid::Uuid;
use toml::Value;

use crate::deserializer::Slot;

pub enum Scalar<'a> {
    Text(&'a str),
    Number(i64),
}

impl<'a> Scalar<'a> {
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Number(_) => None,
        }
    }
}

/// Reads text or a number. `expected` completes "must be …".
pub fn scalar<'de, D: Deserializer<'de>, T>(
    from: D,
    expected: &'static str,
    parse: impl Fn(Scalar<'_>) -> Option<T>,
) -> Result<T, D::Error> {
    from.deserialize_any(ScalarVisitor(expected, &parse))
}

struct ScalarVisitor<'a, T>(&'static str, &'a dyn Fn(Scalar<'_>) -> Option<T>);

impl<T> Visitor<'_> for ScalarVisitor<'_, T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.1(Scalar::Text(text)).ok_or_else(|| E::invalid_value(Unexpected::Unit, &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.1(Scalar::Number(number)).ok_or_else(|| E::invalid_value(Unexpected::Unit, &self))
    }
}

/// For a parser whose text may hold a secret: `sup-builder config` prints `redacted` in its place.
pub fn show_redacted(redacted: Option<String>) {
    let (Some(slot), Some(redacted)) = (Slot::visited(), redacted) else {
        return;
    };
    slot.section.note(&slot.name, |key| {
        key.hides_secret = true;
        match (slot.item, &mut key.value) {
            (Some(index), Some(Value::Array(items))) if index < items.len() => {
                items[index] = redacted.into();
            }
            (Some(_), value) => *value = Some(vec![redacted].into()),
            (None, value) => *value = Some(redacted.into()),
        }
    });
}

/// A relative one starts at the main file's folder.
pub struct FilePath(pub PathBuf);

from_text!(FilePath, "a path in quotes", |text| {
    let slot = Slot::visited().filter(|_| !text.is_empty())?;
    let file = &slot.section.tree.file;
    let path = file.parent().unwrap_or(file).join(text);
    // Shown in full, so that the printed settings mean the same in any folder.
    let full = path::absolute(&path).ok();
    if let Some(full) = full.as_ref().and_then(|full| full.to_str()) {
        (slot.section).note(&slot.name, |it| it.value = Some(full.into()));
    }
    Some(Self(path))
});

pub struct Id(pub Uuid);

from_text!(Id, "a UUID in quotes", |text| Uuid::parse(text).map(Self));

#[derive(Clone, Copy)]
pub struct Time(pub Duration);

impl Time {
    pub const EXPECTED: &str = "a time such as \"30s\" or \"5m\", above zero and under a year";

    pub fn parse(written: Scalar<'_>) -> Option<Self> {
        const YEAR: Duration = Duration::from_secs(365 * 86_400);
        let time = match written {
            Scalar::Number(seconds) => Duration::from_secs(seconds.try_into().ok()?),
            Scalar::Text(text) => humantime::parse_duration(text).ok()?,
        };
        (!time.is_zero() && time < YEAR).then_some(Self(time))
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        scalar(from, Self::EXPECTED, Self::parse)
    }
}

#[derive(Clone, Copy)]
pub struct Size(pub ByteSize);

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let expected = "a size above zero, such as \"64MiB\", or a number of bytes";
        scalar(from, expected, |written| {
            let size = match written {
                Scalar::Number(bytes) => ByteSize::new(bytes.try_into().ok()?),
                Scalar::Text(text) => ByteSize::parse(text)?,
            };
            (size.bytes() > 0).then_some(Self(size))
        })
    }
}
