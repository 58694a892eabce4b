//! `bar_hand_made`: what somebody without login was given by hand is set aside until they return.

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
    pub level: Option<Level>,
    pub coordinates: BTreeSet<Label>,
}

/// Bars an association, unless it is barred or sacctmgr could not be told which is meant.
pub fn bar(association: Association, bars: &Bars) -> Option<Action> {
    let labels = [&association.account]
        .into_iter()
        .chain(&association.partition);
    let can_be_named = labels.map(Label::as_str).all(is_one_word);
    (can_be_named && !is_barred(bars)).then_some(Action::Suspend(association))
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
        self.level.take_if(|_| user.level > Level::None);
        (self.coordinates)
            .retain(|it| state.accounts.contains_key(it) && !user.coordinates.contains(it));
    }

    pub fn undoing(&self) -> impl Iterator<Item = Action> {
        let associations = self.associations.iter().cloned();
        (associations.map(|(it, bars)| Action::Resume(it, bars)))
            .chain(self.level.map(Action::ResumeLevel))
            .chain(
                self.coordinates
                    .iter()
                    .cloned()
                    .map(Action::ResumeCoordinator),
            )
    }
}
