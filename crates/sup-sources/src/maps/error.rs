//! Why a map cannot be read.

use sup_io::failure::{Class, Classified};

/// A reply that arrived whole, but is not the map.
#[derive(Debug, thiserror::Error)]
#[error("{place} cannot be read: {why}")]
pub struct MapError {
    pub(crate) place: String,
    pub(crate) why: String,
}

impl Classified for MapError {
    fn class(&self) -> Class {
        Class::Retry
    }
}
