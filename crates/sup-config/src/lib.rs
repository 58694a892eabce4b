//! Settings in layers: a main file, then `sup.d/*.toml` beside it, over a cluster's defaults.
//!
//! The files are merged into a tree that remembers where each key came from, and every other crate
//! reads its own section of that tree. It depends on `sup-io` and `sup-model` only.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod cluster_defaults;
mod effective;
mod error;
mod file_text;
mod latin1;
mod redact;
mod revealed;
mod secret;
mod section;
mod setting;
mod table;
mod tree;

pub use effective::{Effective, EffectiveKey, PLACEHOLDER, Provenance};
pub use error::{ConfigError, Place};
pub use file_text::{FileText, LATIN1_SECRET};
pub use latin1::warn_of_latin1;
pub use redact::redact_query;
pub use revealed::Revealed;
pub use secret::Secret;
pub use section::{Key, Section, defaults, nearest, quota};
pub use setting::Setting;
pub use table::{Entry, Node, Table};
pub use tree::{Tree, drop_ins, parse, read_file};
