//! `[guard]`: how much one run, or the runs of one window, may take away.

use std::time::Duration;

use sup_config::{ConfigError, Section};

use super::window::Losses;
use crate::plan::{Impact, Loss};

/// So many may always go or gain sudo, or a small site could never lose anyone.
const ALWAYS_ALLOWED: usize = 10;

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
#[derive(Clone, Copy)]
pub struct Share(u32);

impl Share {
    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        match section.get_or("max_removed_percent", 20)? {
            percent @ ..=100 => Ok(Self(percent)),
            _ => Err(section.invalid("max_removed_percent", "must be from 0 to 100")),
        }
    }

    pub fn is_exceeded_by(self, Loss { before, lost }: Loss) -> bool {
        lost > ALWAYS_ALLOWED && lost as u128 * 100 > before as u128 * u128::from(self.0)
    }
}

impl Guard {
    pub fn read(root: &Section<'_>) -> Result<Self, ConfigError> {
        let section = root.section("guard", &["max_removed_percent", "push_window"])?;
        Ok(Self {
            max_removed: Share::read(&section)?,
            push_window: section.get_or("push_window", "1h")?,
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
