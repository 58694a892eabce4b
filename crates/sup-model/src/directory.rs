//! The whole cluster's people, in checked types and in a canonical order.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use sup_cache::{Grant, OverrideRow};

use crate::checked::{
    AbsolutePath, Gecos, Gid, GroupName, Moment, NetgroupName, Password, SshKey, Triple, Uid,
    UserName, fold_case, is_privileged_group,
};
use crate::findings::{Finding, Kind, Problem};
use crate::lineage::Lineage;
use crate::overrides::rows_of;
use crate::reason::Reason;
use crate::tables::Tables;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Directory {
    /// In name order. No two share a uid, or a name ignoring case.
    pub users: Vec<User>,
    /// In name order. Only a refused one may have another's name, ignoring case.
    pub groups: Vec<Group>,
    /// How many links below a group its members may be. `None` is any number.
    pub nesting_depth: Option<u32>,
    /// In name order. No two share a name ignoring case.
    pub netgroups: Vec<Netgroup>,
    pub tables: Tables,
    pub refused: RefusedNames,
    pub lineage: Lineage,
    pub for_nodes: ForNodes,
}

/// What the admitting host's settings leave for each node to apply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ForNodes {
    /// For every passwd line. Grants go on following [`User::gid`].
    pub primary_gid: Option<Gid>,
    /// Those with `default_shell`, if this host judges shells. A snapshot does not have them.
    pub unjudged_shells: BTreeSet<Uid>,
}

/// The folded names of the records that were left out. Their absence is no departure.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusedNames {
    pub users: BTreeSet<String>,
    pub groups: BTreeSet<String>,
    /// Those of `groups` that are refused for having a twin.
    pub ambiguous_groups: BTreeSet<String>,
    /// A snapshot has it among its additions.
    #[serde(skip)]
    pub plain: PlainFacts,
    /// Likewise.
    #[serde(skip)]
    pub reasons: Vec<Reason>,
}

/// What is plain about refused records in spite of their flaws. Names are folded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlainFacts {
    /// Disabled or expired.
    pub ended_users: BTreeSet<String>,
    /// Listed by no group. Only of those whose memberships their refusal hides.
    pub ungrouped_users: BTreeSet<String>,
    /// In no other group, so they could grant only what `[access]` gives them by name.
    pub unnested_groups: BTreeSet<String>,
    /// With a broken line or gid, so not all of their members are known.
    pub unreadable_groups: BTreeSet<String>,
}

/// Most people have one, which then needs no list of its own.
pub type Keys = SmallVec<[SshKey; 1]>;

/// A place in [`Directory::users`].
pub type UserIndex = u32;
/// A place in [`Directory::groups`].
pub type GroupIndex = u32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct User {
    pub name: UserName,
    pub uid: Uid,
    pub gid: Gid,
    pub gecos: Gecos,
    pub home: AbsolutePath,
    pub shell: AbsolutePath,
    pub expiry: Option<Moment>,
    pub standing: Standing,
    /// A group of their name and primary gid goes wherever they do.
    pub has_personal_group: bool,
    /// Sorted, once each.
    pub keys: Keys,
    /// Only with `password_hashes`.
    pub password: Option<Box<Password>>,
}

/// All but the first are parked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Active,
    /// Marked so by the source.
    Inactive,
    /// Known to the ledger, but their record is now refused. This is not a departure.
    Refused,
    /// Gone from the source, under `on_departure = "disable"`.
    Left,
}

impl User {
    pub fn is_parked_at(&self, now: Moment) -> bool {
        self.standing != Standing::Active || self.expiry.is_some_and(|expiry| expiry <= now)
    }

    /// When they lose their login on a host with these overrides.
    pub fn end_under(&self, overrides: &[OverrideRow]) -> Option<Moment> {
        let own = rows_of(self.uid.get(), overrides).iter().copied();
        let granted = OverrideRow::end_of(Grant::Login, self.uid.get(), own);
        granted
            .map(Moment::of_second)
            .into_iter()
            .chain(self.expiry)
            .min()
    }
}

impl Directory {
    pub fn user(&self, name: &str) -> Option<&User> {
        let place = self.users.binary_search_by(|it| it.name.as_str().cmp(name));
        self.users.get(place.ok()?)
    }
}

/// A group with its direct members. `nesting` follows the subgroups.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub identity: GroupIdentity,
    /// Whether `[access]` may name it.
    pub may_grant: bool,
    /// Ascending. Parked users are kept, since a grant decides whether a node names them.
    pub members: Vec<UserIndex>,
    /// Ascending. They may form cycles.
    pub subgroups: Vec<GroupIndex>,
}

impl Group {
    /// One that is refused, or that a node leaves out, grants nothing by its name.
    pub fn counts(&self, is_published: bool) -> bool {
        match self.identity {
            GroupIdentity::Posix { .. } => is_published,
            GroupIdentity::Label(_) => true,
            GroupIdentity::Refused { .. } => false,
        }
    }

    pub fn is_privileged(&self) -> bool {
        is_privileged_group(self.identity.name())
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.identity, GroupIdentity::Refused { .. })
    }

    /// Whether the groups that list it get its members. A node may still bar a privileged one.
    pub fn carries(&self) -> bool {
        !matches!(self.identity, GroupIdentity::Refused { carries: false, .. })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupIdentity {
    Posix {
        name: GroupName,
        gid: Gid,
    },
    /// A group with no gid serves only for nesting and `[access]`. It is never published, so it
    /// may be called anything.
    Label(Box<str>),
    /// A group is listed by its handle, so a flaw in its name or gid leaves no doubt about whom
    /// its parents mean.
    Refused {
        name: Box<str>,
        /// Those who have it for their primary gid may mean another group, so it can only deny.
        gid: Option<u32>,
        /// False if it is privileged, or if another record may be the one that its parents mean.
        carries: bool,
    },
}

impl GroupIdentity {
    pub fn name(&self) -> &str {
        match self {
            Self::Posix { name, .. } => name.as_str(),
            Self::Label(name) | Self::Refused { name, .. } => name,
        }
    }

    pub fn gid(&self) -> Option<Gid> {
        match self {
            Self::Posix { gid, .. } => Some(*gid),
            Self::Label(_) | Self::Refused { .. } => None,
        }
    }

    /// A refused group's too.
    pub fn claimed_gid(&self) -> Option<u32> {
        match self {
            Self::Refused { gid, .. } => *gid,
            _ => self.gid().map(Gid::get),
        }
    }
}

/// Its members are sorted, once each. They need not exist in the directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Netgroup {
    pub name: NetgroupName,
    pub triples: Vec<Triple>,
    pub netgroups: Vec<NetgroupName>,
}

/// Longer ones were never anybody's.
pub const LONGEST_NAME: usize = 1024;

impl RefusedNames {
    /// Every set of names, with whose they are.
    pub fn sets_mut(&mut self) -> [(Kind, &mut BTreeSet<String>); 7] {
        let PlainFacts {
            ended_users,
            ungrouped_users,
            unnested_groups,
            unreadable_groups,
        } = &mut self.plain;
        [
            (Kind::User, &mut self.users),
            (Kind::User, ended_users),
            (Kind::User, ungrouped_users),
            (Kind::Group, &mut self.groups),
            (Kind::Group, &mut self.ambiguous_groups),
            (Kind::Group, unnested_groups),
            (Kind::Group, unreadable_groups),
        ]
    }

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
