//! Settings in layers: a main file, then `sup.d/*.toml` beside it, over a cluster's defaults.
//!
//! The files are merged into a tree that remembers where each key came from, and every other crate
//! reads its own section of that tree with serde, into a struct that [`keys!`] declares. It depends
//! on `sup-io` and `sup-model` only.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

#[macro_use]
mod macros;

pub mod cluster_defaults;
mod deserializer;
mod effective;
mod error;
mod file_text;
mod keys;
mod latin1;
mod lazy;
mod overlays;
mod poll;
mod quota;
mod redact;
mod revealed;
mod secret;
mod section;
mod shape;
mod table;
#[cfg(test)]
mod tests;
mod tree;
mod value;
pub mod wildcard;

pub use deserializer::not_one_of;
pub use effective::{Effective, EffectiveKey, Provenance};
pub use error::{ConfigError, Place};
pub use file_text::{FileText, LATIN1_SECRET};
pub use keys::{Description, Field, Keys, Layout};
pub use latin1::warn_of_latin1;
pub use lazy::{Lazy, Subtable};
pub use poll::PollKeys;
pub use quota::QuotaKeys;
pub use redact::{PLACEHOLDER, redact_query, redact_url};
pub use revealed::Revealed;
pub use secret::{Secret, SecretKeys};
pub use section::{Key, Section, defaults, nearest};
pub use shape::Shape;
pub use table::{Entry, Node, Table, inner};
pub use tree::{Tree, drop_ins, parse, read_file};
pub use value::{FilePath, Id, Scalar, Size, Time, scalar, show_redacted};
