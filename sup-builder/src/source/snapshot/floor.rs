//! The highest snapshot that a node has taken. It is noted before the cache is replaced, so that no
//! crash opens the way for an older one.

use serde::{Deserialize, Serialize};

use crate::snapshot::{Header, Signature, SnapshotError, Stamp};
use crate::store::{Store, StoreError, Writer};

const NOTE: &str = "snapshot-serial.json";

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Floor {
    pub stamp: Stamp,
    pub signature: Signature,
}

impl Floor {
    /// A dry run without the right to the state folder has none.
    pub fn load(store: &Store) -> Result<Option<Self>, SnapshotError> {
        let floor = store.has_note(NOTE).then(|| store.note(NOTE));
        floor.unwrap_or(Ok(None)).map_err(SnapshotError::NoFloor)
    }

    pub fn raise(header: &Header, writer: &Writer) -> Result<(), StoreError> {
        let (stamp, signature) = (header.stamp.clone(), header.signature.clone());
        writer.keep_note(NOTE, &Some(Self { stamp, signature }))
    }
}
