use crate::error::{Flaw, SnapshotError};
use crate::header::Header;
use crate::validator::Validator;

/// A snapshot that has passed every check of its header.
#[derive(Clone)]
pub struct Delivery {
    pub header: Header,
    pub place: String,
    pub validator: Option<Validator>,
    /// The whole snapshot, unless it is the one in the state folder. Its digest is checked.
    pub bytes: Option<Vec<u8>>,
}

impl Delivery {
    pub fn flawed(&self, flaw: Flaw) -> SnapshotError {
        SnapshotError::Flawed(self.place.clone(), flaw)
    }
}
