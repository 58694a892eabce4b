//! Telling a grant that was taken away from one that a refused record has cost.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sup_model::checked::{Moment, fold_case};
use sup_model::directory::{Directory, RefusedNames, Standing, User};
use sup_model::findings::{Finding, Problem};

/// Why access that somebody has lost is not taken back yet.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deferral {
    /// The source was not asked, and the cache alone does not rule a refusal out.
    Unknown,
    OwnRecord,
    Group(String),
}

pub struct Refusals<'a> {
    users: HashMap<u32, &'a User>,
    everywhere: &'a RefusedNames,
    /// Admitted to the directory, but left out on this node.
    here: RefusedNames,
    /// An ambiguous group that `[access]` names. It may have no gid, and so no members on record.
    refused_grantor: Option<&'a str>,
    now: Moment,
}

impl<'a> Refusals<'a> {
    pub fn of(directory: &'a Directory, findings: &'a [Finding], now: Moment) -> Self {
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
            now,
        }
    }

    pub fn has_group(&self, name: &str) -> bool {
        let name = fold_case(name);
        self.everywhere.groups.contains(&*name) || self.here.groups.contains(&*name)
    }

    pub fn deferral(&self, uid: u32, name: &str, lost_groups: &[String]) -> Option<Deferral> {
        let Some(user) = self.users.get(&uid) else {
            // Without a ledger, a refused record leaves nothing but its finding.
            let is_refused = self.everywhere.users.contains(&*fold_case(name));
            return is_refused.then_some(Deferral::OwnRecord);
        };
        let clashes = self.here.users.contains(&*fold_case(user.name.as_str()));
        if user.standing == Standing::Refused || clashes {
            return Some(Deferral::OwnRecord);
        }
        if user.is_parked_at(self.now) {
            return None;
        }
        let mut lost = lost_groups.iter().map(String::as_str);
        let refused = lost.find(|group| self.has_group(group));
        (refused.or(self.refused_grantor)).map(|group| Deferral::Group(group.into()))
    }
}
