//! The highest snapshot that a node has taken. It is noted before the cache is replaced, so that no
//! crash opens the way for an older one. If that entry is lost, the node's other records stand in.

use serde::{Deserialize, Serialize};
use sup_engine::Context;
use sup_model::stamp::Stamp;
use sup_store::{Key, Store, StoreError, Transaction, Writer};
use tracing::warn;

use super::records::Records;
use crate::error::SnapshotError;
use crate::header::{Header, Signature};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Floor {
    pub stamp: Stamp,
    /// Not every record has it.
    signature: Option<Signature>,
}

impl Floor {
    /// A dry run without the right to the state folder has none.
    pub fn entry(store: &Store) -> Result<Option<Self>, StoreError> {
        match store.has(Key::SerialFloor) {
            true => store.get(Key::SerialFloor),
            false => Ok(None),
        }
    }

    pub fn load(records: &Records, cx: &Context<'_>) -> Result<Option<Self>, SnapshotError> {
        let entry = match Self::entry(cx.store) {
            Err(error) if !error.is_damaged_entry() => return Err(error.into()),
            entry => entry,
        };
        let others = records.snapshots().map(|(stamp, signature)| Self {
            stamp: stamp.clone(),
            signature: signature.cloned(),
        });
        let own = entry.iter().flatten().cloned();
        let highest = own.chain(others).reduce(Self::higher);
        // After a reset only the entry counts, until the other records have caught up with it.
        let is_reset = cx.store.state_dir().join(Writer::FLOOR_RESET_MARK).exists();
        match entry {
            Ok(entry) if is_reset => {
                if let Some(writer) = cx.writer.filter(|_| entry == highest) {
                    writer.remove_file(Writer::FLOOR_RESET_MARK)?;
                }
                Ok(entry)
            }
            Ok(_) => Ok(highest),
            Err(error) if highest.is_none() => Err(SnapshotError::NoFloor(error)),
            Err(error) => {
                let reset = error.how_to_reset(Key::SerialFloor);
                warn!(
                    "{error}, so this node goes by its other records of the last snapshot until a \
                     sync succeeds. Only if it must take an older snapshot, {reset}"
                );
                Ok(highest)
            }
        }
    }

    fn higher(self, other: Self) -> Self {
        match other.stamp.cluster == self.stamp.cluster && other.stamp.serial > self.stamp.serial {
            true => other,
            false => self,
        }
    }

    /// Whether it is older, or another with the same serial.
    pub fn bars(&self, header: &Header) -> bool {
        let is_same = match &self.signature {
            Some(signature) => *signature == header.signature,
            None => self.stamp == header.stamp,
        };
        let stamp = &header.stamp;
        !is_same && stamp.cluster == self.stamp.cluster && stamp.serial <= self.stamp.serial
    }

    pub fn raise(header: &Header, transaction: &mut Transaction) {
        let (stamp, signature) = (header.stamp.clone(), Some(header.signature.clone()));
        transaction.set(Key::SerialFloor, &Some(Self { stamp, signature }));
    }
}
