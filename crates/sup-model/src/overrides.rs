//! Locks and grants: a short list about single people, which holds whatever the source says.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};
use sup_cache::{Cache, Grant, OverrideKind, OverrideRow, Record};
use sup_io::text::{Printable, lossy};

use crate::checked::{HostList, Moment};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    /// As they were last known.
    pub name: String,
    pub uid: u32,
    /// Theirs before a renumbering.
    pub other_uids: BTreeSet<u32>,
    pub effect: Effect,
    /// Both in seconds since 1970.
    pub since: i64,
    pub until: Option<i64>,
    /// Who placed it, in words. Like `reason`, it may be empty.
    pub by: String,
    pub reason: String,
    /// It came from this node's publisher, and only that can lift it.
    pub is_inherited: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Lock {
        /// Their processes and jobs end too.
        ends_work: bool,
    },
    /// The source has disabled them, and the guard refuses its other changes.
    Disabled,
    Grant {
        sudo: bool,
        /// `None` is the whole cluster.
        nodes: Option<HostList>,
    },
}

/// A person has at most one of each noun from this host, and one from its publisher.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Overrides(Vec<Override>);

/// What became of an override between two lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Placed,
    Lifted,
    RanOut,
}

impl Effect {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Lock { .. } => "lock",
            Self::Disabled => "disabling",
            Self::Grant { .. } => "grant",
        }
    }

    pub fn is_lock(&self) -> bool {
        matches!(self, Self::Lock { .. })
    }

    pub fn is_grant(&self) -> bool {
        matches!(self, Self::Grant { .. })
    }
}

impl Override {
    /// This host's own, with no end and no reason.
    pub fn new(name: &str, uid: u32, effect: Effect, now: Moment) -> Self {
        Self {
            name: name.into(),
            uid,
            other_uids: BTreeSet::new(),
            effect,
            since: now.second(),
            until: None,
            by: String::new(),
            reason: String::new(),
            is_inherited: false,
        }
    }

    pub fn uids(&self) -> impl Iterator<Item = u32> {
        [self.uid]
            .into_iter()
            .chain(self.other_uids.iter().copied())
    }

    pub fn is_about(&self, uid: u32) -> bool {
        self.uid == uid || self.other_uids.contains(&uid)
    }

    pub fn holds_at(&self, now: Moment) -> bool {
        self.until.is_none_or(|until| now.second() < until)
    }

    /// Whether one takes the other's place in a list.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.effect.noun(), self.is_inherited) == (other.effect.noun(), other.is_inherited)
            && (self.is_about(other.uid) || other.is_about(self.uid))
    }

    /// `None` where it is a grant for other hosts.
    fn kind_on(&self, host: Option<&str>) -> Option<OverrideKind> {
        Some(match &self.effect {
            Effect::Lock { ends_work: false } => OverrideKind::Lock,
            Effect::Lock { ends_work: true } => OverrideKind::LockAndEnd,
            Effect::Disabled => OverrideKind::Disabled,
            Effect::Grant {
                nodes: Some(nodes), ..
            } if !host.is_some_and(|it| nodes.has(it)) => return None,
            Effect::Grant { sudo: false, .. } => OverrideKind::Login,
            Effect::Grant { sudo: true, .. } => OverrideKind::Sudo,
        })
    }

    /// As much as the cache of `host` tells of them. One whose user it lacks is named by their uid.
    pub fn in_cache(cache: &Cache<'_>, host: &str, now: Moment) -> Vec<Self> {
        let found = cache.overrides().flatten().filter_map(|row| {
            let user = cache.user_by_uid(row.uid).ok().flatten();
            let name = user.map_or_else(|| row.uid.to_string().into(), |it| lossy(it.name()));
            Self::of_row(&row, &name, host, now)
        });
        found.collect()
    }

    fn of_row(row: &OverrideRow, name: &str, host: &str, now: Moment) -> Option<Self> {
        let effect = match row.kind {
            OverrideKind::Lock => Effect::Lock { ends_work: false },
            OverrideKind::LockAndEnd => Effect::Lock { ends_work: true },
            OverrideKind::Disabled => Effect::Disabled,
            OverrideKind::Login | OverrideKind::Sudo => Effect::Grant {
                sudo: row.kind == OverrideKind::Sudo,
                nodes: Some(host.parse().ok()?),
            },
        };
        Some(Self {
            until: row.until,
            is_inherited: row.is_inherited,
            ..Self::new(name, row.uid, effect, now)
        })
    }
}

/// Such as `lock of ada (uid 2001) until 2030-01-01`.
impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, name) = (self.effect.noun(), Printable(&self.name));
        match &self.effect {
            Effect::Grant { sudo: true, .. } => write!(f, "grant of login and sudo to {name}")?,
            Effect::Grant { .. } => write!(f, "grant of login to {name}")?,
            _ => write!(f, "{noun} of {name}")?,
        }
        write!(f, " (uid {})", self.uid)?;
        if let Effect::Grant {
            nodes: Some(nodes), ..
        } = &self.effect
        {
            write!(f, " on {nodes}")?;
        }
        (self.until).map_or(Ok(()), |it| write!(f, " until {}", Moment::of_second(it)))
    }
}

impl Overrides {
    /// That a host may be asked to place.
    pub const MOST: usize = 10_000;

    pub fn iter(&self) -> std::slice::Iter<'_, Override> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Of two, the one that also ends their work.
    pub fn lock_of(&self, uid: u32) -> Option<&Override> {
        let locks = (self.iter()).filter(|it| it.effect.is_lock() && it.is_about(uid));
        locks.max_by_key(|it| it.effect == Effect::Lock { ends_work: true })
    }

    /// Whether they are locked, or disabled ahead of the guard.
    pub fn parks(&self, uid: u32) -> bool {
        (self.iter()).any(|it| !it.effect.is_grant() && it.is_about(uid))
    }

    /// The uids of those whom this host has parked as disabled, although its guard refused.
    pub fn passed_the_guard(&self) -> impl Iterator<Item = u32> {
        let own = self.iter().filter(|it| !it.is_inherited);
        own.filter(|it| it.effect == Effect::Disabled)
            .map(|it| it.uid)
    }

    /// In place of one that is like it.
    pub fn place(&mut self, new: Override) {
        self.retain(|it| !it.is_like(&new));
        self.0.push(new);
    }

    pub fn retain(&mut self, is_kept: impl FnMut(&Override) -> bool) {
        self.0.retain(is_kept);
    }

    /// Replaces those that came from the publisher.
    pub fn inherit(&mut self, publishers: &Self) {
        self.retain(|it| !it.is_inherited);
        (self.0).extend(publishers.iter().map(|it| Override {
            is_inherited: true,
            ..it.clone()
        }));
    }

    /// Those that hold on `host`, in order. With no host, those that hold on all.
    pub fn rows(&self, host: Option<&str>, now: Moment) -> Vec<OverrideRow> {
        let mut rows = Vec::new();
        for it in self.iter().filter(|it| it.holds_at(now)) {
            rows.extend(it.uids().filter_map(|uid| {
                Some(OverrideRow {
                    uid,
                    kind: it.kind_on(host)?,
                    until: it.until,
                    is_inherited: it.is_inherited,
                    besides: Grant::Parked,
                })
            }));
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    fn by_uid(&self) -> HashMap<u32, Vec<&Override>> {
        let mut index = HashMap::<_, Vec<_>>::new();
        for it in self.iter() {
            it.uids()
                .for_each(|uid| index.entry(uid).or_default().push(it));
        }
        index
    }

    /// A new name or uid is no change.
    pub fn changes_since<'a>(&'a self, old: &'a Self, now: Moment) -> Vec<(Event, &'a Override)> {
        if self == old {
            return Vec::new();
        }
        let is_same = |a: &Override, b: &Override| {
            a.is_like(b) && (&a.effect, a.since, a.until) == (&b.effect, b.since, b.until)
        };
        let [is, was] = [self, old].map(Self::by_uid);
        let among = |index: &HashMap<u32, Vec<&'a Override>>, it: &Override| {
            Vec::from_iter(
                it.uids()
                    .filter_map(|uid| index.get(&uid))
                    .flatten()
                    .copied(),
            )
        };
        let gone = (old.iter()).filter(|a| !among(&is, a).iter().any(|b| a.is_like(b)));
        let gone = gone.map(|it| match it.holds_at(now) {
            true => (Event::Lifted, it),
            false => (Event::RanOut, it),
        });
        let placed = self
            .iter()
            .filter(|a| !among(&was, a).iter().any(|b| is_same(a, b)));
        gone.chain(placed.map(|it| (Event::Placed, it))).collect()
    }
}

/// `rows` are in order.
pub fn rows_of(uid: u32, rows: &[OverrideRow]) -> &[OverrideRow] {
    let from = &rows[rows.partition_point(|it| it.uid < uid)..];
    &from[..from.partition_point(|it| it.uid == uid)]
}

impl FromIterator<Override> for Overrides {
    fn from_iter<T: IntoIterator<Item = Override>>(all: T) -> Self {
        Self(all.into_iter().collect())
    }
}
