//! Subordinate ids: the ranges that users may map into their containers.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::row::{RawRow, Row, Table};
use crate::checked::{RESERVED_IDS, Uid, UserName};
use crate::id_field::IdField;
use crate::origin::Origin;

const FIELDS: [IdField; 2] = [IdField::Uid, IdField::Gid];

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RawSubids {
    pub origin: Origin,
    /// The text of a `Handle`.
    pub owner: Box<str>,
    /// Of uids and of gids. `None` unless its numbers make both.
    pub spans: Option<[Span; 2]>,
}

impl RawRow for RawSubids {
    fn origin(&self) -> &Origin {
        &self.origin
    }
}

/// Consecutive ids, of which none is reserved. It is stored as the first and the count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "(u32, u32)")]
pub struct Span(u32, u32);

impl Span {
    pub fn new(first: u32, count: u32) -> Option<Self> {
        let ids = first..=first.checked_add(count.checked_sub(1)?)?;
        (!RESERVED_IDS.iter().any(|id| ids.contains(id))).then_some(Self(first, count))
    }

    pub fn first(self) -> u32 {
        self.0
    }

    pub fn count(self) -> u32 {
        self.1
    }

    pub fn last(self) -> u32 {
        self.0 + (self.1 - 1)
    }

    pub fn ids(self) -> RangeInclusive<u32> {
        self.first()..=self.last()
    }
}

impl TryFrom<(u32, u32)> for Span {
    type Error = &'static str;

    fn try_from((first, count): (u32, u32)) -> Result<Self, Self::Error> {
        Self::new(first, count).ok_or("a range is empty, or holds a reserved id")
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.first(), self.last())
    }
}

pub fn overlap(one: &RangeInclusive<u32>, other: &RangeInclusive<u32>) -> bool {
    one.start() <= other.end() && other.start() <= one.end()
}

/// The table has every range of the ledger, so that a lost ledger can be made good from it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SubidRange {
    pub uids: Span,
    pub gids: Span,
    /// Of its owner, like the name.
    pub uid: u32,
    pub name: String,
    pub is_from_source: bool,
    /// Otherwise it is only reserved, since files may still bear its ids.
    pub is_in_force: bool,
}

impl SubidRange {
    pub fn span(&self, field: IdField) -> Span {
        match field {
            IdField::Uid => self.uids,
            IdField::Gid => self.gids,
        }
    }

    pub fn spans(&self) -> [Span; 2] {
        [self.uids, self.gids]
    }

    /// Its owner may have been renamed or renumbered in between.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.spans() == other.spans() && (self.uid == other.uid || self.name == other.name)
    }

    pub fn origin(&self) -> &'static str {
        match self.is_from_source {
            true => "source",
            false => "ledger",
        }
    }
}

/// Only the ids.
impl fmt::Display for SubidRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.uids == self.gids {
            true => self.uids.fmt(f),
            false => write!(f, "{} with the gids {}", self.uids, self.gids),
        }
    }
}

impl Row for SubidRange {
    const TABLE: Table = Table::Subids;

    /// So the guard takes a range that is swapped for another as lost.
    fn name(&self) -> String {
        self.to_string()
    }

    fn details(&self) -> Vec<String> {
        vec![format!("for {} (uid {})", self.name, self.uid)]
    }

    fn is_listed(&self) -> bool {
        self.is_in_force
    }

    fn check_together(rows: &[Self]) -> Result<(), String> {
        let is_nobodys =
            |it: &&Self| Uid::new(it.uid).is_none() || UserName::new(&it.name, true).is_err();
        if let Some(row) = rows.iter().find(is_nobodys) {
            return Err(format!("give {row} to an impossible name or uid"));
        }
        let first = Owners::of(rows).overlapping().pop_first();
        first.map_or(Ok(()), |it| Err(format!("overlap at {}", rows[it])))
    }
}

/// Finds the places of ranges by their ids. Only `overlapping` copes with ranges that overlap.
pub struct Owners([Vec<(Span, usize)>; 2]);

impl Owners {
    pub fn of(ranges: &[SubidRange]) -> Self {
        Self(FIELDS.map(|field| {
            let mut spans = Vec::from_iter(ranges.iter().map(|it| it.span(field)).zip(0..));
            spans.sort_unstable();
            spans
        }))
    }

    pub fn within(&self, field: IdField, ids: RangeInclusive<u32>) -> impl Iterator<Item = usize> {
        let spans = &self.0[field as usize];
        let from = &spans[spans.partition_point(|it| it.0.last() < *ids.start())..];
        let met = from.iter().take_while(move |it| it.0.first() <= *ids.end());
        met.map(|it| it.1)
    }

    /// A uid may serve as a gid, so a real id must keep out of both.
    pub fn of_id(&self, id: u32) -> Option<usize> {
        (FIELDS.into_iter()).find_map(|field| self.within(field, id..=id).next())
    }

    /// Those that share a uid or a gid with `range`. One may come twice.
    pub fn rivals(&self, range: &SubidRange) -> impl Iterator<Item = usize> {
        (FIELDS.into_iter()).flat_map(|field| self.within(field, range.span(field).ids()))
    }

    /// All that overlap another.
    pub fn overlapping(&self) -> BTreeSet<usize> {
        let mut found = BTreeSet::new();
        for spans in &self.0 {
            let mut farthest: Option<(u32, usize)> = None;
            for &(span, place) in spans {
                if let Some((_, other)) = farthest.filter(|it| span.first() <= it.0) {
                    found.extend([place, other]);
                }
                farthest = farthest.max(Some((span.last(), place)));
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use bincode::config::standard;
    use bincode::serde::{decode_from_slice, encode_to_vec};

    use super::*;

    #[test]
    fn a_node_takes_no_range_that_is_empty_reserved_or_overlapping() {
        let top = u32::MAX - 1;
        for (first, count) in [
            (0, 9),
            (9, 0),
            (65_000, 535),
            (65_535, 1),
            (top, 2),
            (top, 3),
        ] {
            let bytes = encode_to_vec((first, count), standard()).unwrap();
            let read = decode_from_slice::<Span, _>(&bytes, standard());
            assert!(read.is_err(), "{first} {count}");
        }
        let row = |name: &str, uid, uids, gids| SubidRange {
            uids: Span::new(uids, 10).unwrap(),
            gids: Span::new(gids, 10).unwrap(),
            uid,
            name: name.into(),
            is_from_source: false,
            is_in_force: true,
        };
        for (other, is_sound) in [
            (row("bo", 2, 110, 190), true),
            (row("bo", 2, 109, 300), false),
            (row("bo", 2, 300, 191), false),
            (row("bo", 0, 300, 300), false),
            (row("bo:1:9\nbo", 2, 300, 300), false),
        ] {
            let checked = SubidRange::check_together(&[row("al", 1, 100, 200), other]);
            assert_eq!(checked.is_ok(), is_sound, "{checked:?}");
        }
    }
}
