//! What slurmdbd has for one cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

use super::limits::{BARS, UNSET};
use super::names::{Label, is_one_word};
use super::receipt::Receipt;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub enum Level {
    #[default]
    None,
    Operator,
    Administrator,
}

/// An association's own values of `limits::BARS`, or of `limits::STARTS`. Empty is unset.
pub type Bars = [String; 2];

#[derive(Clone, Default)]
pub struct State {
    pub accounts: BTreeMap<Label, Account>,
    /// Those of other clusters too, since a user and their level belong to all.
    pub users: BTreeMap<String, User>,
    pub has_controller: bool,
    /// No controller has ever registered, so there are no jobs.
    pub is_unused: bool,
    pub receipt: Option<Receipt>,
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
    pub for_partitions: BTreeMap<Association, Bars>,
    /// `limits::STARTS`, of the associations that set any.
    pub starts: BTreeMap<Association, Bars>,
    /// Whether they have an association on another cluster. Like `coordinates`, it is read only for
    /// those whom `Observed::watched` names.
    pub is_elsewhere: bool,
    /// The accounts of this cluster of which they are a coordinator.
    pub coordinates: BTreeSet<Label>,
}

/// One of a user's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Association {
    pub account: Label,
    pub partition: Option<Label>,
}

impl Association {
    pub fn of(account: &Label) -> Self {
        Self::listed(account.as_str(), "")
    }

    pub fn listed(account: &str, partition: &str) -> Self {
        Self {
            account: Label::listed(account),
            partition: (!partition.is_empty()).then(|| Label::listed(partition)),
        }
    }

    /// Whether sacctmgr can be told which is meant.
    pub fn can_be_named(&self) -> bool {
        let labels = [&self.account].into_iter().chain(&self.partition);
        labels.map(Label::as_str).all(is_one_word)
    }
}

impl fmt::Display for Association {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "account {}", Printable(self.account.as_str()))?;
        (self.partition.iter())
            .try_for_each(|it| write!(f, " in partition {}", Printable(it.as_str())))
    }
}

pub fn barred() -> Bars {
    BARS.map(|_| "0".into())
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
        let for_partitions = self.for_partitions.keys().map(|it| &it.account);
        self.accounts.keys().chain(for_partitions)
    }

    /// On this cluster.
    pub fn has_no_association(&self) -> bool {
        self.all_accounts().next().is_none()
    }

    pub fn bars(&self, association: &Association) -> Option<&Bars> {
        match association.partition {
            None => self.accounts.get(&association.account),
            Some(_) => self.for_partitions.get(association),
        }
    }

    /// On this cluster, each with its bars.
    pub fn associations(&self) -> impl Iterator<Item = (Association, &Bars)> {
        let general = (self.accounts.iter()).map(|(it, bars)| (Association::of(it), bars));
        general.chain((self.for_partitions.iter()).map(|(it, bars)| (it.clone(), bars)))
    }

    pub fn starts_of(&self, association: &Association) -> Bars {
        self.starts.get(association).cloned().unwrap_or_default()
    }

    /// Whether it lets them neither submit a job nor start one.
    pub fn is_frozen(&self, association: &Association) -> bool {
        self.bars(association).is_some_and(is_barred) && is_barred(&self.starts_of(association))
    }

    pub fn freeze(&mut self) {
        for association in Vec::from_iter(self.associations().map(|it| it.0)) {
            self.starts.insert(association.clone(), barred());
            self.set_bars(association, barred());
        }
    }

    pub fn set_bars(&mut self, association: Association, bars: Bars) {
        match association.partition {
            None => self.accounts.insert(association.account, bars),
            Some(_) => self.for_partitions.insert(association, bars),
        };
    }
}

/// As sacctmgr takes them.
pub fn bar_arguments(keys: [&'static str; 2], bars: &Bars) -> Vec<String> {
    let values = bars.iter().map(|it| if it.is_empty() { UNSET } else { it });
    let pairs = keys.iter().zip(values);
    pairs.map(|(key, value)| format!("{key}={value}")).collect()
}
