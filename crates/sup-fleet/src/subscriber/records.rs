//! A node notes its last snapshot in several places, and any one of them can make up for the others.

use sup_model::stamp::Stamp;
use sup_store::{SnapshotAge, Store};

use super::applied::Applied;
use super::kept::Kept;
use crate::header::Signature;

/// Those that are sound.
pub struct Records {
    pub kept: Option<Kept>,
    pub applied: Option<Applied>,
    pub age: Option<SnapshotAge>,
}

impl Records {
    pub fn load(store: &Store) -> Self {
        Self {
            kept: Kept::load(store),
            applied: Applied::load(store),
            age: store.validity().and_then(|it| it.age),
        }
    }

    /// What each says was applied. They come in the order in which a run writes them, so after a
    /// crash the first is the latest.
    pub fn snapshots(&self) -> impl Iterator<Item = (&Stamp, Option<&Signature>)> {
        let kept = self.kept.iter().map(|it| &it.header);
        (kept.map(|it| (&it.stamp, Some(&it.signature))))
            .chain((self.applied.iter()).map(|it| (&it.stamp, Some(&it.signature))))
            .chain(self.age.iter().map(|it| (&it.stamp, None)))
    }
}
