//! sudo rules, one for each `sudoRole`. Their values stay text as the source has it: each node
//! writes them for its own sudo, and trusts none of them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

use super::row::{RawRow, Row, Table};
use crate::checked::Moment;
use crate::origin::Origin;

/// Seconds since 1970, or the text that is no time.
pub type Time = Result<i64, String>;

/// Each list is sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Role {
    /// Its options are those of all its source's rules.
    pub is_defaults: bool,
    pub users: Vec<String>,
    pub hosts: Vec<String>,
    pub commands: Vec<String>,
    pub run_as_users: Vec<String>,
    pub run_as_groups: Vec<String>,
    pub options: Vec<String>,
    pub order: Option<String>,
    pub not_before: Option<Time>,
    pub not_after: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RawSudoRule {
    pub origin: Origin,
    pub name: String,
    /// Whether `Ann` in `sudoUser` is ann.
    pub ignores_case: bool,
    pub role: Role,
}

impl RawRow for RawSudoRule {
    fn origin(&self) -> &Origin {
        &self.origin
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SudoRule {
    pub name: String,
    pub role: Role,
    /// The first rule of each source has it, for all that follow.
    pub glossary: Option<Glossary>,
}

/// What one source means by the names in its rules.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Glossary {
    /// The users of other sources.
    pub strangers: BTreeSet<String>,
    /// By `ann`, `%ops` or `%#7000`. What the source does not have is missing, and may be local.
    pub names: BTreeMap<String, Meaning>,
    /// By `+name`.
    pub netgroups: BTreeMap<String, FlatNetgroup>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meaning {
    /// As it is published.
    pub name: Option<String>,
    pub may_grant: bool,
    /// All whom it may mean, even on a node that leaves it out. `None` is anybody.
    pub people: Option<BTreeSet<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlatNetgroup {
    /// Host, user and domain.
    pub triples: BTreeSet<[String; 3]>,
    /// Whether the source has it, and all that are nested in it.
    pub is_whole: bool,
}

impl Row for SudoRule {
    const TABLE: Table = Table::SudoRules;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn details(&self) -> Vec<String> {
        let role = &self.role;
        let time = |time: &Option<Time>| match time.clone()? {
            Ok(second) => Some(Moment::of_second(second).to_string()),
            Err(text) => Some(text),
        };
        let (start, end) = (time(&role.not_before), time(&role.not_after));
        let lists = [
            ("user", &role.users[..]),
            ("host", &role.hosts),
            ("command", &role.commands),
            ("as user", &role.run_as_users),
            ("as group", &role.run_as_groups),
            ("option", &role.options),
            ("order", role.order.as_slice()),
            ("from", start.as_slice()),
            ("until", end.as_slice()),
        ];
        let phrases = lists
            .into_iter()
            .flat_map(|(what, values)| values.iter().map(move |it| format!("{what} {it}")));
        let scope = role.is_defaults.then(|| "for all rules".into());
        phrases.chain(scope).collect()
    }

    fn check_together(rows: &[Self]) -> Result<(), String> {
        let names = BTreeSet::from_iter(rows.iter().map(|it| &it.name));
        match rows.first() {
            Some(Self { glossary: None, .. }) => Err("belong to no source".into()),
            _ if names.len() < rows.len() => Err("share a name".into()),
            _ => Ok(()),
        }
    }
}

/// Where sudoers does not say what a rule says.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum SudoFlaw {
    #[error(
        "its {} \"{}\" cannot be followed exactly, so in doubt the rule denies",
        .0, Printable(.1)
    )]
    Inexact(Box<str>, Box<str>),
    #[error("its sudoCommand \"{}\" matches nothing", Printable(.0))]
    NoCommand(Box<str>),
    #[error("its sudoOrder \"{}\" is no number, and counts as 0", Printable(.0))]
    NoOrder(Box<str>),
    #[error("its sudoOption \"{}\" is left out", Printable(.0))]
    DroppedOption(Box<str>),
    #[error(
        "its sudoOption \"{}\" cannot be applied and may restrict, so nothing under it is allowed",
        Printable(.0)
    )]
    UnmetOption(Box<str>),
    #[error("sudo-rs knows no time limits, so only a sync starts and ends it")]
    TimedBySync,
}

impl SudoFlaw {
    pub fn inexact(attribute: &str, value: &str) -> Self {
        Self::Inexact(attribute.into(), value.into())
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Inexact(_, value) if value.trim_start_matches('!').starts_with('+') => {
                "See that [source] netgroup_base reads that netgroup and all within it, and under sudo-rs use none to run as."
            }
            Self::Inexact(..) => {
                "Check it, and any warning about what it names. The guide to sudo rules lists what sudo and sudo-rs cannot be told."
            }
            Self::NoCommand(_) => "Write the command's absolute path in the source.",
            Self::TimedBySync => "See that a sync runs at least every ten minutes.",
            Self::NoOrder(_) => "Correct it in the source.",
            Self::DroppedOption(_) | Self::UnmetOption(_) => {
                "The guide to sudo rules lists the options that one rule can have. Put others in the one cn=defaults, if this sudo knows them."
            }
        }
    }
}
