//! All that is known about one cluster at one moment.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use sup_engine::{Fetched, Live};
use sup_io::text::some_of;
use sup_policy::refusals::{Deferral, Refusals};
use sup_store::{Key, Ledger};

use super::claims::{Claim, Claims};
use super::compare::{self, Comparison};
use super::deferrals;
use super::desired::{Desired, SkipReason};
use super::error::SlurmError;
use super::names::{Label, skeleton};
use super::obstacles::Obstacles;
use super::outsiders;
use super::sacctmgr::Sacctmgr;
use super::settings::{NAME, Settings};
use super::skipped;
use super::state::{State, User};
use super::step::Step;

pub struct Observed<'a> {
    pub desired: Desired,
    pub state: State,
    pub claims: Claims,
    pub obstacles: Obstacles,
    refusals: Option<Refusals<'a>>,
}

impl<'a> Observed<'a> {
    /// What is known without asking Slurm.
    pub fn recall(sacctmgr: &Sacctmgr<'_>, live: Live<'a>) -> Result<Self, SlurmError> {
        let mut claims =
            Claims::load(live.store, &sacctmgr.cluster).map_err(|error| {
                match error.is_damaged_entry() {
                    true => SlurmError::Claims(error),
                    false => error.into(),
                }
            })?;
        // The signs of the loss are gone after this run, in which Slurm may not answer.
        if claims.are_new && has_lost_record(live) {
            claims.are_lost = true;
            (live.writer()).map_or(Ok(()), |it| claims.save(live.store, it, &sacctmgr.cluster))?;
        }
        let desired = Desired::new(
            sacctmgr.settings,
            &live.wanted.cache,
            live.fetched().map(|it| it.directory),
            live.overrides,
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
        let mut observed = Self {
            desired,
            state: State::default(),
            claims,
            obstacles: Obstacles::default(),
            refusals,
        };
        observed.narrow_deferrals(live);
        Ok(observed)
    }

    fn narrow_deferrals(&mut self, live: Live<'_>) {
        self.desired.narrowed.clear();
        if let Some((refusals, fetched)) = self.refusals.as_ref().zip(live.fetched()) {
            deferrals::narrow(&mut self.desired, &self.claims, refusals, fetched);
        }
    }

    /// The first reading of a run. It says what it has taken over after a lost record.
    pub fn read(
        &mut self,
        sacctmgr: &Sacctmgr<'_>,
        live: Live<'_>,
    ) -> Result<Vec<String>, SlurmError> {
        self.state =
            (sacctmgr.read()).inspect_err(|_| self.state = self.claims.presumed_state())?;
        let (settings, local) = (sacctmgr.settings, sup_engine::local_accounts()?);
        let Self {
            desired,
            state,
            claims,
            ..
        } = self;
        claims.catch_up(desired, state);
        claims.settle(desired, state);
        if claims.are_outdated(state) {
            let former = former_accounts(settings, live);
            let was_filled = |it: &Label| desired.fills(it) || former.contains(it);
            claims.doubt(was_filled, desired, state, &local);
        }
        let adopted = claims.resolve_doubts(settings, state);
        if !settings.adopt.is_empty() {
            claims.adopt(settings, desired, state, &local);
        }
        self.accept_new_uids(sacctmgr);
        self.desired.outsiders =
            outsiders::find(&self.desired, &self.state, &self.claims, &local, live)?;
        self.claims.settle(&self.desired, &self.state);
        self.narrow_deferrals(live);
        self.read_details(sacctmgr)?;
        self.check_renames(sacctmgr)?;
        let refusals = self.refusals.as_ref();
        compare::book_losses(&mut self.claims, &self.desired, &self.state, refusals);
        skipped::find(&mut self.desired, &self.state, &self.claims, sacctmgr, live)?;
        self.obstacles = Obstacles::find(&self.desired, &self.state, sacctmgr)?;
        Ok(adopted)
    }

    /// A dry run saves nothing.
    pub fn save(&self, sacctmgr: &Sacctmgr<'_>, live: Live<'_>) -> Result<(), SlurmError> {
        let save = |writer| self.claims.save(live.store, writer, &sacctmgr.cluster);
        Ok(live.writer().map_or(Ok(()), save)?)
    }

    pub fn obstacle_to(&self, step: &Step) -> Option<&str> {
        self.obstacles.to(step, &self.desired, &self.state)
    }

    pub fn read_again(&mut self, sacctmgr: &Sacctmgr<'_>) -> Result<(), SlurmError> {
        self.state = sacctmgr.read()?;
        self.claims.settle(&self.desired, &self.state);
        self.read_details(sacctmgr)
    }

    fn read_details(&mut self, sacctmgr: &Sacctmgr<'_>) -> Result<(), SlurmError> {
        let watched = self.watched();
        if !watched.is_empty() {
            let names = Vec::from_iter(watched.iter().map(String::as_str));
            sacctmgr.read_details(&names, &mut self.state)?;
            self.claims.settle(&self.desired, &self.state);
        }
        Ok(())
    }

    /// Those for whom other clusters or a coordinator's rights can matter.
    fn watched(&self) -> BTreeSet<String> {
        let (comparison, mut watched) = (self.compare(), BTreeSet::new());
        for (name, claim) in &self.claims.users {
            if comparison.holder(name).is_none()
                || !claim.suspension.is_empty()
                || comparison.is_under_lock(name, claim)
            {
                watched.insert(name.clone());
            }
            watched.extend(comparison.bystanders(name).map(|it| it.0.clone()));
        }
        watched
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
                && claim.suspension.is_empty()
                && claim.lock.is_empty()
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
            let removed = ever
                .lines()
                .filter(|it| !self.state.users.contains_key(*it));
            let removed = HashSet::<_>::from_iter(removed.map(skeleton));
            new_names.retain(|name| removed.contains(&skeleton(name)));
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
            .filter(|_| !self.desired.people.contains_key(user))
            .filter(|it| !self.desired.is_locked(user, it.uid))?;
        self.compare().deferral(user, claim)
    }

    /// Forgets the locks that are over and undone. Gives those of their people who stay barred, as
    /// they were when SUP first saw them locked.
    pub fn forget_locks(&mut self) -> Vec<String> {
        let (desired, users) = (&self.desired, &self.claims.users);
        let pending = users.values().filter(|it| !it.lock.is_empty());
        let pending = HashSet::<_>::from_iter(pending.filter_map(|it| it.uid));
        let mut over = HashSet::new();
        self.claims.holds.retain(|uid, holds| {
            let stays =
                desired.locks.contains_key(uid) || pending.contains(uid) || !holds.jobs.is_empty();
            over.extend((!stays).then_some(*uid));
            stays
        });
        let is_frozen = |user: &User| user.associations().any(|it| user.is_frozen(&it.0));
        let names = over.iter().filter_map(|uid| desired.names_by_uid.get(uid));
        let names = names.filter(|it| self.state.users.get(*it).is_some_and(is_frozen));
        BTreeSet::from_iter(names.cloned()).into_iter().collect()
    }

    /// What no step can mend.
    pub fn warnings(&self) -> Vec<String> {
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
        let people = desired
            .people
            .iter()
            .filter(|it| !desired.locks.contains_key(&it.1.uid));
        let people = people.map(|it| it.0.as_str());
        warn(
            people
                .filter(|name| self.compare().holder(name).is_none())
                .collect(),
            "in Slurm the name still has an earlier uid. They are added once its jobs have ended, and you have removed its associations that were made by hand",
        );
        let is_stuck = |(name, claim): &(&String, &Claim)| {
            claim.accounts.values().any(Option::is_some) && self.compare().endangers_another(name)
        };
        warn(
            self.claims
                .users
                .iter()
                .filter(is_stuck)
                .map(|it| it.0.as_str())
                .collect(),
            "their association stays, barred, since sacctmgr would cut the name short and delete the user who is called so. Give that user an association, or remove them",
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
}

/// For where Slurm has no `Receipt`, as release 0.1.0 left none.
fn has_lost_record(live: Live<'_>) -> bool {
    let has_worked = || {
        let record = live.store.record().ok().flatten();
        record.is_some_and(|it| it.targets.get(NAME).is_some_and(Option::is_none))
    };
    live.follows_lost_state || !live.store.has(Key::Slurm) && has_worked()
}

/// The accounts of the groups that the ledger knows, some of which may be gone by now.
fn former_accounts(settings: &Settings, live: Live<'_>) -> BTreeSet<Label> {
    let ledger = Ledger::open(live.store).ok();
    let groups = ledger.iter().flat_map(|it| it.book.groups.iter());
    let ruled = groups.filter(|it| settings.rule_for(&it.name).is_some());
    ruled.filter_map(|it| Label::account(&it.name)).collect()
}
