//! Findings in words, as they travel to the nodes for `explain`. No decision rests on them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

use crate::findings::{Finding, Kind};
use crate::origin::Origin;

pub const MOST_REASONS: usize = 5000;
/// Of the strings of one reason together.
pub(crate) const MOST_REASON_BYTES: usize = 2048;

/// Words, so that a node can show a reason that its own release does not know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reason {
    pub is_group: bool,
    pub name: String,
    pub is_refusal: bool,
    pub keeps_out: bool,
    pub cause: String,
    pub text: String,
    pub remedy: String,
}

impl Reason {
    pub fn of(finding: &Finding) -> Self {
        Self {
            is_group: finding.kind == Kind::Group,
            name: finding.name.clone(),
            is_refusal: finding.is_refusal(),
            keeps_out: finding.problem.keeps_out(),
            cause: finding.problem.cause().into(),
            text: finding.problem.to_string(),
            remedy: finding.problem.remedy().into(),
        }
    }

    /// What the directory alone does not tell, refusals first. `stand_ins` are the parked accounts
    /// of refused users, each with where their record is: the flaw may be in the name.
    pub fn among<'a>(
        findings: &'a [Finding],
        stand_ins: impl Iterator<Item = (&'a Origin, &'a str)>,
    ) -> Vec<Self> {
        let stand_ins = BTreeMap::from_iter(stand_ins);
        let mut named = BTreeSet::new();
        for finding in findings.iter().filter(|it| it.problem.is_news_to_a_node()) {
            let stand_in = (finding.origin.as_ref())
                .filter(|_| finding.kind == Kind::User)
                .and_then(|origin| stand_ins.get(origin).copied());
            let names = [finding.name.as_str()].into_iter().chain(stand_in);
            let names = names.filter(|_| matches!(finding.kind, Kind::User | Kind::Group));
            named.extend(names.map(|name| (!finding.is_refusal(), name, finding)));
        }
        let reasons = named.into_iter().map(|(_, name, finding)| Self {
            name: name.into(),
            ..Self::of(finding)
        });
        Vec::from_iter(reasons.filter(Self::fits).take(MOST_REASONS))
    }

    pub fn fits(&self) -> bool {
        let parts = [&self.name, &self.cause, &self.text, &self.remedy];
        !self.name.is_empty() && parts.iter().map(|it| it.len()).sum::<usize>() <= MOST_REASON_BYTES
    }

    /// Such as `user "ann" is refused: it has no uid`.
    pub fn sentence(&self) -> String {
        let noun = if self.is_group { "group" } else { "user" };
        let verdict = if self.is_refusal { " is refused" } else { "" };
        let name = Printable(&self.name);
        format!("{noun} \"{name}\"{verdict}: {}", self.text)
    }
}
