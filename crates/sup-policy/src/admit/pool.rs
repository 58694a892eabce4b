//! `id_pool`: ids for records that bring none. Users and groups draw from one pool, so that a uid
//! is always free to serve as its user's gid.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use foldhash::HashSet;
use sup_model::checked::Uid;

use super::error::AdmitError;
use crate::accounts::IdRange;
use crate::ledger::Book;

pub struct Pool<'a> {
    range: IdRange,
    unvisited: RangeInclusive<u32>,
    taken: HashSet<u32>,
    /// Given out only when nothing else is left.
    released: BTreeSet<u32>,
    is_published: &'a dyn Fn(u32) -> bool,
    awaits_import: bool,
}

impl<'a> Pool<'a> {
    /// `in_use` are the ids of this run's records and of the local accounts. Those in the range
    /// are noted in `book`, to stay out of the pool when they are gone.
    pub fn new(
        range: &IdRange,
        book: &mut Book,
        in_use: impl Iterator<Item = u32>,
        is_published: &'a dyn Fn(u32) -> bool,
    ) -> Self {
        let held = book.holders().flat_map(|(_, holder)| holder.ids());
        let mut taken: HashSet<u32> = held.filter(|id| range.0.contains(id)).collect();
        let notes = &mut book.notes;
        // A lost ledger may know of a leaver only by their subordinate ids, which go with the uid.
        let in_use = in_use.chain(notes.subids.held.iter().map(|it| it.uid));
        // What has found a holder since needs no note any more.
        notes.spent.extend(in_use.filter(|id| range.0.contains(id)));
        notes.spent.retain(|id| !taken.contains(id));
        taken.extend(&notes.spent);
        let released = notes
            .released_uids
            .iter()
            .chain(&notes.released_gids)
            .map(|it| it.0);
        Self {
            released: released.filter(|id| range.0.contains(id)).collect(),
            range: range.clone(),
            unvisited: range.0.clone(),
            taken,
            is_published,
            awaits_import: notes.awaits_import,
        }
    }

    pub fn take(&mut self, name: &str) -> Result<u32, AdmitError> {
        if self.awaits_import {
            return Err(AdmitError::AwaitsImport(name.into()));
        }
        // The cache is asked too, in case the ledger is an old copy.
        let is_free = |id: &u32| {
            Uid::new(*id).is_some() && !self.taken.contains(id) && !(self.is_published)(*id)
        };
        let unused = self
            .unvisited
            .find(|id| is_free(id) && !self.released.contains(id));
        let id = unused.or_else(|| std::iter::from_fn(|| self.released.pop_first()).find(is_free));
        id.ok_or_else(|| AdmitError::PoolFull(self.range.to_string(), name.into()))
    }
}
