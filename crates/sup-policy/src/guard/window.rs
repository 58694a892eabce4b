//! What the latest runs took away. Where changes come one at a time, no single run shows that
//! everyone is being removed.

use std::time::Duration;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::tally::Tally;
use crate::plan::{Impact, Loss};

/// The guard's memory of recent runs.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub(super) cache: Losses,
    pub(super) directory: Losses,
    /// Nothing ages meanwhile, or a refused accident would be published once the window had passed.
    is_refusing: bool,
    /// When which uids lost their login. Letting them back in only undoes that.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    shut_out: Vec<(i64, Vec<u32>)>,
}

/// Also false for what lies far ahead, which would otherwise count until the clock got there.
fn is_within(length: Duration, at: i64, now: i64) -> bool {
    Duration::from_secs(at.abs_diff(now)) <= length
}

impl Window {
    /// Times are seconds since 1970.
    pub fn advance(&mut self, length: Duration, now: i64) {
        if !self.is_refusing {
            self.cache.0.retain(|it| is_within(length, it.at, now));
            self.directory.0.retain(|it| is_within(length, it.at, now));
            self.shut_out.retain(|(at, _)| is_within(length, *at, now));
        }
    }

    pub fn note_refusal(&mut self) {
        self.is_refusing = true;
    }

    /// A refusal that ends without `--force` was mended at the provider, so the count starts again.
    pub fn note_published(&mut self, cache: &Impact, now: i64) {
        if self.is_refusing {
            // The provider may be far from done with assigning everybody again.
            let shut_out = self.shut_out.drain(..).map(|(_, uids)| (now, uids));
            *self = Self {
                shut_out: shut_out.collect(),
                ..Self::default()
            };
        }
        self.cache.add(cache, now);
        self.note_shut_out(cache, now);
    }

    /// Once other nodes have been sent the directory.
    pub fn note_sent(&mut self, directory: &Impact, now: i64) {
        self.directory.add(directory, now);
        self.note_shut_out(directory, now);
    }

    fn note_shut_out(&mut self, impact: &Impact, now: i64) {
        if !impact.shut_out.is_empty() {
            self.shut_out.push((now, impact.shut_out.clone()));
        }
    }

    /// Leaves out of the parked those whom the window's own runs have parked.
    pub(super) fn forgive_undoing(&self, impact: &mut Impact) {
        let lately = HashSet::from_iter(self.shut_out());
        impact.parked.retain(|it| !lately.contains(&it.uid));
    }

    pub(super) fn shut_out(&self) -> impl Iterator<Item = u32> {
        self.shut_out.iter().flat_map(|(_, uids)| uids).copied()
    }
}

/// Of the cache, or of a publisher's whole directory.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Losses(Vec<Entry>);

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Entry {
    /// In seconds since 1970.
    at: i64,
    active_users: usize,
    groups: usize,
    memberships: usize,
    keys: usize,
    sudoers_added: usize,
    #[serde(default)]
    expiry_dates: usize,
    #[serde(default)]
    nologin_shells: usize,
    #[serde(default)]
    returns: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    netgroups: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    host_logins: usize,
    #[serde(default, skip_serializing_if = "is_zero")]
    rows: [usize; 4],
}

fn is_zero<T: Default + PartialEq>(count: &T) -> bool {
    *count == T::default()
}

impl Losses {
    pub fn add(&mut self, impact: &Impact, now: i64) {
        let entry = Entry {
            at: 0,
            active_users: impact.active_users.lost,
            groups: impact.groups.lost,
            memberships: impact.memberships.lost,
            keys: impact.keys.lost,
            sudoers_added: impact.sudoers_added,
            expiry_dates: impact.expiry_dates.lost,
            nologin_shells: impact.nologin_shells.lost,
            returns: impact.returns(),
            netgroups: impact.netgroups.lost,
            host_logins: impact.host_logins.lost,
            rows: impact.tables.map(|it| it.lost),
        };
        if entry != Entry::default() {
            self.0.push(Entry { at: now, ..entry });
        }
    }

    /// As if the earlier runs were part of this one. Of a kind that it spares, they count for nothing.
    pub fn with(&self, tally: Tally) -> Tally {
        let earlier = |own: usize, count: &dyn Fn(&Entry) -> usize| match own {
            0 => 0,
            _ => self.0.iter().map(count).fold(0, usize::saturating_add),
        };
        let widened = |loss: Loss, count: &dyn Fn(&Entry) -> usize| {
            let earlier = earlier(loss.lost, count);
            Loss {
                before: loss.before.saturating_add(earlier),
                lost: loss.lost.saturating_add(earlier),
            }
        };
        let promoted = earlier(tally.sudoers_added, &|it| it.sudoers_added);
        Tally {
            active_users: widened(tally.active_users, &|it| it.active_users),
            groups: widened(tally.groups, &|it| it.groups),
            memberships: widened(tally.memberships, &|it| it.memberships),
            keys: widened(tally.keys, &|it| it.keys),
            netgroups: widened(tally.netgroups, &|it| it.netgroups),
            host_logins: widened(tally.host_logins, &|it| it.host_logins),
            tables: std::array::from_fn(|at| widened(tally.tables[at], &|it| it.rows[at])),
            expiry_dates: widened(tally.expiry_dates, &|it| it.expiry_dates),
            nologin_shells: widened(tally.nologin_shells, &|it| it.nologin_shells),
            parked_users: widened(tally.parked_users, &|it| it.returns),
            sudoers_before: tally.sudoers_before.saturating_sub(promoted),
            sudoers_added: tally.sudoers_added.saturating_add(promoted),
            ..tally
        }
    }
}
