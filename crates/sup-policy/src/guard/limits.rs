//! `[guard]`: how much one run, or the runs of one window, may take away.

use std::time::Duration;

use serde::Deserialize;
use sup_config::{ConfigError, Section, Time};

use super::window::Losses;
use crate::plan::{Impact, Loss};

/// So many may always go or gain sudo, or a small site could never lose anyone.
const ALWAYS_ALLOWED: usize = 10;

sup_config::keys! {
    /// [The guard](../operations/guard.md) refuses a sync that takes away too much.
    pub struct GuardKeys {
        /// The share of the active users, groups, memberships, keys or netgroups that one sync may
        /// take away, from 0 to 100. Ten of each may always go.
        max_removed_percent: Share = 20,
        /// With `scim-push`, the guard counts all syncs within this time as one.
        push_window: Time = "1h",
    }
}

pub struct Guard {
    max_removed: Share,
    /// Pushed changes within so long are weighed together.
    pub push_window: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    #[error("it would leave no users")]
    NoUsers,
    #[error(
        "it would take away {lost} of {before} {what}, more than max_removed_percent ({limit})"
    )]
    TooManyLost {
        what: &'static str,
        lost: usize,
        before: usize,
        limit: u32,
    },
    #[error("it would add {added} sudoers to the present {before}")]
    TooManySudoers { added: usize, before: usize },
    #[error("with the runs of the last {}, {}", humantime::format_duration(*.0), .1)]
    OverWindow(Duration, Box<Objection>),
}

/// `max_removed_percent`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "u32")]
pub struct Share(u32);

impl TryFrom<u32> for Share {
    type Error = &'static str;

    fn try_from(percent: u32) -> Result<Self, Self::Error> {
        (percent <= 100)
            .then_some(Self(percent))
            .ok_or("must be from 0 to 100")
    }
}

impl Share {
    pub fn is_exceeded_by(self, Loss { before, lost }: Loss) -> bool {
        lost > ALWAYS_ALLOWED && lost as u128 * 100 > before as u128 * u128::from(self.0)
    }
}

impl Guard {
    pub fn read(root: &Section) -> Result<Self, ConfigError> {
        let keys: GuardKeys = root.table("guard")?;
        Ok(Self {
            max_removed: keys.max_removed_percent,
            push_window: keys.push_window.0,
        })
    }

    pub(super) fn objections(&self, impact: &Impact, users_left: usize) -> Vec<Objection> {
        let mut objections = Vec::from_iter((users_left == 0).then_some(Objection::NoUsers));
        objections.extend(self.excesses(impact));
        objections
    }

    pub(super) fn objections_over_window(
        &self,
        impact: &Impact,
        earlier: &Losses,
    ) -> Vec<Objection> {
        let excesses = self.excesses(&earlier.with(impact)).into_iter();
        Vec::from_iter(excesses.map(|it| Objection::OverWindow(self.push_window, it.into())))
    }

    fn excesses(&self, impact: &Impact) -> Vec<Objection> {
        let (mut objections, limit) = (Vec::new(), self.max_removed.0);
        for (what, Loss { before, lost }) in [
            ("active users", impact.active_users),
            ("groups", impact.groups),
            ("memberships", impact.memberships),
            ("keys", impact.keys),
            ("netgroups", impact.netgroups),
        ] {
            if self.max_removed.is_exceeded_by(Loss { before, lost }) {
                objections.push(Objection::TooManyLost {
                    what,
                    lost,
                    before,
                    limit,
                });
            }
        }
        let (added, before) = (impact.sudoers_added, impact.sudoers_before);
        if before > 0 && added > ALWAYS_ALLOWED {
            objections.push(Objection::TooManySudoers { added, before });
        }
        objections
    }
}
