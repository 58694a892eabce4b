//! The highest snapshot that a node has taken. It is noted before the cache is replaced, so that no
//! crash opens the way for an older one.

use serde::{Deserialize, Serialize};
use sup_model::stamp::Stamp;
use sup_store::{Key, Store, Transaction};

use crate::error::SnapshotError;
use crate::header::{Header, Signature};

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Floor {
    pub stamp: Stamp,
    pub signature: Signature,
}

impl Floor {
    /// A dry run without the right to the state folder has none.
    pub fn load(store: &Store) -> Result<Option<Self>, SnapshotError> {
        let floor = store
            .has(Key::SerialFloor)
            .then(|| store.get(Key::SerialFloor));
        floor
            .unwrap_or(Ok(None))
            .map_err(|error| match error.is_damaged_entry() {
                true => SnapshotError::NoFloor(error),
                false => error.into(),
            })
    }

    pub fn raise(header: &Header, transaction: &mut Transaction) {
        let (stamp, signature) = (header.stamp.clone(), header.signature.clone());
        transaction.set(Key::SerialFloor, &Some(Self { stamp, signature }));
    }
}
