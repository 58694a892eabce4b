//! What the latest runs took away. A provider pushes one change at a time, so no single run shows
//! that it is unassigning everyone.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::plan::{Loss, Stakes};

/// Of the cache, or of a publisher's whole directory.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Tally(Vec<Entry>);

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

impl Tally {
    pub fn add(&mut self, stakes: &Stakes, now: i64) {
        let entry = Entry {
            at: 0,
            active_users: stakes.active_users.lost,
            groups: stakes.groups.lost,
            memberships: stakes.memberships.lost,
            keys: stakes.keys.lost,
            sudoers_added: stakes.sudoers_added,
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
    pub fn with(&self, stakes: &Stakes) -> Stakes {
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
        let promoted = earlier(stakes.sudoers_added, |it| it.sudoers_added);
        Stakes {
            active_users: widened(stakes.active_users, |it| it.active_users),
            groups: widened(stakes.groups, |it| it.groups),
            memberships: widened(stakes.memberships, |it| it.memberships),
            keys: widened(stakes.keys, |it| it.keys),
            netgroups: stakes.netgroups,
            sudoers_before: stakes.sudoers_before.saturating_sub(promoted),
            sudoers_added: stakes.sudoers_added.saturating_add(promoted),
        }
    }
}
