//! All that is known about one cluster at one moment.

use std::collections::BTreeMap;

use super::claims::Claims;
use super::compare::Comparison;
use super::names::Label;
use super::roster::{Obstacle, Roster};
use super::sacctmgr::Sacctmgr;
use super::state::State;
use super::{SlurmError, obstacles};
use crate::access::LocalAccounts;
use crate::refusals::{Excuse, Refusals};
use crate::target::Job;
use crate::text::some_of;

pub struct Situation<'a> {
    pub roster: Roster,
    pub state: State,
    pub claims: Claims,
    refusals: Option<Refusals<'a>>,
}

impl<'a> Situation<'a> {
    pub fn read(sacctmgr: &Sacctmgr<'_>, job: Job<'a>) -> Result<Self, SlurmError> {
        let settings = sacctmgr.settings;
        let mut claims = Claims::load(job.store, &sacctmgr.cluster).map_err(SlurmError::Claims)?;
        let state = sacctmgr.read()?;
        let mut roster = Roster::new(
            settings,
            &job.wanted.cache,
            job.fetched.map(|it| it.directory),
        )?;
        let refusals = job.fetched.map(Refusals::of);
        claims.add_lost_groups(job);
        if let Some(refusals) = &refusals {
            let lost = claims
                .users
                .values_mut()
                .map(|claim| &mut claim.lost_groups);
            lost.for_each(|groups| groups.retain(|group| refusals.has_group(group)));
        }
        claims.settle(&roster, &state);
        if !settings.adopt.is_empty() {
            claims.adopt(
                &settings.adopt,
                &roster,
                &state,
                &LocalAccounts::read().map_err(Box::new)?,
            );
        }
        obstacles::find(&mut roster, &state, &claims, sacctmgr, job)?;
        Ok(Self {
            roster,
            state,
            claims,
            refusals,
        })
    }

    pub fn compare(&self) -> Comparison<'_> {
        Comparison {
            roster: &self.roster,
            state: &self.state,
            claims: &self.claims,
            refusals: self.refusals.as_ref(),
        }
    }

    pub fn is_claimed(&self, user: &str, account: &Label) -> bool {
        (self.claims.users.get(user)).is_some_and(|claim| claim.accounts.contains_key(account))
    }

    /// Why one who has no login keeps what they have in Slurm.
    pub fn excuse(&self, user: &str) -> Option<Excuse> {
        let claim = self
            .claims
            .users
            .get(user)
            .filter(|_| !self.roster.people.contains_key(user))?;
        self.compare().excuse(user, claim)
    }

    /// What no step can mend.
    pub fn warnings(&self, job: Job<'_>) -> Vec<String> {
        let Self { roster, state, .. } = self;
        let mut by_obstacle = BTreeMap::<&Obstacle, Vec<&str>>::new();
        for (name, person) in &roster.people {
            person
                .obstacle
                .iter()
                .for_each(|it| by_obstacle.entry(it).or_default().push(name));
        }
        let mut warnings = roster.warnings.clone();
        warnings.extend(by_obstacle.iter().map(|(obstacle, names)| {
            format!("{} cannot be added to Slurm: {obstacle}", some_of(names))
        }));

        let mut warn = |names: Vec<&str>, what: &str| {
            warnings.extend((!names.is_empty()).then(|| format!("{}: {what}", some_of(&names))));
        };
        let orphans = roster.accounts.iter().filter(|(_, shape)| {
            (shape.parent.as_ref()).is_some_and(|it| !state.accounts.contains_key(it))
        });
        warn(
            orphans.map(|(name, _)| name.as_str()).collect(),
            "the parent of that Slurm account is missing. Check that parents form no circle",
        );
        let people = roster.people.keys().map(String::as_str);
        warn(
            people
                .filter(|name| self.compare().bearer(name).is_none())
                .collect(),
            "in Slurm the name still has an earlier uid. They are added once its jobs have ended",
        );
        let demoted = job.plan.demotions.iter().map(|it| it.name.as_str());
        let leavers = demoted
            .filter(|name| !roster.people.contains_key(*name) && self.excuse(name).is_none());
        warn(
            leavers
                .filter(|name| self.has_others_associations(name))
                .collect(),
            "they lost login, but keep associations that SUP did not make. Remove those, or set [target.slurm] adopt",
        );
        let claimed = self.claims.users.keys().map(String::as_str);
        warn(
            claimed
                .filter(|name| matches!(self.excuse(name), Some(Excuse::Group(_))))
                .collect(),
            "they stay in Slurm while a group of theirs is refused. Mend that group",
        );
        warnings
    }

    fn has_others_associations(&self, name: &str) -> bool {
        self.state.users.get(name).is_some_and(|user| {
            let mut accounts = user.accounts.keys();
            !user.partition_accounts.is_empty() || accounts.any(|it| !self.is_claimed(name, it))
        })
    }
}
