//! One change in Slurm. Steps with the same action share a call.

use std::fmt;

use super::limits::{BARS, STARTS};
use super::names::Label;
use super::state::{Association, Bars, Level, bar_arguments, barred};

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
    /// These three, and those that resume, are for what was made by hand, and for a lock.
    SuspendLevel,
    SuspendCoordinator(Vec<Label>),
    Suspend(Association),
    /// For a lock: no association of theirs takes a job or starts one.
    Freeze,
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
    Resume(Association, Bars),
    ResumeStarts(Association, Bars),
    ResumeLevel(Level),
    ResumeCoordinator(Label),
    SetDefault(Label),
    /// Apart, since Slurm refuses a list that mixes defaults with users who have other accounts.
    Remove {
        is_default: bool,
        account: Label,
    },
    /// From all clusters, with all their associations.
    RemoveUser,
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

    pub fn is_removal(&self) -> bool {
        matches!(self, Self::Remove { .. } | Self::RemoveUser)
    }

    /// Removing takes longer for each name the more there are.
    pub fn most_names(&self) -> usize {
        if self.is_removal() { 100 } else { 2000 }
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
        let association = |verb, Association { account, partition }: &_, settings| {
            let partition = partition.as_ref().map_or("\"\"", Label::as_str);
            let (account, partition) = (
                format!("account={account}"),
                format!("partition={partition}"),
            );
            command(verb, &[&cluster, &account, &partition], settings)
        };
        let limit = |it: &Association, bars: &Bars| {
            association("modify user where", it, bar_arguments(BARS, bars))
        };
        let set_level = |level: &Level| {
            command(
                "modify user where",
                &[],
                vec![format!("adminlevel={level:?}")],
            )
        };
        let coordinator = |verb, accounts: &[Label]| {
            let accounts = Vec::from_iter(accounts.iter().map(Label::as_str)).join(",");
            command(verb, &[&format!("account={accounts}")], Vec::new())
        };
        let pairs = |values: &Values| {
            Vec::from_iter(values.iter().map(|(key, value)| format!("{key}={value}")))
        };
        match self {
            Self::Rename(to) => command("modify user where", &[], vec![format!("newname={to}")]),
            Self::SetLevel(level) | Self::ResumeLevel(level) => set_level(level),
            Self::SuspendLevel => set_level(&Level::None),
            Self::SuspendCoordinator(accounts) => coordinator("remove coordinator", accounts),
            Self::ResumeCoordinator(account) => {
                coordinator("add coordinator", std::slice::from_ref(account))
            }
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
            Self::Bar(account) => limit(&Association::of(account), &barred()),
            Self::Unbar(account, bars) => limit(&Association::of(account), bars),
            Self::Suspend(association) => limit(association, &barred()),
            Self::Resume(association, bars) => limit(association, bars),
            Self::Freeze => {
                let limits = [BARS, STARTS].map(|keys| bar_arguments(keys, &barred()));
                command("modify user where", &[&cluster], limits.concat())
            }
            Self::ResumeStarts(it, starts) => {
                association("modify user where", it, bar_arguments(STARTS, starts))
            }
            Self::Remove { account, .. } => {
                association("remove user where", &Association::of(account), Vec::new())
            }
            Self::RemoveUser => command("remove user where", &[], Vec::new()),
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
            Self::RemoveUser => format!("remove user {names}"),
            Self::Suspend(association) => format!("bar {names} from submitting to {association}"),
            Self::Resume(association, _) => format!("let {names} submit to {association} again"),
            Self::Freeze => format!("bar {names} from submitting and starting jobs"),
            Self::ResumeStarts(association, _) => {
                format!("let {names} start jobs in {association} again")
            }
            Self::SuspendLevel => format!("set aside the AdminLevel of {names}"),
            Self::ResumeLevel(level) => format!("give {names} AdminLevel {level:?} back"),
            Self::SuspendCoordinator(_) => format!("set aside the coordinator rights of {names}"),
            Self::ResumeCoordinator(account) => {
                format!(
                    "make {names} a coordinator of {} again",
                    Association::of(account)
                )
            }
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.action.describe(&self.name))
    }
}
