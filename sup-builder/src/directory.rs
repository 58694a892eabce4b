//! The whole cluster's people, in checked types and in a canonical order.

use crate::checked::{
    AbsolutePath, Day, Gecos, Gid, GroupName, NetgroupName, Password, SshKey, Triple, Uid, UserName,
};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Directory {
    /// In name order. No two share a uid, or a name ignoring case.
    pub users: Vec<User>,
    /// In name order. No two share a name ignoring case.
    pub groups: Vec<Group>,
    /// Likewise.
    pub netgroups: Vec<Netgroup>,
}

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
    pub expiry: Option<Day>,
    /// Marked so by the source.
    pub inactive: bool,
    /// Sorted, once each.
    pub keys: Vec<SshKey>,
    /// Only with `password_hashes`.
    pub password: Option<Box<Password>>,
}

impl User {
    pub fn is_parked_on(&self, today: Day) -> bool {
        self.inactive || self.expiry.is_some_and(|expiry| expiry <= today)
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GroupIdentity {
    Posix {
        name: GroupName,
        gid: Gid,
    },
    /// A group with no gid serves only for nesting and `[access]`. It is never published, so it
    /// may be called anything.
    Label(Box<str>),
}

impl GroupIdentity {
    pub fn name(&self) -> &str {
        match self {
            Self::Posix { name, .. } => name.as_str(),
            Self::Label(label) => label,
        }
    }

    pub fn gid(&self) -> Option<Gid> {
        match self {
            Self::Posix { gid, .. } => Some(*gid),
            Self::Label(_) => None,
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
