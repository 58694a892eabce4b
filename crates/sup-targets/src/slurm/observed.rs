//! All that is known about one cluster at one moment.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use sup_engine::{Fetched, Live};
use sup_io::text::some_of;
use sup_policy::refusals::{Deferral, Refusals};

use super::claims::Claims;
use super::compare::Comparison;
use super::desired::{Desired, SkipReason};
use super::error::SlurmError;
use super::names::Label;
use super::sacctmgr::Sacctmgr;
use super::skipped;
use super::state::State;

pub struct Observed<'a> {
    pub desired: Desired,
    pub state: State,
    pub claims: Claims,
    refusals: Option<Refusals<'a>>,
}

impl<'a> Observed<'a> {
    pub fn read(sacctmgr: &Sacctmgr<'_>, live: Live<'a>) -> Result<Self, SlurmError> {
        let settings = sacctmgr.settings;
        let mut claims =
            Claims::load(live.store, &sacctmgr.cluster).map_err(|error| {
                match error.is_damaged_entry() {
                    true => SlurmError::Claims(error),
                    false => error.into(),
                }
            })?;
        let state = sacctmgr.read()?;
        let desired = Desired::new(
            settings,
            &live.wanted.cache,
            live.fetched().map(|it| it.directory),
        )?;
        let refusals = live.fetched().map(Fetched::refusals);
        claims.add_lost_groups(live);
        if let Some(refusals) = &refusals {
            let lost = claims
                .users
                .values_mut()
                .map(|claim| &mut claim.lost_groups);
            lost.for_each(|groups| groups.retain(|group| refusals.has_group(group)));
        }
        claims.settle(&desired, &state);
        if !settings.adopt.is_empty() {
            claims.adopt(
                &settings.adopt,
                &desired,
                &state,
                &sup_engine::local_accounts()?,
            );
        }
        let mut observed = Self {
            desired,
            state,
            claims,
            refusals,
        };
        observed.accept_new_uids(sacctmgr);
        observed.check_renames(sacctmgr)?;
        skipped::find(
            &mut observed.desired,
            &observed.state,
            &observed.claims,
            sacctmgr,
            live,
        )?;
        Ok(observed)
    }

    /// Associations made by hand keep a user with an old uid alive, until they are removed or a
    /// controller starts and looks the name up afresh.
    fn accept_new_uids(&mut self, sacctmgr: &Sacctmgr<'_>) {
        let (people, has_controller) = (&self.desired.people, self.state.has_controller);
        let known = LazyCell::new(|| sacctmgr.controllers_uids().unwrap_or_default());
        for (name, claim) in &mut self.claims.users {
            if let Some(uid) = people.get(name).map(|person| person.uid)
                && claim.uid != Some(uid)
                && claim.accounts.is_empty()
                && claim.raised.is_none()
                && (!has_controller || known.get(name) == Some(&uid))
            {
                claim.uid = Some(uid);
            }
        }
    }

    fn check_renames(&mut self, sacctmgr: &Sacctmgr<'_>) -> Result<(), SlurmError> {
        let new_names = self.renamed().map(|(_, new)| new.to_owned());
        let mut new_names =
            BTreeSet::from_iter(new_names.filter(|new| !self.state.users.contains_key(new)));
        if !new_names.is_empty() {
            let ever = sacctmgr.all_names_ever()?;
            let ever = HashSet::<_>::from_iter(ever.lines());
            new_names.retain(|name| ever.contains(name.as_str()));
        }
        self.desired.spent_names = new_names;
        Ok(())
    }

    /// The name in Slurm and the name in the directory, where they differ.
    pub fn renamed(&self) -> impl Iterator<Item = (&str, &str)> {
        let names = (self.claims.users.iter()).filter_map(|(old, claim)| {
            Some((
                old.as_str(),
                self.desired.names_by_uid.get(&claim.uid?)?.as_str(),
            ))
        });
        names.filter(|(old, new)| old != new)
    }

    pub fn compare(&self) -> Comparison<'_> {
        Comparison {
            desired: &self.desired,
            state: &self.state,
            claims: &self.claims,
            refusals: self.refusals.as_ref(),
        }
    }

    pub fn is_claimed(&self, user: &str, account: &Label) -> bool {
        (self.claims.users.get(user)).is_some_and(|claim| claim.accounts.contains_key(account))
    }

    /// Why one who has no login keeps what they have in Slurm.
    pub fn deferral(&self, user: &str) -> Option<Deferral> {
        let claim = self
            .claims
            .users
            .get(user)
            .filter(|_| !self.desired.people.contains_key(user))?;
        self.compare().deferral(user, claim)
    }

    /// What no step can mend.
    pub fn warnings(&self, is_dry_run: bool) -> Vec<String> {
        let Self { desired, state, .. } = self;
        let mut by_reason = BTreeMap::<&SkipReason, Vec<&str>>::new();
        for (name, person) in &desired.people {
            person
                .skip_reason
                .iter()
                .for_each(|it| by_reason.entry(it).or_default().push(name));
        }
        let mut warnings = desired.warnings.clone();
        warnings.extend(by_reason.iter().map(|(skip_reason, names)| {
            format!("{} cannot be added to Slurm: {skip_reason}", some_of(names))
        }));

        let mut warn = |names: Vec<&str>, what: &str| {
            warnings.extend((!names.is_empty()).then(|| format!("{}: {what}", some_of(&names))));
        };
        let orphans = desired.accounts.iter().filter(|(_, shape)| {
            (shape.parent.as_ref()).is_some_and(|it| !state.accounts.contains_key(it))
        });
        warn(
            orphans.map(|(name, _)| name.as_str()).collect(),
            "the parent of that Slurm account is missing. Check that parents form no circle",
        );
        let people = desired.people.keys().map(String::as_str);
        warn(
            people
                .filter(|name| self.compare().holder(name).is_none())
                .collect(),
            "in Slurm the name still has an earlier uid. They are added once its jobs have ended, and you have removed its associations that were made by hand",
        );
        let is_news = |name: &&str| {
            is_dry_run
                || self
                    .claims
                    .users
                    .get(*name)
                    .is_some_and(|it| !it.is_reported)
        };
        warn(
            self.kept_by_hand().filter(is_news).collect(),
            "they lost login, but keep associations that SUP did not make. Remove those, or set [target.slurm] adopt",
        );
        let held = self.renamed().filter(|(_, new)| {
            desired
                .people
                .get(*new)
                .is_some_and(|it| it.skip_reason.is_some())
        });
        warn(
            held.map(|(old, _)| old).collect(),
            "they keep that name in Slurm and join no account. Mend the warning about their new name",
        );
        let claimed = self.claims.users.keys().map(String::as_str);
        warn(
            claimed
                .filter(|name| matches!(self.deferral(name), Some(Deferral::Group(_))))
                .collect(),
            "they stay in Slurm, barred, while a group of theirs is refused. Mend that group",
        );
        warnings
    }

    /// Leavers with associations that are not SUP's.
    pub fn kept_by_hand(&self) -> impl Iterator<Item = &str> {
        let leavers = self.claims.users.iter().filter(|(name, claim)| {
            claim
                .uid
                .is_some_and(|uid| !self.desired.names_by_uid.contains_key(&uid))
                && self.deferral(name).is_none()
        });
        leavers.map(|(name, _)| name.as_str()).filter(|name| {
            self.state.users.get(*name).is_some_and(|user| {
                let mut accounts = user.accounts.keys();
                !user.partition_accounts.is_empty() || accounts.any(|it| !self.is_claimed(name, it))
            })
        })
    }
}
