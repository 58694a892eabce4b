//! The steps that can be taken now. A pure function of `Desired`, `State` and `Claims`.
//!
//! A step is given only once the state shows that those it depends on have worked: an association
//! is removed only after it is seen to be barred, and to be nobody's default.

use std::collections::BTreeSet;

use sup_policy::refusals::{Deferral, Refusals};

use super::claims::{Claim, Claims};
use super::desired::{Desired, Outsider, Person};
use super::limits;
use super::names::{Label, is_passable, stump};
use super::settings::Shape;
use super::state::{Account, Level, State, User, is_barred};
use super::step::{Action, Step};
use super::suspension;

pub struct Comparison<'a> {
    pub desired: &'a Desired,
    pub state: &'a State,
    pub claims: &'a Claims,
    /// `None` without the source. Nothing is removed then, since a refusal cannot be ruled out.
    pub refusals: Option<&'a Refusals<'a>>,
}

impl Comparison<'_> {
    pub fn steps(&self) -> BTreeSet<Step> {
        let mut steps = BTreeSet::new();
        for (name, shape) in &self.desired.accounts {
            self.account(name, shape, &mut steps);
        }
        // Those who get nothing until a rename is made or a lock is undone.
        let mut waiting = BTreeSet::new();
        for (name, claim) in &self.claims.users {
            let Some(user) = self.state.users.get(name) else {
                continue;
            };
            let new_name = self.new_name(name, claim);
            let rename = new_name.filter(|it| it.1.skip_reason.is_none());
            steps.extend(rename.map(|it| Action::Rename(it.0.into()).on(name)));
            if self.is_under_lock(name, claim) {
                let new = claim.uid.and_then(|it| self.desired.names_by_uid.get(&it));
                waiting.extend(new.into_iter().chain([name]).map(String::as_str));
                match self.desired.is_locked(name, claim.uid) {
                    true => steps.extend(suspension::lock(user).map(|it| it.on(name))),
                    false => steps.extend(claim.lock.undoing().map(|it| it.on(name))),
                }
                continue;
            }
            match new_name {
                Some((new, person)) => {
                    waiting.insert(new);
                    // Their level, and what they lose, do not wait for it.
                    steps.extend(
                        (person.level > user.level)
                            .then(|| Action::SetLevel(person.level).on(name)),
                    );
                    self.take_back(name, claim, user, Some(person), &mut steps);
                }
                None => {
                    // slurmctld confuses two users with one uid, so the old name must be gone first.
                    let new = claim
                        .uid
                        .and_then(|uid| self.desired.names_by_uid.get(&uid));
                    waiting.extend(
                        new.filter(|new| *new != name && !claim.accounts.is_empty())
                            .map(String::as_str),
                    );
                    self.take_back(name, claim, user, self.holder(name), &mut steps);
                    self.suspend(name, claim, user, &mut steps);
                }
            }
        }
        for name in self
            .desired
            .people
            .keys()
            .filter(|name| !waiting.contains(name.as_str()))
        {
            if let Some(person) = self.holder(name).filter(|it| it.skip_reason.is_none())
                && !self.desired.locks.contains_key(&person.uid)
            {
                self.give(name, person, &mut steps);
            }
        }
        steps
    }

    /// Whether they are locked, or have yet to get back what a lock has set aside. Nothing else
    /// changes for them meanwhile, but their name.
    pub fn is_under_lock(&self, name: &str, claim: &Claim) -> bool {
        self.desired.is_locked(name, claim.uid) || !claim.lock.is_empty()
    }

    /// What those whose lock is over have lost meanwhile, and would get back only to lose it again.
    fn losses_under_lock(&self) -> BTreeSet<Step> {
        let mut losses = BTreeSet::new();
        for (name, claim) in self.claims.users.iter().filter(|it| !it.1.lock.is_empty()) {
            if let Some(user) = self.state.users.get(name)
                && !self.desired.is_locked(name, claim.uid)
            {
                let (user, mut steps) = (claim.lock.beneath(user), BTreeSet::new());
                let renamed = self.new_name(name, claim).map(|it| it.1);
                self.take_back(
                    name,
                    claim,
                    &user,
                    renamed.or(self.holder(name)),
                    &mut steps,
                );
                self.suspend(name, claim, &user, &mut steps);
                losses.extend(steps.into_iter().filter(|it| claim.lock.covers(&it.action)));
            }
        }
        losses
    }

    /// The directory's user of that name, unless in Slurm it is still somebody else's. slurmctld
    /// learns a new uid only when the user is removed and added again.
    pub fn holder(&self, name: &str) -> Option<&Person> {
        let claimed = self.claims.users.get(name).and_then(|claim| claim.uid);
        (self.desired.people.get(name)).filter(|person| claimed.is_none_or(|uid| uid == person.uid))
    }

    /// Where the new name is taken, they leave under the old one and join under the new.
    fn new_name(&self, name: &str, claim: &Claim) -> Option<(&str, &Person)> {
        let new = self.desired.names_by_uid.get(&claim.uid?)?;
        let is_free = new != name
            && !self.state.users.contains_key(new)
            && !self.desired.spent_names.contains(new);
        Some((
            new.as_str(),
            self.desired.people.get(new).filter(|_| is_free)?,
        ))
    }

    pub fn will_be_renamed(&self, name: &str) -> bool {
        (self.claims.users.get(name)).is_some_and(|claim| self.new_name(name, claim).is_some())
    }

    pub fn deferral(&self, name: &str, claim: &Claim) -> Option<Deferral> {
        if let Some(group) = self.desired.narrowed.get(name) {
            return group.clone().map(Deferral::Group);
        }
        // No user of the directory has uid 0, so one who was adopted is judged by name.
        self.refusals?
            .deferral(claim.uid.unwrap_or(0), name, &claim.lost_groups)
    }

    pub fn is_refused(&self, account: &Label) -> bool {
        (self.refusals).is_some_and(|it| it.has_group(account.as_str()))
    }

    /// One who has no login, for another reason than that their record is refused.
    pub fn outsider(&self, name: &str, claim: &Claim) -> Option<&Outsider> {
        let outsider = self.desired.outsiders.get(name)?;
        let is_refused = self.deferral(name, claim) == Some(Deferral::OwnRecord);
        (claim.uid == Some(outsider.uid) && !is_refused).then_some(outsider)
    }

    /// The users without an association here that sacctmgr could take this one for.
    pub fn bystanders(&self, name: &str) -> impl Iterator<Item = (&String, &User)> {
        let stump = stump(name).filter(|it| !it.is_empty());
        let spellings = stump.map(|it| [it.into(), it.to_ascii_lowercase()]);
        let users =
            (spellings.into_iter().flatten()).filter_map(|it| self.state.users.get_key_value(&it));
        users.filter(|it| it.1.has_no_association())
    }

    /// Whether removing an association of this user would delete another user.
    pub fn endangers_another(&self, name: &str) -> bool {
        self.bystanders(name).any(|it| !it.1.is_elsewhere)
    }

    fn suspend(&self, name: &str, claim: &Claim, user: &User, steps: &mut BTreeSet<Step>) {
        let Some(outsider) = self
            .outsider(name, claim)
            .filter(|_| self.desired.bars_hand_made)
        else {
            return;
        };
        let bars = (claim.hand_made(user)).filter_map(|(it, bars)| suspension::bar(it, bars));
        let powers = suspension::strip_powers(user, claim.raised.is_some());
        let powers = powers.filter(|_| !outsider.needs_powers_elsewhere(user));
        steps.extend(bars.chain(powers).map(|action| action.on(name)));
    }

    fn account(&self, name: &Label, shape: &Shape, steps: &mut BTreeSet<Step>) {
        let accounts = &self.state.accounts;
        let parent = shape.parent.clone().unwrap_or_else(Label::root);
        let has_parent = accounts.contains_key(&parent);
        let Some(account) = accounts.get(name) else {
            let values = shape.values.clone().into_iter().collect();
            return steps.extend(has_parent.then(|| Action::AddAccount(parent, values).on(name)));
        };
        if !self.desired.knows_groups || !self.claims.accounts.contains_key(name) {
            return;
        }
        // Apart, since a parent that is no change voids the whole call.
        if shape.parent.is_some() && has_parent && account.parent != parent {
            steps.insert(Action::MoveAccount(parent).on(name));
        }
        let values = Vec::from_iter(
            limits::columns()
                .filter_map(|key| Some((key, self.setting(name, key, shape, account)?))),
        );
        steps.extend((!values.is_empty()).then(|| Action::SetAccount(values).on(name)));
    }

    fn setting(&self, name: &Label, key: &str, shape: &Shape, account: &Account) -> Option<String> {
        let given = self.claims.accounts.get(name)?.get(key);
        let is_as_left = given.is_some_and(|it| it.shown.as_deref() == Some(account.value(key)));
        let (old, new) = (
            given.map(|it| it.value.as_str()),
            shape.values.get(key).map(String::as_str),
        );
        // One that is no longer configured is cleared, unless it has been changed by hand since.
        let is_due = if new.is_some() {
            old != new || !is_as_left
        } else {
            is_as_left
        };
        is_due.then(|| limits::transition(key, old, new))
    }

    fn give(&self, name: &str, person: &Person, steps: &mut BTreeSet<Step>) {
        let user = self.state.users.get(name);
        // Slurm makes a user's first account their default.
        let may_join_further = user.is_some_and(|it| !it.has_no_association())
            || !person.accounts.contains(&self.desired.default_account);
        for account in &person.accounts {
            let is_further = *account != self.desired.default_account;
            if user.is_none_or(|user| !user.accounts.contains_key(account))
                && self.will_exist(account)
                && (may_join_further || !is_further)
            {
                let account = account.clone();
                steps.insert(
                    Action::Join {
                        is_further,
                        account,
                    }
                    .on(name),
                );
            }
        }
        let Some(user) = user else {
            return;
        };
        let claim = self.claims.users.get(name);
        let undoing = claim.into_iter().flat_map(|it| it.suspension.undoing());
        steps.extend(undoing.map(|action| action.on(name)));
        // Their own level comes back first, so that it is the one to fall back to.
        if person.level > user.level && claim.is_none_or(|it| it.suspension.level.is_none()) {
            steps.insert(Action::SetLevel(person.level).on(name));
        }
        let claimed = claim.into_iter().flat_map(|it| &it.accounts);
        for (account, before) in claimed.filter(|(account, _)| person.accounts.contains(account)) {
            steps.extend(
                before
                    .clone()
                    .map(|bars| Action::Unbar(account.clone(), bars).on(name)),
            );
        }
    }

    /// It does, or this round makes it.
    fn will_exist(&self, account: &Label) -> bool {
        let parent = self
            .desired
            .accounts
            .get(account)
            .and_then(|it| it.parent.as_ref());
        let exists = |account| self.state.accounts.contains_key(account);
        exists(account) || parent.is_none_or(exists)
    }

    /// One whose record is refused loses only what their groups no longer give, and nothing for good.
    fn restrict_refused(&self, name: &str, claim: &Claim, user: &User, steps: &mut BTreeSet<Step>) {
        let Some(person) = self.desired.refused_people.get(name) else {
            return;
        };
        let level = claim.raised.map(|it| it.from.max(person.level));
        let lower = level.filter(|it| *it < user.level).map(Action::SetLevel);
        let lost = claim.accounts.keys().filter(|it| {
            !person.accounts.contains(it)
                && !self.is_refused(it)
                && !user.accounts.get(it).is_some_and(is_barred)
        });
        let bars = lost.cloned().map(Action::Bar);
        steps.extend(bars.chain(lower).map(|action| action.on(name)));
    }

    fn take_back(
        &self,
        name: &str,
        claim: &Claim,
        user: &User,
        person: Option<&Person>,
        steps: &mut BTreeSet<Step>,
    ) {
        let deferral = self.deferral(name, claim);
        if deferral == Some(Deferral::OwnRecord) {
            return self.restrict_refused(name, claim, user, steps);
        }
        // One who has no login and may not have left is only barred, which can be undone.
        let may_remove = self.refusals.is_some() && deferral.is_none();
        let is_unknown = person.is_some() && !self.desired.knows_groups;
        if let Some(raised) = claim.raised {
            let level = raised
                .from
                .max(person.map(|it| it.level).unwrap_or_default());
            let may_be_operator = is_unknown && user.level == Level::Operator;
            steps.extend(
                (user.level > level && !may_be_operator).then(|| Action::SetLevel(level).on(name)),
            );
        }
        let is_unwanted = |account: &&Label| {
            let is_refused = self.is_refused(account);
            let is_wanted = person.is_some_and(|it| is_refused || it.accounts.contains(account));
            !is_wanted && !is_unknown && (person.is_none() || deferral.is_none())
        };
        let unwanted = BTreeSet::from_iter(claim.accounts.keys().filter(is_unwanted));

        let default = user.default_account.as_ref();
        let wanted = &self.desired.default_account;
        let is_former = |it: &Label| {
            Some(it) == self.claims.default_account.as_ref()
                && it != wanted
                && claim.accounts.contains_key(it)
        };
        let must_move = default.map_or(!claim.accounts.is_empty(), |it| {
            unwanted.contains(it) || person.is_some() && is_former(it)
        });
        // One who has login waits until they have joined it, or their jobs would go to a project.
        let must_wait = person.is_some_and(|it| it.accounts.contains(wanted));
        let staying = user.all_accounts().filter(|it| {
            !unwanted.contains(it) && is_passable(it.as_str()) && (*it == wanted || !must_wait)
        });
        let successor = staying.min_by_key(|it| *it != wanted).filter(|_| must_move);
        steps.extend(successor.map(|account| Action::SetDefault(account.clone()).on(name)));

        // sacctmgr deletes a user with their last association, but not one whose name it cuts.
        let goes_whole = stump(name).is_some()
            && person.is_none()
            && !user.is_elsewhere
            && user.all_accounts().count() == unwanted.len();
        if goes_whole && may_remove && user.accounts.values().all(is_barred) {
            steps.insert(Action::RemoveUser.on(name));
        }
        let may_remove = may_remove && !goes_whole && !self.endangers_another(name);
        for account in unwanted.iter().copied() {
            let is_default = default == Some(account);
            // Slurm lets the default go only as their last association.
            let is_needed = is_default && (user.all_accounts().count() > 1 || person.is_some());
            if !user.accounts.get(account).is_some_and(is_barred) {
                steps.insert(Action::Bar(account.clone()).on(name));
            } else if may_remove && !is_needed {
                let account = account.clone();
                steps.insert(
                    Action::Remove {
                        is_default,
                        account,
                    }
                    .on(name),
                );
            }
        }
    }
}

/// Books `losses_under_lock` as if they had been taken, which in Slurm they are.
pub fn book_losses(
    claims: &mut Claims,
    desired: &Desired,
    state: &State,
    refusals: Option<&Refusals<'_>>,
) {
    loop {
        let comparison = Comparison {
            desired,
            state,
            claims,
            refusals,
        };
        let losses = comparison.losses_under_lock();
        if losses.is_empty() {
            return;
        }
        for step in &losses {
            claims.announce(step, desired, state);
            (claims.users.entry(step.name.clone())).and_modify(|it| it.lock.forgo(&step.action));
        }
        claims.settle(desired, state);
    }
}

#[cfg(test)]
mod model;
#[cfg(test)]
mod tests;
