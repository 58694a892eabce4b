//! One change in Slurm. Steps with the same action share a call.

use std::fmt;

use super::limits::BARS;
use super::names::Label;
use super::state::{Bars, Level, bar_arguments};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Step {
    pub action: Action,
    /// Of the user or the account.
    pub name: String,
}

/// By sacctmgr's key.
pub type Values = Vec<(&'static str, String)>;

/// In the order of a round: what takes access away comes first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Action {
    Rename(String),
    SetLevel(Level),
    Bar(Label),
    /// Under this parent.
    AddAccount(Label, Values),
    MoveAccount(Label),
    SetAccount(Values),
    /// A new user's first account becomes their default.
    Join {
        is_further: bool,
        account: Label,
    },
    Unbar(Label, Bars),
    SetDefault(Label),
    /// Apart, since Slurm refuses a list that mixes defaults with users who have other accounts.
    Remove {
        is_default: bool,
        account: Label,
    },
}

impl Action {
    pub fn on(self, name: impl ToString) -> Step {
        Step {
            action: self,
            name: name.to_string(),
        }
    }

    pub fn is_on_accounts(&self) -> bool {
        matches!(
            self,
            Self::AddAccount(..) | Self::MoveAccount(_) | Self::SetAccount(_)
        )
    }

    /// Removing takes longer for each name the more there are.
    pub fn most_names(&self) -> usize {
        if matches!(self, Self::Remove { .. }) {
            100
        } else {
            2000
        }
    }

    /// `names` must not be empty, or the condition would hold for everyone.
    pub fn arguments(&self, names: &[&str], cluster: &Label) -> Vec<String> {
        let (names, cluster) = (
            format!("names={}", names.join(",")),
            format!("cluster={cluster}"),
        );
        let command = |verb: &str, conditions: &[&str], settings: Vec<String>| {
            let set = (verb.starts_with("modify")).then_some("set");
            let words = verb
                .split(' ')
                .chain([&*names])
                .chain(conditions.iter().copied())
                .chain(set);
            Vec::from_iter(words.map(String::from).chain(settings))
        };
        // Without the empty partition, hand-made associations for partitions would match too.
        let association = |verb, account: &Label, settings| {
            command(
                verb,
                &[&cluster, &format!("account={account}"), "partition=\"\""],
                settings,
            )
        };
        let pairs = |values: &Values| {
            Vec::from_iter(values.iter().map(|(key, value)| format!("{key}={value}")))
        };
        match self {
            Self::Rename(to) => command("modify user where", &[], vec![format!("newname={to}")]),
            Self::SetLevel(level) => command(
                "modify user where",
                &[],
                vec![format!("adminlevel={level:?}")],
            ),
            Self::AddAccount(parent, values) => command(
                "add account",
                &[&cluster, &format!("parent={parent}")],
                pairs(values),
            ),
            Self::MoveAccount(parent) => command(
                "modify account where",
                &[&cluster],
                vec![format!("parent={parent}")],
            ),
            Self::SetAccount(values) => command("modify account where", &[&cluster], pairs(values)),
            Self::Join { account, .. } => command(
                "add user",
                &[&cluster, &format!("account={account}")],
                Vec::new(),
            ),
            Self::SetDefault(account) => command(
                "modify user where",
                &[&cluster],
                vec![format!("defaultaccount={account}")],
            ),
            Self::Bar(account) => association(
                "modify user where",
                account,
                bar_arguments(&BARS.map(|_| "0".into())).collect(),
            ),
            Self::Unbar(account, bars) => {
                association("modify user where", account, bar_arguments(bars).collect())
            }
            Self::Remove { account, .. } => association("remove user where", account, Vec::new()),
        }
    }

    /// `names` is ready to be printed.
    pub fn describe(&self, names: &str) -> String {
        let list = |values: &Values| {
            String::from_iter(values.iter().map(|(key, value)| format!(" {key}={value}")))
        };
        match self {
            Self::Rename(to) => format!("rename user {names} to {to}"),
            Self::SetLevel(level) => format!("set the AdminLevel of {names} to {level:?}"),
            Self::AddAccount(parent, values) if values.is_empty() => {
                format!("add account {names} under {parent}")
            }
            Self::AddAccount(parent, values) => {
                format!("add account {names} under {parent}, with{}", list(values))
            }
            Self::MoveAccount(parent) => format!("move account {names} under {parent}"),
            Self::SetAccount(values) => format!("set{} on account {names}", list(values)),
            Self::Join { account, .. } => format!("add {names} to account {account}"),
            Self::SetDefault(account) => format!("make {account} the default account of {names}"),
            Self::Bar(account) => format!("bar {names} from submitting to account {account}"),
            Self::Unbar(account, _) => format!("let {names} submit to account {account} again"),
            Self::Remove { account, .. } => format!("remove {names} from account {account}"),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.action.describe(&self.name))
    }
}
