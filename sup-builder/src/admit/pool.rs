//! `id_pool`: ids for records that bring none. Users and groups draw from one pool, so that a uid
//! is always free to serve as its user's gid.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;

use foldhash::HashSet;

use super::AdmitError;
use crate::checked::Uid;
use crate::config::Setting;
use crate::ledger::Book;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdRange(pub RangeInclusive<u32>);

impl Setting for IdRange {
    const EXPECTED: &'static str = "a range of ids in quotes, such as \"200000-999999\"";

    fn read(value: &toml::Value) -> Result<Self, String> {
        let range = Self::text(value)?
            .split_once('-')
            .and_then(|(first, last)| Some(first.trim().parse().ok()?..=last.trim().parse().ok()?));
        range
            .filter(|range| !range.is_empty())
            .map(Self)
            .ok_or_else(Self::mismatch)
    }
}

impl fmt::Display for IdRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0.start(), self.0.end())
    }
}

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
