//! FreeIPA's host access rules, as far as they bear on sshd.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sup_io::text::is_made_of;

use super::row::{RawRow, Row, Table};
use crate::origin::Origin;

/// As in the DNS.
const LONGEST_HOST_NAME: usize = 253;

/// In the one spelling that a record's handle has.
pub type Dn = Arc<str>;

/// A rule, or one of the entries that rules refer to.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RawHostRule {
    pub origin: Origin,
    pub dn: Dn,
    pub entry: RawEntry,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum RawEntry {
    /// The source's users need a rule, even if it gives none.
    Realm,
    Rule(Box<RawRule>),
    Host(String),
    Service {
        is_sshd: bool,
    },
    /// Of hosts or of services.
    Group(Vec<Dn>),
}

/// `None` is a value that is missing or cannot be read.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RawRule {
    pub name: String,
    pub is_enabled: Option<bool>,
    pub allows: Option<bool>,
    pub has_hours: bool,
    pub users: Selection<Vec<Dn>>,
    pub hosts: Selection<Vec<Dn>>,
    pub services: Selection<Vec<Dn>>,
}

impl RawRow for RawHostRule {
    fn origin(&self) -> &Origin {
        &self.origin
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Selection<T> {
    All,
    Only(T),
}

/// In lower case, and without a dot at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct HostName(String);

impl HostName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for HostName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let name = text.trim();
        let name = name.strip_suffix('.').unwrap_or(name);
        let is_label = |label: &str| is_made_of(label, "-_");
        (name.len() <= LONGEST_HOST_NAME && name.split('.').all(is_label))
            .then(|| Self(name.to_ascii_lowercase()))
            .ok_or("must be a host's name, such as \"login1.example.org\"")
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Each realm is followed by its rules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HostRule {
    Realm(Realm),
    Rule(Rule),
}

/// One source that has rules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Realm {
    /// Where its rules are.
    pub name: String,
    pub governs: Governed,
    pub hosts: BTreeSet<HostName>,
}

/// By login name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Governed {
    AllBut(BTreeSet<String>),
    Only(BTreeSet<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    /// Otherwise it denies.
    pub allows: bool,
    pub people: Selection<Members>,
    pub hosts: Selection<BTreeSet<HostName>>,
}

/// Under the names that SUP publishes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Members {
    pub users: BTreeSet<String>,
    pub groups: BTreeSet<String>,
}

impl Realm {
    /// The host of that name, or else the only one that has it for its first label.
    pub fn identify(&self, name: &str) -> Option<&HostName> {
        let name = HostName::try_from(name.to_owned()).ok()?;
        let is_short_for = |it: &&HostName| it.0.split('.').next() == Some(&name.0);
        let mut longer = self.hosts.iter().filter(is_short_for);
        (self.hosts.get(&name)).or_else(|| longer.next().filter(|_| longer.next().is_none()))
    }
}

impl Rule {
    /// A host that is not known may be any, so it gets every denial, and only what all hosts are allowed.
    pub fn covers(&self, host: Option<&HostName>) -> bool {
        match (&self.hosts, host) {
            (Selection::All, _) => true,
            (Selection::Only(hosts), Some(host)) => hosts.contains(host),
            (Selection::Only(hosts), None) => !self.allows && !hosts.is_empty(),
        }
    }
}

fn each<T: fmt::Display>(word: &str, names: &BTreeSet<T>) -> Vec<String> {
    names.iter().map(|it| format!("{word} {it}")).collect()
}

impl Row for HostRule {
    const TABLE: Table = Table::HostRules;

    fn name(&self) -> String {
        match self {
            Self::Realm(Realm { name, .. }) | Self::Rule(Rule { name, .. }) => name.clone(),
        }
    }

    fn details(&self) -> Vec<String> {
        let one = |phrase: &str| vec![phrase.to_owned()];
        match self {
            Self::Realm(realm) => {
                let governs = match &realm.governs {
                    Governed::AllBut(names) => {
                        [one("governs all users"), each("spares", names)].concat()
                    }
                    Governed::Only(names) => each("governs", names),
                };
                [governs, each("knows", &realm.hosts)].concat()
            }
            Self::Rule(rule) => {
                let people = match &rule.people {
                    Selection::All => one("all users"),
                    Selection::Only(it) => {
                        [each("user", &it.users), each("group", &it.groups)].concat()
                    }
                };
                let hosts = match &rule.hosts {
                    Selection::All => one("on all hosts"),
                    Selection::Only(hosts) => each("on", hosts),
                };
                [
                    one(if rule.allows { "allows" } else { "denies" }),
                    people,
                    hosts,
                ]
                .concat()
            }
        }
    }

    fn check_together(rows: &[Self]) -> Result<(), String> {
        if let Some(Self::Rule(_)) = rows.first() {
            return Err("do not say whom they govern".into());
        }
        let names = BTreeSet::from_iter(rows.iter().map(Self::name));
        (names.len() == rows.len())
            .then_some(())
            .ok_or_else(|| "share a name".into())
    }
}
