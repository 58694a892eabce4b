//! What the latest runs took away. A provider pushes one change at a time, so no single run shows
//! that it is unassigning everyone.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::plan::{Impact, Loss};

/// The guard's memory of recent runs.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub(super) cache: Losses,
    pub(super) directory: Losses,
    /// Nothing ages meanwhile, or a refused accident would be published once the window had passed.
    is_refusing: bool,
}

impl Window {
    /// Times are seconds since 1970.
    pub fn advance(&mut self, length: Duration, now: i64) {
        if !self.is_refusing {
            self.cache.forget_outside(length, now);
            self.directory.forget_outside(length, now);
        }
    }

    pub fn note_refusal(&mut self) {
        self.is_refusing = true;
    }

    /// A refusal that ends without `--force` was mended at the provider, so the count starts again.
    pub fn note_published(&mut self, cache: &Impact, now: i64) {
        if self.is_refusing {
            *self = Self::default();
        }
        self.cache.add(cache, now);
    }

    /// Once other nodes have been sent the directory.
    pub fn note_sent(&mut self, directory: &Impact, now: i64) {
        self.directory.add(directory, now);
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
        };
        if entry != Entry::default() {
            self.0.push(Entry { at: now, ..entry });
        }
    }

    /// Also what lies far ahead, which would otherwise count until the clock got there.
    pub fn forget_outside(&mut self, window: Duration, now: i64) {
        (self.0).retain(|entry| Duration::from_secs(entry.at.abs_diff(now)) <= window);
    }

    /// As if the earlier runs were part of this one. Of a kind that it spares, they count for nothing.
    pub fn with(&self, impact: &Impact) -> Impact {
        let earlier = |own: usize, count: fn(&Entry) -> usize| match own {
            0 => 0,
            _ => self.0.iter().map(count).fold(0, usize::saturating_add),
        };
        let widened = |loss: Loss, count| {
            let earlier = earlier(loss.lost, count);
            Loss {
                before: loss.before.saturating_add(earlier),
                lost: loss.lost.saturating_add(earlier),
            }
        };
        let promoted = earlier(impact.sudoers_added, |it| it.sudoers_added);
        Impact {
            active_users: widened(impact.active_users, |it| it.active_users),
            groups: widened(impact.groups, |it| it.groups),
            memberships: widened(impact.memberships, |it| it.memberships),
            keys: widened(impact.keys, |it| it.keys),
            netgroups: impact.netgroups,
            sudoers_before: impact.sudoers_before.saturating_sub(promoted),
            sudoers_added: impact.sudoers_added.saturating_add(promoted),
        }
    }
}
