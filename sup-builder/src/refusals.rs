//! Telling a grant that was taken away from one that a refused record has cost.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::checked::{Day, fold_case};
use crate::directory::{RefusedNames, Standing, User};
use crate::findings::{Finding, Kind, Problem};
use crate::target::Fetched;

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    /// The source was not asked, and the cache alone does not rule a refusal out.
    Unknown,
    OwnRecord,
    Group(String),
}

/// Longer ones were never anybody's.
const LONGEST_NAME: usize = 1024;

impl RefusedNames {
    pub fn among<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        let mut refused = Self::default();
        for finding in findings
            .into_iter()
            .filter(|it| it.is_refusal() && it.name.len() <= LONGEST_NAME)
        {
            let name = fold_case(&finding.name).into_owned();
            match (finding.kind, &finding.problem) {
                (Kind::User, _) => refused.users.insert(name),
                (Kind::Group, Problem::DuplicateName(_) | Problem::DuplicateStableId(_)) => {
                    refused.ambiguous_groups.insert(name.clone());
                    refused.groups.insert(name)
                }
                (Kind::Group, _) => refused.groups.insert(name),
                _ => false,
            };
        }
        refused
    }
}

pub struct Refusals<'a> {
    users: HashMap<u32, &'a User>,
    everywhere: &'a RefusedNames,
    /// Admitted to the directory, but left out on this node.
    here: RefusedNames,
    /// An ambiguous group that `[access]` names. It may have no gid, and so no members on record.
    refused_grantor: Option<&'a str>,
}

impl<'a> Refusals<'a> {
    pub fn of(
        Fetched {
            directory,
            findings,
            ..
        }: Fetched<'a>,
    ) -> Self {
        let ambiguous = &directory.refused.ambiguous_groups;
        let grantor = findings.iter().find(|it| {
            matches!(it.problem, Problem::GrantsNothing(_))
                && ambiguous.contains(&*fold_case(&it.name))
        });
        Self {
            users: (directory.users.iter().map(|it| (it.uid.get(), it))).collect(),
            everywhere: &directory.refused,
            here: RefusedNames::among(findings.iter().filter(|it| it.origin.is_none())),
            refused_grantor: grantor.map(|it| it.name.as_str()),
        }
    }

    pub fn has_group(&self, name: &str) -> bool {
        let name = fold_case(name);
        self.everywhere.groups.contains(&*name) || self.here.groups.contains(&*name)
    }

    pub fn excuse(&self, uid: u32, name: &str, lost_groups: &[String]) -> Option<Excuse> {
        let Some(user) = self.users.get(&uid) else {
            // Without a ledger, a refused record leaves nothing but its finding.
            let is_refused = self.everywhere.users.contains(&*fold_case(name));
            return is_refused.then_some(Excuse::OwnRecord);
        };
        let clashes = self.here.users.contains(&*fold_case(user.name.as_str()));
        if user.standing == Standing::Refused || clashes {
            return Some(Excuse::OwnRecord);
        }
        if user.is_parked_on(Day::today()) {
            return None;
        }
        let mut lost = lost_groups.iter().map(String::as_str);
        let refused = lost.find(|group| self.has_group(group));
        (refused.or(self.refused_grantor)).map(|group| Excuse::Group(group.into()))
    }
}
