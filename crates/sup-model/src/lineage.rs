//! Which account in one cache is which in another. A uid is a person, whatever their name, except
//! where the ledger says otherwise.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::findings::IdField;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    /// Two uids of one person, the lower first.
    pub renumbered: BTreeSet<(u32, u32)>,
    /// Uids that were released, each with the name of who held it.
    pub released: BTreeSet<(u32, Vec<u8>)>,
    /// Only where SUP gives ids or names. A snapshot has it among its additions.
    #[serde(skip)]
    pub recent: Vec<RecentId>,
}

/// An id whose holder has lately come or gone, for a publisher that is restored from an older backup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecentId {
    pub field: IdField,
    pub id: u32,
    /// Of what the source knows the holder by, if that is not their name.
    pub fingerprint: Option<u64>,
}

impl RecentId {
    pub const MOST: usize = 5000;
}

impl Lineage {
    /// Each uid of a renumbered person, with another of theirs.
    pub fn other_uids(&self) -> impl Iterator<Item = (u32, u32)> {
        (self.renumbered.iter()).flat_map(|&(low, high)| [(low, high), (high, low)])
    }

    pub fn has_given_up(&self, uid: u32, name: &[u8]) -> bool {
        self.released.contains(&(uid, name.into()))
    }
}
