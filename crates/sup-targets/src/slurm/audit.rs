//! Who still has what they have lost, once a run has done what it could.

use std::collections::{BTreeMap, BTreeSet};

use sup_io::text::Printable;
use sup_policy::refusals::Deferral;

use super::claims::Claim;
use super::desired::Person;
use super::enforcement;
use super::error::SlurmError;
use super::names::Label;
use super::observed::Observed;
use super::sacctmgr::Sacctmgr;
use super::state::{Association, Level, User, is_barred};
use super::step::{Action, Step};
use super::suspension;
use crate::leftovers::Leftovers;

/// Why it is still there, and the remedy.
const NOT_TAKEN: &str =
    "since Slurm has not taken the change. Mend that, and run `sup-builder sync`";
const DOUBTED: &str =
    "since SUP has lost its record of that. Restore it, or set [target.slurm] adopt";
const REFUSED: &str = "since a refused group may still give it to them. Mend that group";
const UNNAMEABLE: &str = "since sacctmgr would misread that name. Remove the association by hand";
const ELSEWHERE: &str = "since this host keeps only its own cluster. Lock them on that cluster's \
    controller too, or set their MaxSubmitJobs there to 0 with sacctmgr";

pub struct Audit<'a> {
    observed: &'a Observed<'a>,
    pub found: Leftovers,
}

fn in_account(association: &Association) -> String {
    format!("can still submit to {association}")
}

fn with_level(user: &User) -> String {
    format!("still has AdminLevel {:?}", user.level)
}

impl<'a> Audit<'a> {
    pub fn new(observed: &'a Observed<'a>) -> Self {
        let (users, found) = (&observed.state.users, Leftovers::default());
        let mut audit = Self { observed, found };
        for step in observed.compare().steps() {
            if let Some(what) = users.get(&step.name).and_then(|it| kept_until(&step, it)) {
                audit.found.note(&step.name, what, NOT_TAKEN);
            }
        }
        for (name, claim) in &observed.claims.users {
            if let Some(user) = users.get(name)
                && !observed.desired.is_locked(name, claim.uid)
            {
                audit.note_held_back(name, claim, user);
                audit.note_hand_made(name, claim, user);
            }
        }
        audit
    }

    /// What the directory has plainly taken away, but a doubt or a refusal leaves in place.
    fn note_held_back(&mut self, name: &str, claim: &Claim, user: &User) {
        let observed = self.observed;
        let (desired, comparison) = (&observed.desired, observed.compare());
        let deferral = comparison.deferral(name, claim);
        if deferral.is_none() && !claim.is_doubted() {
            return;
        }
        let is_refused = deferral == Some(Deferral::OwnRecord);
        let active = claim.uid.and_then(|uid| desired.names_by_uid.get(&uid));
        let person = match is_refused {
            true => desired.refused_people.get(name),
            false => active.and_then(|it| desired.people.get(it)),
        };
        let is_known = match person {
            Some(_) => desired.knows_groups,
            None => !is_refused && claim.uid.is_some(),
        };
        let is_lost = |account: &Label| {
            let is_due =
                |it: &Person| it.accounts.contains(account) || comparison.is_refused(account);
            is_known && !person.is_some_and(is_due)
        };
        let is_sheltered = deferral.is_some() && !is_refused && person.is_some();
        let open = user.accounts.iter().filter(|(_, bars)| !is_barred(bars));
        for (account, _) in open.clone().filter(|it| is_lost(it.0)) {
            let what = in_account(&Association::of(account));
            if claim.doubted_accounts.contains(account) {
                self.found.note(name, what, DOUBTED);
            } else if is_sheltered && claim.accounts.contains_key(account) {
                self.found.note(name, what, REFUSED);
            }
        }
        let is_too_high = user.level > person.map_or(Level::None, |it| it.level);
        if is_known && is_too_high && claim.is_level_doubted {
            self.found.note(name, with_level(user), DOUBTED);
        }
        if is_refused && (open.count() > 0 || user.level > Level::None) {
            self.found.caution(
                name,
                "their record is refused, so they keep in Slurm what their groups still give them. Mend the record",
            );
        }
    }

    fn note_hand_made(&mut self, name: &str, claim: &Claim, user: &User) {
        let observed = self.observed;
        let comparison = observed.compare();
        let Some(outsider) = comparison.outsider(name, claim) else {
            return;
        };
        let is_barring = observed.desired.bars_hand_made;
        let open = claim.hand_made(user).filter(|(it, bars)| {
            let is_doubted = it.partition.is_none() && claim.doubted_accounts.contains(&it.account);
            !is_barred(bars) && !is_doubted
        });
        for (association, bars) in open {
            if !is_barring {
                self.found.caution(
                    name,
                    "they lost login, but keep associations that SUP did not make, and can still \
                     submit. Remove those, or set [target.slurm] bar_hand_made = true",
                );
            } else if suspension::bar(association.clone(), bars).is_none() {
                self.found.note(name, in_account(&association), UNNAMEABLE);
            }
        }
        let has_level =
            user.level > Level::None && claim.raised.is_none() && !claim.is_level_doubted;
        if !has_level && user.coordinates.is_empty() {
            return;
        }
        if outsider.needs_powers_elsewhere(user) {
            if !user.has_no_association() {
                self.found.caution(
                    name,
                    "they have no login here, but stay administrators, operators or coordinators, \
                     since they also use another cluster of this slurmdbd. Take that away by hand if \
                     they do not need it there",
                );
            }
        } else if !is_barring {
            self.found.caution(
                name,
                "they lost login, but are still administrators, operators or coordinators in Slurm, \
                 which SUP did not make them. Take that away, or set [target.slurm] bar_hand_made = true",
            );
        }
    }

    /// A bar is no revocation where Slurm ignores it.
    pub fn note_weak_bars(&mut self, sacctmgr: &Sacctmgr<'_>) -> Result<(), SlurmError> {
        let observed = self.observed;
        let locked = self.locked();
        let mut barred = BTreeSet::new();
        for (name, claim) in &observed.claims.users {
            let own = claim.accounts.iter().filter(|it| it.1.is_some());
            let by_hand = claim.suspension.associations.iter().map(|it| it.0.clone());
            let all = locked
                .get(&**name)
                .into_iter()
                .flat_map(|it| it.associations());
            let associations = own.map(|it| Association::of(it.0)).chain(by_hand);
            barred.extend(
                associations
                    .chain(all.map(|it| it.0))
                    .map(|it| (name.as_str(), it)),
            );
        }
        if barred.is_empty() && observed.desired.locks.is_empty() {
            return Ok(());
        }
        if let Some(gap) = enforcement::gap(sacctmgr, observed.state.has_controller) {
            let why = format!("since {gap}. {}", enforcement::REMEDY);
            for (name, association) in &barred {
                self.found.note(name, in_account(association), &why);
            }
            for lock in observed
                .desired
                .locks
                .values()
                .filter(|_| gap.admits_anybody)
            {
                self.found
                    .note(&lock.name, "can still submit jobs".into(), &why);
            }
            return Ok(());
        }
        let users = Vec::from_iter(BTreeSet::from_iter(barred.iter().map(|it| it.0)));
        let locked = BTreeSet::from_iter(locked.into_keys());
        let overriding = enforcement::overriding_qos(sacctmgr, &users, &locked)?;
        for (name, association) in barred {
            let Some(overriding) = overriding.get(&(name.into(), association.clone())) else {
                continue;
            };
            let is_locked = locked.contains(name);
            let (what, qos) = match (&overriding.submitting, &overriding.starting) {
                (Some(qos), _) => (in_account(&association), qos),
                (None, Some(qos)) if is_locked => (
                    format!("can still requeue and start a job in {association}"),
                    qos,
                ),
                _ => continue,
            };
            let remedy = match is_locked {
                true => "clear its GrpSubmitJobs and GrpJobs",
                false => "cancel their jobs so that the association can go",
            };
            let why = format!(
                "since the QOS {} overrides the bar. Take that QOS from them, or {remedy}",
                Printable(qos)
            );
            self.found.note(name, what, &why);
        }
        Ok(())
    }

    /// SUP changes no other cluster's associations, but a lock is to hold on those too.
    pub fn note_other_clusters(&mut self, sacctmgr: &Sacctmgr<'_>) -> Result<(), SlurmError> {
        let elsewhere = self.locked().into_iter().filter(|it| it.1.is_elsewhere);
        let users = Vec::from_iter(elsewhere.map(|it| it.0));
        let format = "format=user,cluster,maxsubmitjobs,grpsubmitjobs";
        let listed = sacctmgr.list_of_users(&["association", "woplimits", format], &users)?;
        for line in listed.lines() {
            let [name, cluster, own, group] = Vec::from_iter(line.split('|'))[..] else {
                return Err(SlurmError::BadLine(line.into()));
            };
            if users.contains(&name)
                && cluster != sacctmgr.cluster.as_str()
                && own != "0"
                && group != "0"
            {
                let what = format!("can still submit on cluster {}", Printable(cluster));
                self.found.note(name, what, ELSEWHERE);
            }
        }
        Ok(())
    }

    /// Slurm's users who are.
    fn locked(&self) -> BTreeMap<&'a str, &'a User> {
        let Observed {
            desired,
            state,
            claims,
            ..
        } = self.observed;
        let locked = (claims.users.iter()).filter(|(name, it)| desired.is_locked(name, it.uid));
        (locked.filter_map(|(name, _)| Some((name.as_str(), state.users.get(name)?)))).collect()
    }
}

/// What the user has for as long as the step is not taken, if it takes anything away.
fn kept_until(Step { action, .. }: &Step, user: &User) -> Option<String> {
    match action {
        Action::Bar(account) => Some(in_account(&Association::of(account))),
        Action::Suspend(association) => Some(in_account(association)),
        Action::Freeze => Some("can still submit or start jobs".into()),
        Action::SetLevel(level) if *level < user.level => Some(with_level(user)),
        Action::SuspendLevel => Some(with_level(user)),
        Action::SuspendCoordinator(_) => Some("is still a coordinator".into()),
        // With associations, it may only be waiting for their jobs.
        Action::RemoveUser if user.has_no_association() => Some("is still a Slurm user".into()),
        _ => None,
    }
}
