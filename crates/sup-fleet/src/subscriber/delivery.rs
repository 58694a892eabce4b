use sup_engine::Digest;

use super::seen::Seen;
use crate::error::{Flaw, SnapshotError};
use crate::header::Header;

/// A snapshot that has passed every check of its header.
#[derive(Clone)]
pub struct Delivery {
    pub header: Header,
    /// It may be unknown only for the node's copy.
    pub state: Option<Digest>,
    pub place: String,
    pub seen: Seen,
    /// Unless it is the one in the state folder. Its digest is checked.
    pub arrival: Option<Arrival>,
    /// The later serial of a head to which nothing at the place leads.
    pub unreached: Option<u64>,
}

#[derive(Clone)]
pub struct Arrival {
    /// The encoded directory.
    pub plain: Vec<u8>,
    /// The whole snapshot, if it came so. Otherwise the header is a head's.
    pub download: Option<Vec<u8>>,
}

impl Delivery {
    pub fn flawed(&self, flaw: Flaw) -> SnapshotError {
        SnapshotError::Flawed(self.place.clone(), flaw)
    }
}
