//! What the other crates write to declare their keys and their kinds of value.

/// Declares a struct that derives `Deserialize`, with one field for each key, in the order in which
/// `sup-builder config` prints them.
///
/// - `name: T = 5` has a default, written as in TOML. `name: Option<T>` may be left out, and
///   `name: T` is required.
/// - `name: Lazy<T>` is for a key that other keys bear on, or whose place a later error needs.
/// - `as group` and `as shared` take another struct's keys into this table. The reference lists a
///   shared one once, under the first line of its doc comment.
/// - `as secret` stands for `name_file` and `name_env`, `as table` for `[section.name]`, and
///   `as tables` for any number of `[section.name.NAME]`.
///
/// The doc comments are the text of the reference. A last line `Default: …` describes a default
/// that is worked out.
#[macro_export]
macro_rules! keys {
    (
        $(#[doc = $about:literal])*
        $(#[expect $lints:tt])?
        $visibility:vis struct $name:ident {$(
            $(#[doc = $doc:literal])*
            $field_visibility:vis $field:ident: $type:ty $(as $layout:ident)? $(= $default:tt)?,
        )*}
    ) => {
        $(#[doc = $about])*
        $(#[expect $lints])?
        #[derive(::serde::Deserialize)]
        $visibility struct $name {$(
            $(#[doc = $doc])*
            $field_visibility $field: $type,
        )*}

        impl $crate::Keys for $name {
            const DESCRIPTION: &'static $crate::Description = &$crate::Description {
                doc: concat!($($about, "\n"),*),
                fields: &[$(
                    $crate::Field::new::<$type>(stringify!($field), concat!($($doc, "\n"),*))
                        $(.$layout::<$type>())?
                        $(.with_default(stringify!($default)))?,
                )*],
            };
        }
    };
}

/// Implements `Deserialize` for a type that is written as text. `$expected` completes "must be …".
/// `$parse` gives an `Option`, or after `try` a `Result` whose error completes "`key` …".
#[macro_export]
macro_rules! from_text {
    ($type:ty, $expected:expr, try $parse:expr) => {
        impl<'de> ::serde::Deserialize<'de> for $type {
            fn deserialize<D: ::serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let parse: fn(&str) -> Result<Self, _> = $parse;
                $crate::scalar(from, $expected, |it| Some(parse(it.text()?)))?
                    .map_err(::serde::de::Error::custom)
            }
        }
    };
    ($type:ty, $expected:expr, $parse:expr) => {
        impl<'de> ::serde::Deserialize<'de> for $type {
            fn deserialize<D: ::serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let parse: fn(&str) -> Option<Self> = $parse;
                $crate::scalar(from, $expected, |it| parse(it.text()?))
            }
        }
    };
}
