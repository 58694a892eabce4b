//! What a type accepts, learnt from what its `Deserialize` asks for.

use std::fmt::Display;

use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, Visitor};

/// Each completes "must be …".
pub(crate) const BOOLEAN: &str = "true or false, without quotes";
pub(crate) const NUMBER: &str = "a whole number from 0 to 4294967295, without quotes";
pub(crate) const TEXT: &str = "text in quotes";

/// The name by which a `Lazy` makes itself known to a deserializer.
pub(crate) const LAZY: &str = "sup_config::Lazy";

#[derive(Debug, Default, thiserror::Error)]
#[error("{expected}")]
pub struct Shape {
    pub expected: String,
    /// For a choice.
    pub words: &'static [&'static str],
    pub is_list: bool,
    pub is_optional: bool,
}

impl Shape {
    pub(crate) fn of<T: DeserializeOwned>() -> Self {
        T::deserialize(Probe).err().unwrap_or_default()
    }

    fn optional(mut self) -> Self {
        self.is_optional = true;
        self
    }
}

impl de::Error for Shape {
    fn custom<T: Display>(expected: T) -> Self {
        Self {
            expected: expected.to_string(),
            ..Self::default()
        }
    }
}

/// Has no value to give, so it fails with the shape that was asked for.
struct Probe;

impl<'de> de::Deserializer<'de> for Probe {
    type Error = Shape;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        Err(de::Error::custom(&visitor as &dyn Expected))
    }

    fn deserialize_bool<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
        Err(de::Error::custom(BOOLEAN))
    }

    fn deserialize_u32<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
        Err(de::Error::custom(NUMBER))
    }

    fn deserialize_string<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Shape> {
        Err(de::Error::custom(TEXT))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        visitor.visit_some(self).map_err(Shape::optional)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Shape> {
        let inner = visitor.visit_newtype_struct(self);
        inner.map_err(|it| if name == LAZY { it.optional() } else { it })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Shape> {
        let is_list = true;
        (visitor.visit_seq(self)).map_err(|item| Shape { is_list, ..item })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        words: &'static [&'static str],
        _: V,
    ) -> Result<V::Value, Shape> {
        Err(Shape {
            words,
            ..de::Error::custom(TEXT)
        })
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple
        tuple_struct map struct identifier ignored_any
    }
}

impl<'de> de::SeqAccess<'de> for Probe {
    type Error = Shape;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Shape> {
        seed.deserialize(Self).map(Some)
    }
}
