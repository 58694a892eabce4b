//! What slurmdbd has for one cluster.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::limits::{BARS, UNSET};
use super::names::Label;
use super::step::{Action, Step};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Level {
    #[default]
    None,
    Operator,
    Administrator,
}

/// An association's own values of `limits::BARS`. Empty is unset.
pub type Bars = [String; 2];

#[derive(Clone, Default)]
pub struct State {
    pub accounts: BTreeMap<Label, Account>,
    /// Those of other clusters too, since a user and their level belong to all.
    pub users: BTreeMap<String, User>,
    pub has_controller: bool,
}

#[derive(Clone)]
pub struct Account {
    pub parent: Label,
    /// Its own settings, not those that it inherits.
    pub values: BTreeMap<&'static str, String>,
}

#[derive(Clone, Default)]
pub struct User {
    pub level: Level,
    pub default_account: Option<Label>,
    /// The associations that are for no one partition. SUP makes only such.
    pub accounts: BTreeMap<Label, Bars>,
    pub partition_accounts: BTreeSet<Label>,
}

pub fn is_barred(bars: &Bars) -> bool {
    bars.iter().all(|limit| limit == "0")
}

impl Account {
    pub fn value(&self, key: &str) -> &str {
        self.values.get(key).map_or("", String::as_str)
    }
}

impl User {
    pub fn all_accounts(&self) -> impl Iterator<Item = &Label> {
        self.accounts.keys().chain(&self.partition_accounts)
    }
}

impl State {
    /// What a step would make of it, for a dry run.
    pub fn pretend(&mut self, Step { action, name }: &Step) {
        match action {
            Action::Rename(to) => {
                let user = self.users.remove(name).unwrap_or_default();
                self.users.insert(to.clone(), user);
            }
            Action::AddAccount(parent, _) | Action::MoveAccount(parent) => {
                let values = self
                    .accounts
                    .remove(&Label::listed(name))
                    .map(|it| it.values);
                let (parent, values) = (parent.clone(), values.unwrap_or_default());
                self.accounts
                    .insert(Label::listed(name), Account { parent, values });
            }
            Action::SetAccount(_) => {}
            _ => {
                let user = self.users.entry(name.clone()).or_default();
                user.pretend(action);
                if matches!(action, Action::Remove { .. }) && user.all_accounts().next().is_none() {
                    self.users.remove(name);
                }
            }
        }
    }
}

impl User {
    fn pretend(&mut self, action: &Action) {
        match action {
            Action::Join { account, .. } => {
                self.default_account.get_or_insert_with(|| account.clone());
                self.accounts.insert(account.clone(), Bars::default());
            }
            Action::SetLevel(level) => self.level = *level,
            Action::SetDefault(account) => self.default_account = Some(account.clone()),
            Action::Bar(account) => {
                _ = self
                    .accounts
                    .insert(account.clone(), BARS.map(|_| "0".into()))
            }
            Action::Unbar(account, bars) => _ = self.accounts.insert(account.clone(), bars.clone()),
            Action::Remove { account, .. } => _ = self.accounts.remove(account),
            _ => {}
        }
    }
}

/// As sacctmgr takes them.
pub fn bar_arguments(bars: &Bars) -> impl Iterator<Item = String> {
    let values = bars.iter().map(|it| if it.is_empty() { UNSET } else { it });
    BARS.iter()
        .zip(values)
        .map(|(key, value)| format!("{key}={value}"))
}
