//! What was refused or mended on the way in: which record, why, and what to do about it.

mod bar;
mod clash;
mod host_rules;
mod name_mend;
mod problem;
mod subids;
mod unknown_members;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::text::{Printable, counted};

use crate::origin::Origin;
use crate::tables::Table;

pub use crate::id_field::IdField;
pub use bar::Bar;
pub use clash::Clash;
pub use host_rules::HostRuleFault;
pub use name_mend::NameMend;
pub use problem::{Effect, PathField, Problem};
pub use subids::SubidFault;
pub use unknown_members::UnknownMembers;

/// Findings with one cause are listed one by one up to this many, and beyond it make one warning.
const MOST_LISTED: usize = 20;
/// How many records that one warning names.
const EXAMPLES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Kind {
    User,
    Group,
    Netgroup,
    /// A line of a file, or a file as a whole.
    Line,
    Row(Table),
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Group => "group",
            Self::Netgroup => "netgroup",
            Self::Line => "line",
            Self::Row(table) => table.noun(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    /// As the source gave it; empty if it gave none.
    pub name: String,
    pub origin: Option<Origin>,
    pub problem: Problem,
}

impl Finding {
    pub fn new(kind: Kind, name: &str, problem: Problem) -> Self {
        Self {
            kind,
            name: name.into(),
            origin: None,
            problem,
        }
    }

    pub fn at(mut self, origin: Origin) -> Self {
        self.origin = Some(origin);
        self
    }

    pub fn is_refusal(&self) -> bool {
        self.problem.effect() == Effect::Refused
    }

    /// The member of this group that looks like `name` and matches nobody, as it is listed.
    pub fn unknown_member(&self, name: &str) -> Option<&str> {
        self.unknown_members()?.like(name)
    }

    fn unknown_members(&self) -> Option<&UnknownMembers> {
        match &self.problem {
            Problem::UnknownMembers(it) | Problem::MembersElsewhere(it) => Some(it),
            _ => None,
        }
    }

    /// Says whether a run shows it, and cuts it down to what that run shows.
    pub fn fit_to_run(&mut self, is_dry_run: bool) -> bool {
        if let (Problem::UnknownMembers(members), false) = (&mut self.problem, is_dry_run) {
            members.shorten();
        }
        self.may_be_shown() && (is_dry_run || self.problem.effect() != Effect::Noted)
    }

    /// Whether any run shows it, if only a dry one.
    pub fn may_be_shown(&self) -> bool {
        self.problem.effect() != Effect::Noted || self.unknown_members().is_some()
    }

    /// Who is meant, and where to find them.
    fn subject(&self) -> String {
        let (noun, name) = (self.kind.noun(), Printable(&self.name));
        match (&self.origin, self.name.is_empty()) {
            (Some(origin), true) => origin.to_string(),
            (Some(origin), false) => format!("{noun} \"{name}\" ({origin})"),
            (None, _) => format!("{noun} \"{name}\""),
        }
    }
}

/// The subject and the reason, without the remedy.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = if self.is_refusal() { " is refused" } else { "" };
        write!(f, "{}{verdict}: {}", self.subject(), self.problem)
    }
}

pub fn warnings(findings: &[Finding]) -> Vec<String> {
    let summaries = summaries(findings).into_iter();
    summaries
        .map(|(what, remedy)| format!("{what}. {remedy}"))
        .collect()
}

/// One for each finding, with its remedy, except that a flood with one cause makes one.
pub fn summaries(findings: &[Finding]) -> Vec<(String, &'static str)> {
    let mut by_cause = BTreeMap::<_, Vec<&Finding>>::new();
    for finding in findings
        .iter()
        .filter(|it| it.problem.effect() != Effect::Noted)
    {
        let Finding { kind, problem, .. } = finding;
        let cause = (kind, problem.cause(), problem.remedy());
        by_cause.entry(cause).or_default().push(finding);
    }
    let lines = by_cause.into_values().flat_map(|alike| match alike[..] {
        [first, ..] if first.unknown_members().is_some() => {
            let groups = (alike.iter()).filter_map(|it| Some((&*it.name, it.unknown_members()?)));
            let summary = UnknownMembers::summary(&Vec::from_iter(groups));
            vec![(summary, first.problem.remedy())]
        }
        // Each of these holds a command of its own, and is shown in only one run.
        [first, ..]
            if alike.len() > MOST_LISTED
                && !matches!(first.problem, Problem::Renumbered { .. }) =>
        {
            vec![(flood(first, &alike[1..]), first.problem.remedy())]
        }
        _ => (alike
            .iter()
            .map(|one| (one.to_string(), one.problem.remedy())))
        .collect(),
    });
    lines.collect()
}

fn flood(first: &Finding, others: &[&Finding]) -> String {
    let examples = others.iter().take(EXAMPLES).map(|other| other.subject());
    format!(
        "{first}. Likewise {} ({}, …), which `sync --dry-run` lists",
        counted(others.len(), &format!("more {}", first.kind.noun())),
        examples.collect::<Vec<_>>().join(", "),
    )
}
