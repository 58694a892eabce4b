//! What slurmdbd has for one cluster.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::limits::{BARS, UNSET};
use super::names::Label;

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

/// As sacctmgr takes them.
pub fn bar_arguments(bars: &Bars) -> impl Iterator<Item = String> {
    let values = bars.iter().map(|it| if it.is_empty() { UNSET } else { it });
    BARS.iter()
        .zip(values)
        .map(|(key, value)| format!("{key}={value}"))
}
