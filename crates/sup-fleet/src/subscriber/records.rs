//! A node notes its last snapshot in several places, and any one of them can make up for the others.

use sup_engine::Digest;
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
    pub fn snapshots(
        &self,
    ) -> impl Iterator<Item = (&Stamp, Option<(&Signature, Option<Digest>)>)> {
        let kept = self.kept.iter().map(|it| &it.header);
        (kept.map(|it| (&it.stamp, Some((&it.signature, self.kept_state())))))
            .chain((self.applied.iter()).map(|it| (&it.stamp, Some((&it.signature, it.state)))))
            .chain(self.age.iter().map(|it| (&it.stamp, None)))
    }

    pub fn kept_state(&self) -> Option<Digest> {
        let kept = self.kept.as_ref()?;
        let applied = (self.applied.as_ref()).filter(|it| it.signature == kept.header.signature);
        kept.state.or(applied.and_then(|it| it.state))
    }
}
