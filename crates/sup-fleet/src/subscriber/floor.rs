//! The highest snapshot that a node has taken, or taken the locks of. It is noted before the cache is
//! replaced, so that no crash opens the way for an older one. If that entry is lost, the node's other
//! records stand in.

use serde::{Deserialize, Serialize};
use sup_engine::{Context, Digest};
use sup_model::stamp::Stamp;
use sup_store::{Key, Store, StoreError, Writer};
use tracing::warn;

use super::delivery::Delivery;
use super::heard::Heard;
use super::records::Records;
use crate::error::SnapshotError;
use crate::header::{Header, Signature};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Floor {
    pub stamp: Stamp,
    /// Not every record has it.
    signature: Option<Signature>,
    /// Likewise. A head and a snapshot of one serial share it, but not their signature.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    state: Option<Digest>,
    /// Only the entry has it.
    #[serde(default, skip_serializing_if = "Heard::is_empty")]
    pub heard: Heard,
}

impl Floor {
    /// A dry run without the right to the state folder has none.
    pub fn entry(store: &Store) -> Result<Option<Self>, StoreError> {
        match store.has(Key::SerialFloor) {
            true => store.get(Key::SerialFloor),
            false => Ok(None),
        }
    }

    /// The entry, unless another record shows that it was put back from an old backup.
    pub fn latest(store: &Store) -> Option<Self> {
        let (entry, records) = (Self::entry(store).ok()??, Records::load(store));
        let own = &entry.stamp;
        let is_later = |it: &Stamp| it.cluster == own.cluster && it.serial > own.serial;
        let is_behind = records.snapshots().any(|(stamp, _)| is_later(stamp));
        (!is_behind).then_some(entry)
    }

    /// Whether that has the same locks, as one has that was only signed again.
    pub fn is_like(&self, delivery: &Delivery) -> bool {
        self.signature.as_ref() == Some(&delivery.header.signature)
            || self.state.is_some() && self.state == delivery.state
    }

    pub fn load(records: &Records, cx: &Context<'_>) -> Result<Option<Self>, SnapshotError> {
        let entry = match Self::entry(cx.store) {
            Err(error) if !error.is_damaged_entry() => return Err(error.into()),
            entry => entry,
        };
        let others = records.snapshots().map(|(stamp, marks)| Self {
            stamp: stamp.clone(),
            signature: marks.map(|(signature, _)| signature.clone()),
            state: marks.and_then(|(_, state)| state),
            heard: Heard::default(),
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
    pub fn bars(&self, header: &Header, state: Option<Digest>) -> bool {
        let is_same = self.stamp == header.stamp
            && (self
                .signature
                .as_ref()
                .is_none_or(|it| *it == header.signature)
                || state.is_some() && state == self.state);
        let stamp = &header.stamp;
        !is_same && stamp.cluster == self.stamp.cluster && stamp.serial <= self.stamp.serial
    }

    /// The value for the entry.
    pub fn at(delivery: &Delivery, heard: Heard) -> Option<Self> {
        Some(Self {
            stamp: delivery.header.stamp.clone(),
            signature: Some(delivery.header.signature.clone()),
            state: delivery.state,
            heard,
        })
    }
}
