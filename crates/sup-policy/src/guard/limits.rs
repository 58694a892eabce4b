//! `[guard]`: how much one run, or the runs of one window, may take away or give back.

use std::time::Duration;

use serde::Deserialize;
use sup_config::{ConfigError, Section, Time};
use sup_io::text::Printable;
use sup_model::findings::{Finding, HostRuleFault, Problem};
use sup_model::tables::Table;

use super::tally::Tally;
use super::window::Losses;
use crate::plan::{Impact, Loss};

/// So many may always go, return or gain sudo, or a small site could never lose anyone.
pub(crate) const ALWAYS_ALLOWED: usize = 10;
const DENIES_EVERYBODY: &str = "whose members cannot be read, so nobody gets a grant";

sup_config::keys! {
    /// [The guard](../operations/guard.md) refuses a sync that takes away too much.
    pub struct GuardKeys {
        /// The share of the active users, groups, memberships, keys, netgroups, mounts, rules, subid
        /// ranges, expiry dates or nologin shells that one sync may take away, and of the parked users that it may let back
        /// in, from 0 to 100. Ten of each always pass.
        max_removed_percent: Share = 20,
        /// With `scim-push` or `sync --watch`, the guard counts all syncs within this time as one.
        push_window: Time = "1h",
    }
}

pub struct Guard {
    pub(super) max_removed: Share,
    always_allowed: usize,
    /// Pushed or watched changes within so long are weighed together.
    pub push_window: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    #[error("it would leave no users")]
    NoUsers,
    #[error("`login = []` at {0} lets nobody log in")]
    EmptyLogin(Box<str>),
    #[error("[access] deny names group \"{}\", {DENIES_EVERYBODY}", Printable(.0))]
    DeniesEverybody(Box<str>),
    #[error("[access] login names group \"{}\", which is missing, ambiguous or refused", Printable(.0))]
    UnusableLoginGroup(Box<str>),
    #[error("SUP sees no host rule at all, as when its bind may not read them")]
    NoHostRules,
    #[error(
        "it would take away {lost} of {before} {what}, more than max_removed_percent ({limit})"
    )]
    TooManyLost {
        what: &'static str,
        lost: usize,
        before: usize,
        limit: u32,
    },
    #[error(
        "it would let {returns} of {parked} parked users back in, more than max_removed_percent \
         ({limit}) allows"
    )]
    TooManyReturns {
        returns: usize,
        parked: usize,
        limit: u32,
    },
    #[error("it would add {added} sudoers to the present {before}")]
    TooManySudoers { added: usize, before: usize },
    #[error("{0}, counting the members of groups such as sudo and docker")]
    WithRootGroups(Box<Objection>),
    #[error("{0}, counting those whom a sudo rule makes root")]
    WithSudoRules(Box<Objection>),
    #[error("with the runs of the last {}, {}", humantime::format_duration(*.0), .1)]
    OverWindow(Duration, Box<Objection>),
    #[error("in the cluster's view, {}", .0.to_string().replace("[access]", "[cluster.access]"))]
    ForCluster(Box<Objection>),
    #[error("in the source {0}, {1}")]
    OfSource(String, Box<Objection>),
}

/// They are no objections in themselves, but may well be behind the others.
pub(super) fn likely_causes(findings: &[Finding], blames_login: bool) -> Vec<Objection> {
    let causes = findings.iter().filter_map(|it| match &it.problem {
        Problem::EmptyLogin(place) => Some(Objection::EmptyLogin(place.clone())),
        Problem::DeniesEverybody => Some(Objection::DeniesEverybody(it.name.as_str().into())),
        Problem::HostRule(HostRuleFault::NoneSeen) => Some(Objection::NoHostRules),
        Problem::GrantsNothing(key) if blames_login && &**key == "login" => {
            Some(Objection::UnusableLoginGroup(it.name.as_str().into()))
        }
        _ => None,
    });
    causes.collect()
}

/// The way past these objections. They come in words, since that is how `status` has them.
pub fn way_past(objections: &[impl ToString]) -> &'static str {
    match (objections.iter()).any(|it| it.to_string().ends_with(DENIES_EVERYBODY)) {
        true => "correct that group in the source, since forcing this run would lock everybody out",
        false => "if the change is intended, run `sync --force` once",
    }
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
    pub fn is_exceeded_by(self, loss: Loss) -> bool {
        loss.lost > ALWAYS_ALLOWED && self.is_less_than(loss)
    }

    fn is_less_than(self, Loss { before, lost }: Loss) -> bool {
        lost as u128 * 100 > before as u128 * u128::from(self.0)
    }
}

impl Guard {
    pub fn read(root: &Section) -> Result<Self, ConfigError> {
        let keys: GuardKeys = root.table("guard")?;
        Ok(Self {
            max_removed: keys.max_removed_percent,
            always_allowed: ALWAYS_ALLOWED,
            push_window: keys.push_window.0,
        })
    }

    /// For a source that sets `guard_always_allows`.
    pub(super) fn allowing(&self, always_allowed: usize) -> Self {
        Self {
            always_allowed,
            ..*self
        }
    }

    pub(super) fn excess(
        &self,
        what: &'static str,
        Loss { before, lost }: Loss,
    ) -> Option<Objection> {
        let limit = self.max_removed.0;
        (lost > self.always_allowed && self.max_removed.is_less_than(Loss { before, lost }))
            .then_some(Objection::TooManyLost {
                what,
                lost,
                before,
                limit,
            })
    }

    pub(super) fn objections(&self, impact: &Impact, users_left: usize) -> Vec<Objection> {
        let mut objections = Vec::from_iter((users_left == 0).then_some(Objection::NoUsers));
        objections.extend(self.excesses(impact.into()));
        objections
    }

    pub(super) fn objections_over_window(
        &self,
        impact: &Impact,
        earlier: &Losses,
    ) -> Vec<Objection> {
        let excesses = self.excesses(earlier.with(impact.into())).into_iter();
        Vec::from_iter(excesses.map(|it| Objection::OverWindow(self.push_window, it.into())))
    }

    fn excesses(&self, tally: Tally) -> Vec<Objection> {
        let (mut objections, limit) = (Vec::new(), self.max_removed.0);
        let tables = Table::ALL.map(Table::plural).into_iter().zip(tally.tables);
        let people = [
            ("active users", tally.active_users),
            ("groups", tally.groups),
            ("memberships", tally.memberships),
            ("keys", tally.keys),
            ("netgroups", tally.netgroups),
            ("logins under host rules", tally.host_logins),
            ("expiry dates", tally.expiry_dates),
            ("nologin shells", tally.nologin_shells),
        ];
        let losses = people.into_iter().chain(tables);
        objections.extend(losses.filter_map(|(what, loss)| self.excess(what, loss)));
        let (returns, parked) = (tally.parked_users.lost, tally.parked_users.before);
        // Where most users are parked, a small share of them is still a large change.
        if self.max_removed.is_exceeded_by(Loss {
            before: parked.min(tally.with_returns),
            lost: returns,
        }) {
            objections.push(Objection::TooManyReturns {
                returns,
                parked,
                limit,
            });
        }
        let (added, before) = (tally.sudoers_added, tally.sudoers_before);
        if (before > 0 || tally.had_sudo_rules) && added > ALWAYS_ALLOWED {
            let objection = Objection::TooManySudoers { added, before };
            objections.push(match tally.sudoers_added_by_group {
                0 if tally.sudoers_added_by_rule > 0 => Objection::WithSudoRules(objection.into()),
                0 => objection,
                _ => Objection::WithRootGroups(objection.into()),
            });
        }
        objections
    }
}
