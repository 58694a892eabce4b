//! Telling a grant that was taken away from one that a refused record has cost.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::checked::{Day, fold_case};
use crate::directory::{Standing, User};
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

type Names<'a> = HashSet<Cow<'a, str>>;

pub struct Refusals<'a> {
    users: HashMap<u32, &'a User>,
    refused_users: Names<'a>,
    /// Admitted to the directory, but left out on this node.
    clashing_users: Names<'a>,
    refused_groups: Names<'a>,
    /// An ambiguous group that `[access]` names. It may have no gid, and so no members on record.
    refused_grantor: Option<&'a str>,
}

impl<'a> Refusals<'a> {
    pub fn of(fetched: Fetched<'a>) -> Self {
        let Fetched {
            directory,
            findings,
        } = fetched;
        let refused = |is_meant: fn(&Finding) -> bool| -> Names<'a> {
            let meant = findings.iter().filter(|it| it.is_refusal() && is_meant(it));
            meant.map(|it| fold_case(&it.name)).collect()
        };
        let refused_groups = refused(|it| it.kind == Kind::Group);
        let ambiguous = refused(|it| {
            let is_twin = matches!(
                it.problem,
                Problem::DuplicateName(_) | Problem::DuplicateStableId(_)
            );
            it.kind == Kind::Group && is_twin
        });
        let grantor = findings.iter().find(|it| {
            matches!(it.problem, Problem::GrantsNothing(_))
                && ambiguous.contains(&fold_case(&it.name))
        });
        Self {
            users: (directory.users.iter().map(|it| (it.uid.get(), it))).collect(),
            refused_users: refused(|it| it.kind == Kind::User),
            clashing_users: refused(|it| it.kind == Kind::User && it.origin.is_none()),
            refused_grantor: grantor.map(|it| it.name.as_str()),
            refused_groups,
        }
    }

    pub fn has_group(&self, name: &str) -> bool {
        self.refused_groups.contains(&fold_case(name))
    }

    pub fn excuse(&self, uid: u32, name: &str, lost_groups: &[String]) -> Option<Excuse> {
        let Some(user) = self.users.get(&uid) else {
            // Without a ledger, a refused record leaves nothing but its finding.
            let is_refused = self.refused_users.contains(&fold_case(name));
            return is_refused.then_some(Excuse::OwnRecord);
        };
        let clashes = self.clashing_users.contains(&fold_case(user.name.as_str()));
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
