//! Keeps the ids of records out of everybody's ranges.

use std::cell::LazyCell;

use foldhash::HashSet;
use sup_model::findings::{Problem, SubidFault};
use sup_model::records::RawRecords;
use sup_model::tables::subids::{Owners, Span};

use crate::accounts::Accounts;
use crate::admit::candidate::{Candidate, admissible};
use crate::admit::tables::people::Pending;
use crate::ledger::Book;

/// FreeIPA keeps the ids from here on for ranges. Below, a new range gives way to a new record, so
/// that one wrong entry cannot shut everybody out.
const UPPER_HALF: u32 = 1 << 31;

pub struct Fence {
    owners: Owners,
    /// The sources' ranges in the upper half, ascending, with their owners.
    claimed: Vec<(Span, Box<str>)>,
    is_needed: bool,
    /// Those of all records, the refused ones too, for the pool to keep clear of.
    pub(super) ids_seen: Vec<u32>,
}

impl Fence {
    pub fn new<'a>(
        sources: &[Pending],
        records: impl IntoIterator<Item = &'a RawRecords>,
        book: &Book,
        rules: &Accounts,
    ) -> Self {
        let given = sources.iter().flat_map(|it| &it.tables.subids);
        let spans = given.flat_map(|raw| raw.spans.into_iter().flatten().map(move |it| (it, raw)));
        let upper = spans.filter(|it| it.0.first() >= UPPER_HALF);
        let mut claimed = Vec::from_iter(upper.map(|(span, raw)| (span, raw.owner.clone())));
        claimed.sort_unstable();
        let held = &book.notes.subids.held;
        let has_pool = rules.subids.pool.is_some();
        let ids = records.into_iter().flat_map(|raw| {
            let of_users = raw.users.iter().flat_map(|it| [&it.uid, &it.gid]);
            of_users.chain(raw.groups.iter().map(|it| &it.gid))
        });
        Self {
            owners: Owners::of(held),
            is_needed: !held.is_empty() || !claimed.is_empty(),
            claimed,
            ids_seen: ids
                .take_while(|_| has_pool)
                .filter_map(|it| it.number())
                .collect(),
        }
    }

    pub fn holds(&self, id: u32) -> bool {
        self.owners.of_id(id).is_some()
    }

    /// `gid` gives the primary gid of a user.
    pub fn refuse_intruders<T>(
        &self,
        candidates: &mut [Candidate<T>],
        gid: fn(&T) -> Option<u32>,
        book: &Book,
    ) {
        let in_ledger = LazyCell::new(|| HashSet::from_iter(book.real_ids()));
        let owner_of = |id: u32| {
            let held = self
                .owners
                .of_id(id)
                .map(|it| &*book.notes.subids.held[it].name);
            let below = &self.claimed[..self.claimed.partition_point(|it| it.0.first() <= id)];
            let claim = below
                .last()
                .filter(|it| id <= it.0.last() && !in_ledger.contains(&id));
            held.or(claim.map(|it| &*it.1))
        };
        for candidate in admissible(candidates).take_while(|_| self.is_needed) {
            let ids = [
                candidate.claimed_id,
                candidate.record.as_ref().ok().and_then(gid),
            ];
            let mut ids = ids.into_iter().flatten();
            if let Some((id, owner)) = ids.find_map(|id| Some((id, owner_of(id)?))) {
                candidate.refuse(Problem::Subids(
                    SubidFault::IdInRange(id, owner.into()).into(),
                ));
            }
        }
    }
}
