//! Where an admin finds a record.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Origin {
    Line {
        file: Arc<str>,
        number: usize,
    },
    /// A DN, or another name that the source knows it by.
    Named(Arc<str>),
    Snapshot,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line { file, number } => write!(f, "{}:{number}", Printable(file)),
            Self::Named(name) => Printable(name).fmt(f),
            Self::Snapshot => f.write_str("the snapshot"),
        }
    }
}
