//! What is set aside until somebody returns: under `bar_hand_made` what they were given by hand,
//! and under a lock all that they have.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::names::{Label, is_one_word};
use super::state::{Association, Bars, Level, State, User, is_barred};
use super::step::Action;

/// What they get back.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Suspension {
    pub associations: Vec<(Association, Bars)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub starts: Vec<(Association, Bars)>,
    pub level: Option<Level>,
    pub coordinates: BTreeSet<Label>,
}

/// Bars an association, unless it is barred or sacctmgr could not be told which is meant.
pub fn bar(association: Association, bars: &Bars) -> Option<Action> {
    (association.can_be_named() && !is_barred(bars)).then_some(Action::Suspend(association))
}

/// All that a lock has yet to set aside.
pub fn lock(user: &User) -> impl Iterator<Item = Action> {
    let is_open = user.associations().any(|it| !user.is_frozen(&it.0));
    strip_powers(user, false).chain(is_open.then_some(Action::Freeze))
}

/// With either of these, they could lift their own bars.
pub fn strip_powers(user: &User, is_level_sups: bool) -> impl Iterator<Item = Action> {
    let level = (user.level > Level::None && !is_level_sups).then_some(Action::SuspendLevel);
    let accounts = (user.coordinates.iter()).filter(|it| is_one_word(it.as_str()));
    let accounts = Some(Vec::from_iter(accounts.cloned())).filter(|it| !it.is_empty());
    level
        .into_iter()
        .chain(accounts.map(Action::SuspendCoordinator))
}

impl Suspension {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has(&self, association: &Association) -> bool {
        self.associations.iter().any(|it| it.0 == *association)
    }

    /// Gives the limits from before.
    pub fn release(&mut self, association: &Association) -> Option<Bars> {
        let at = self
            .associations
            .iter()
            .position(|it| it.0 == *association)?;
        Some(self.associations.remove(at).1)
    }

    /// Before the step is taken.
    pub fn announce(&mut self, action: &Action, user: &User, state: &State) {
        match action {
            Action::Suspend(association) if !self.has(association) => {
                let before = user.bars(association).cloned().unwrap_or_default();
                self.associations.push((association.clone(), before));
            }
            Action::Freeze => {
                for (association, bars) in user.associations() {
                    let starts = user.starts_of(&association);
                    for (kept, now) in [(&mut self.associations, bars), (&mut self.starts, &starts)]
                    {
                        if !is_barred(now) && kept.iter().all(|it| it.0 != association) {
                            kept.push((association.clone(), now.clone()));
                        }
                    }
                }
            }
            Action::SuspendLevel => self.level = Some(user.level),
            // Slurm also lists the accounts below one that they coordinate.
            Action::SuspendCoordinator(accounts) => {
                let is_topmost = |name: &&Label| {
                    (state.accounts.get(*name)).is_some_and(|it| !accounts.contains(&it.parent))
                };
                (self.coordinates).extend(accounts.iter().filter(is_topmost).cloned());
            }
            _ => {}
        }
    }

    /// Forgets what they have again, and what is gone.
    pub fn settle(&mut self, user: &User, state: &State) {
        (self.associations).retain(|(it, before)| user.bars(it).is_some_and(|now| now != before));
        (self.starts)
            .retain(|(it, before)| user.bars(it).is_some() && user.starts_of(it) != *before);
        self.level.take_if(|_| user.level > Level::None);
        (self.coordinates)
            .retain(|it| state.accounts.contains_key(it) && !user.coordinates.contains(it));
    }

    /// The user as they would be with all given back.
    pub fn beneath<'a>(&self, user: &'a User) -> Cow<'a, User> {
        let mut user = Cow::Borrowed(user);
        self.undoing().for_each(|it| user.to_mut().pretend(&it));
        user
    }

    /// Whether the action would take away something that is set aside here.
    pub fn covers(&self, action: &Action) -> bool {
        match action {
            Action::Bar(account) => self.has(&Association::of(account)),
            Action::Suspend(association) => self.has(association),
            Action::SetLevel(level) => self.level > Some(*level),
            Action::SuspendLevel => self.level.is_some(),
            Action::SuspendCoordinator(_) => !self.coordinates.is_empty(),
            _ => false,
        }
    }

    /// Never gives back what the action would take away.
    pub fn forgo(&mut self, action: &Action) {
        match action {
            Action::Bar(account) => _ = self.release(&Association::of(account)),
            Action::Suspend(association) => _ = self.release(association),
            Action::SetLevel(level) => self.level = Some(*level).filter(|it| *it > Level::None),
            Action::SuspendLevel => self.level = None,
            Action::SuspendCoordinator(_) => self.coordinates.clear(),
            _ => {}
        }
    }

    pub fn undoing(&self) -> impl Iterator<Item = Action> {
        let associations = self.associations.iter().cloned();
        (associations.map(|(it, bars)| Action::Resume(it, bars)))
            .chain(
                (self.starts.iter().cloned()).map(|(it, starts)| Action::ResumeStarts(it, starts)),
            )
            .chain(self.level.map(Action::ResumeLevel))
            .chain(
                self.coordinates
                    .iter()
                    .cloned()
                    .map(Action::ResumeCoordinator),
            )
    }
}
