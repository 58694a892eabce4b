//! `[guard]`: stops a run that looks more like an accident than like a day's changes.

use crate::config::{ConfigError, Section};
use crate::plan::{Loss, Stakes};

/// So many may always go or gain sudo, or a small site could never lose anyone.
const ALWAYS_ALLOWED: usize = 10;

pub struct Guard {
    max_removed_percent: u32,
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
}

impl Guard {
    pub fn read(root: &Section<'_>) -> Result<Self, ConfigError> {
        Self::of(&root.section("guard", &["max_removed_percent"])?)
    }

    pub fn of(section: &Section<'_>) -> Result<Self, ConfigError> {
        match section.get_or("max_removed_percent", 20)? {
            max_removed_percent @ ..=100 => Ok(Self {
                max_removed_percent,
            }),
            _ => Err(section.invalid("max_removed_percent", "must be from 0 to 100")),
        }
    }

    pub fn is_too_much(&self, Loss { before, lost }: Loss) -> bool {
        lost > ALWAYS_ALLOWED
            && lost as u64 * 100 > before as u64 * u64::from(self.max_removed_percent)
    }

    pub fn objections(&self, stakes: &Stakes, users_left: usize) -> Vec<Objection> {
        let mut objections = Vec::from_iter((users_left == 0).then_some(Objection::NoUsers));
        let limit = self.max_removed_percent;
        for (what, Loss { before, lost }) in [
            ("active users", stakes.active_users),
            ("groups", stakes.groups),
            ("memberships", stakes.memberships),
            ("keys", stakes.keys),
            ("netgroups", stakes.netgroups),
        ] {
            if self.is_too_much(Loss { before, lost }) {
                objections.push(Objection::TooManyLost {
                    what,
                    lost,
                    before,
                    limit,
                });
            }
        }
        let (added, before) = (stakes.sudoers_added, stakes.sudoers_before);
        if before > 0 && added > ALWAYS_ALLOWED {
            objections.push(Objection::TooManySudoers { added, before });
        }
        objections
    }
}
