//! The pushed resources, parsed. A read compares every row with the one that was parsed, which is
//! quick beside parsing it. So it trusts no count or log of changes, and is right about a database
//! that was restored, replaced or written by another process.

use std::cell::Cell;
use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use serde_json::Value;
use sup_io::quota::{Excess, Quota};
use sup_model::records::{RawGroup, RawRecords};

use crate::client::attributes::{Attributes, Group, Listed, User};
use crate::client::join::{self, Known};
use crate::server::{self, Database, Fault, Kind, Scanned, ServerError, Unparsed};

/// What `serve` keeps from one run to the next.
#[derive(Default)]
pub struct Mirror(Cell<Option<Parsed>>);

pub(super) struct Parsed {
    attributes: Attributes,
    read_at: i64,
    /// Seeded at random, since people choose some of what a row holds.
    hasher: RandomState,
    users: List<User>,
    groups: List<Group>,
    joined: Option<(Known, Vec<RawGroup>)>,
}

/// The rows of one kind, in the order of their keys.
struct List<T> {
    stamps: Vec<Stamp>,
    items: Vec<T>,
    /// In a scan, those before `kept` are up to date, and those from `next` on are yet to be met.
    kept: usize,
    next: usize,
    /// The places of those that the scan has parsed again.
    changed: Vec<usize>,
    /// One has come or gone, or a member must now name it otherwise.
    has_other_names: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    key: i64,
    checksum: u32,
    hash: u64,
}

trait Item: Listed {
    fn parse(resource: &Value, attributes: &Attributes) -> Self;
    fn has_names_of(&self, other: &Self) -> bool;
    fn is_outdated(&self, now: i64) -> bool;
}

impl Item for User {
    fn parse(resource: &Value, attributes: &Attributes) -> Self {
        attributes.user(resource)
    }

    fn has_names_of(&self, other: &Self) -> bool {
        self.id.is_some() && self.id == other.id && self.user_name == other.user_name
    }

    fn is_outdated(&self, now: i64) -> bool {
        self.starts_at.is_some_and(|it| it <= now)
    }
}

impl Item for Group {
    fn parse(resource: &Value, attributes: &Attributes) -> Self {
        attributes.group(resource)
    }

    fn has_names_of(&self, other: &Self) -> bool {
        self.id == other.id
    }

    fn is_outdated(&self, _: i64) -> bool {
        false
    }
}

impl<T: Item> List<T> {
    fn new() -> Self {
        Self {
            stamps: Vec::new(),
            items: Vec::new(),
            kept: 0,
            next: 0,
            changed: Vec::new(),
            has_other_names: false,
        }
    }

    fn begin(&mut self) {
        (self.kept, self.next, self.has_other_names) = (0, 0, false);
        self.changed.clear();
    }

    /// Drops all that the scan has not met.
    fn cut(&mut self) {
        self.has_other_names |= self.items.len() != self.kept;
        self.stamps.truncate(self.kept);
        self.items.truncate(self.kept);
    }

    /// Takes the scan's next row. Gives how many there are now, and what this one lists.
    fn meet(
        &mut self,
        stamp: Stamp,
        now: i64,
        parse: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<(usize, usize), Fault> {
        let key_at = |place: usize| self.stamps.get(place).map(|it| it.key);
        while key_at(self.next).is_some_and(|key| key < stamp.key) {
            self.next += 1;
        }
        let place = self.kept;
        if key_at(self.next) == Some(stamp.key) {
            if self.next != place {
                self.stamps.swap(place, self.next);
                self.items.swap(place, self.next);
            }
            self.next += 1;
            if self.stamps[place] != stamp || self.items[place].is_outdated(now) {
                let item = parse()?;
                self.has_other_names |= !item.has_names_of(&self.items[place]);
                (self.stamps[place], self.items[place]) = (stamp, item);
                self.changed.push(place);
            }
        } else {
            // A new row comes last. If any are left to meet, this is another database.
            self.cut();
            self.items.push(parse()?);
            self.stamps.push(stamp);
            (self.next, self.has_other_names) = (place + 1, true);
        }
        self.kept += 1;
        Ok((self.kept, self.items[place].items()))
    }
}

fn parse<T: Item>(row: &Unparsed<'_>, attributes: &Attributes) -> Result<T, Fault> {
    let mut resource = row.parse()?;
    if server::is_inactive(&resource) {
        resource["active"] = false.into();
    }
    Ok(T::parse(&resource, attributes))
}

impl Parsed {
    /// Parses the rows that `earlier` does not have as they are.
    pub fn read(
        database: &Database,
        earlier: Option<Self>,
        attributes: &Attributes,
        quota: Quota,
        now: i64,
    ) -> Result<(Scanned, Result<Self, Excess>), ServerError> {
        // If the clock has gone back, somebody's `valid_from` may be yet to come again.
        let earlier = earlier.filter(|it| it.attributes == *attributes && it.read_at <= now);
        let mut parsed = earlier.unwrap_or_else(|| Self {
            attributes: attributes.clone(),
            read_at: now,
            hasher: RandomState::default(),
            users: List::new(),
            groups: List::new(),
            joined: None,
        });
        parsed.read_at = now;
        parsed.users.begin();
        parsed.groups.begin();
        let (allowance, mut fits) = (quota.items(), Ok(()));
        let scanned = database.scan(|row| {
            if fits.is_ok() {
                let stamp = Stamp {
                    key: row.key,
                    checksum: row.checksum,
                    hash: parsed.hasher.hash_one(row.body),
                };
                let (count, items) = match row.kind {
                    Kind::User => parsed.users.meet(stamp, now, || parse(row, attributes))?,
                    Kind::Group => parsed.groups.meet(stamp, now, || parse(row, attributes))?,
                };
                fits = allowance.spend(items).and(quota.check_records(count));
            }
            Ok(())
        })?;
        parsed.users.cut();
        parsed.groups.cut();
        Ok((scanned, fits.map(|()| parsed)))
    }

    /// When the records will change by themselves.
    pub fn next_start(&self) -> Option<i64> {
        self.users.items.iter().filter_map(|it| it.starts_at).min()
    }

    pub fn into_records(self) -> RawRecords {
        join::records(self.users.items, self.groups.items)
    }

    /// Looks up the members of those groups only for which the answer may be another.
    fn join(&mut self) -> &[RawGroup] {
        let (users, groups) = (&self.users, &self.groups);
        self.joined.take_if(|(known, _)| {
            users.has_other_names
                || groups.has_other_names
                || !groups.changed.is_empty() && !known.still_suits(&groups.items)
        });
        if let Some((known, joined)) = &mut self.joined {
            for &place in &groups.changed {
                joined[place] = known.join(&groups.items[place]);
            }
        }
        let join_all = || {
            let known = Known::new(&users.items, &groups.items);
            let joined = groups.items.iter().map(|it| known.join(it)).collect();
            (known, joined)
        };
        &self.joined.get_or_insert_with(join_all).1
    }
}

impl Mirror {
    /// A read that fails leaves none.
    pub(super) fn take(&self) -> Option<Parsed> {
        self.0.take()
    }

    /// Gives a copy of its records.
    pub(super) fn keep(&self, mut parsed: Parsed) -> RawRecords {
        let records = RawRecords {
            groups: parsed.join().to_vec(),
            users: (parsed.users.items.iter().map(|it| it.record.clone())).collect(),
            ..RawRecords::default()
        };
        self.0.set(Some(parsed));
        records
    }
}

#[cfg(test)]
mod tests;
