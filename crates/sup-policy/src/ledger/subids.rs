//! Who holds each range of subordinate ids. A range goes with its owner's uid.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sup_model::tables::subids::{Owners, Span, SubidRange};

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Subids {
    /// No two overlap. Where a user has several from the pool, an earlier one is preferred.
    pub held: Vec<SubidRange>,
    /// The pool gives these out last.
    pub released: Vec<SubidRange>,
}

/// Tells whether a range is in a list.
pub struct Among<'a>(HashMap<Span, Vec<&'a SubidRange>>);

impl<'a> Among<'a> {
    pub fn new(ranges: impl IntoIterator<Item = &'a SubidRange>) -> Self {
        let mut by_span = HashMap::<_, Vec<_>>::default();
        for range in ranges {
            by_span.entry(range.uids).or_default().push(range);
        }
        Self(by_span)
    }

    pub fn has(&self, range: &SubidRange) -> bool {
        let mut alike = self.0.get(&range.uids).into_iter().flatten();
        alike.any(|it| it.is_same_as(range))
    }
}

impl Subids {
    pub fn is_empty(&self) -> bool {
        self.held.is_empty() && self.released.is_empty()
    }

    pub(super) fn known(&self) -> Among<'_> {
        Among::new(self.held.iter().chain(&self.released))
    }

    /// Takes those that it has never heard of, in case it was lost or is an old copy. No two of
    /// them may overlap.
    pub fn learn(&mut self, mut ranges: Vec<SubidRange>) {
        let (owners, released) = (Owners::of(&self.held), Among::new(&self.released));
        ranges.retain(|it| owners.rivals(it).next().is_none() && !released.has(it));
        self.held.append(&mut ranges);
    }

    /// Likewise, but its own give way to these.
    pub fn overrule(&mut self, ranges: Vec<SubidRange>) {
        let owners = Owners::of(&self.held);
        let rivals = ranges.iter().flat_map(|it| owners.rivals(it));
        self.release(&rivals.collect());
        let new = Among::new(&ranges);
        self.released.retain(|it| !new.has(it));
        self.held.splice(..0, ranges);
    }

    pub(super) fn release(&mut self, places: &BTreeSet<usize>) {
        let mut all = 0..;
        let is_meant = |_: &mut SubidRange| all.next().is_some_and(|it| places.contains(&it));
        self.released.extend(self.held.extract_if(.., is_meant));
    }

    /// `kept` is the uid that the holder of `uid` goes on with, if any.
    pub(super) fn follow_release(&mut self, uid: u32, kept: Option<u32>) {
        match kept {
            Some(kept) => {
                (self.held.iter_mut().filter(|it| it.uid == uid)).for_each(|it| it.uid = kept)
            }
            None => (self.released).extend(self.held.extract_if(.., |it| it.uid == uid)),
        }
    }

    /// The places of those whose owner has this name or uid, or which hold this id.
    pub fn matching(&self, wanted: &str) -> BTreeSet<usize> {
        let number = wanted.parse::<u32>().ok();
        let is_meant = |range: &SubidRange| match number {
            Some(id) => range.uid == id || range.spans().iter().any(|it| it.ids().contains(&id)),
            None => range.name == wanted,
        };
        (0..self.held.len())
            .filter(|&it| is_meant(&self.held[it]))
            .collect()
    }

    /// One of these that is in force there, but has been released and is now somebody else's.
    pub fn reassigned<'a>(&self, ranges: &'a [SubidRange]) -> Option<&'a SubidRange> {
        let (owners, released) = (Owners::of(&self.held), Among::new(&self.released));
        let mut freed = ranges
            .iter()
            .filter(|it| it.is_in_force && released.has(it));
        freed.find(|range| {
            owners
                .rivals(range)
                .any(|it| self.held[it].uid != range.uid)
        })
    }
}
