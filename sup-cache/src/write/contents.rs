//! What the writer is given.

use alloc::vec::Vec;

use crate::account::Account;
use crate::overrides::OverrideRow;
use crate::password::Ageing;

/// A user to be written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields of passwd(5)")]
pub struct UserEntry<'a> {
    pub name: &'a str,
    pub uid: u32,
    pub gid: u32,
    pub gecos: &'a str,
    pub home: &'a str,
    pub shell: &'a str,
    /// Expiry and grant.
    pub account: Account,
    /// Lines of `authorized_keys`.
    pub keys: Vec<&'a str>,
}

/// A group to be written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields of group(5)")]
pub struct GroupEntry<'a> {
    pub name: &'a str,
    pub gid: u32,
    /// Places in [`Contents::users`], ascending.
    pub members: Vec<u32>,
}

/// A netgroup to be written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NetgroupEntry<'a> {
    /// Its name.
    pub name: &'a str,
    /// Host, user and domain of each.
    pub triples: Vec<[&'a str; 3]>,
    /// The names of the netgroups within it.
    pub netgroups: Vec<&'a str>,
}

/// A password hash to be written.
#[derive(Clone, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields of shadow(5)")]
pub struct PasswordEntry<'a> {
    pub name: &'a str,
    pub uid: u32,
    pub hash: &'a str,
    pub ageing: Ageing,
}

impl core::fmt::Debug for PasswordEntry<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "the password of {}", self.name)
    }
}

/// Everything that a cache holds. The same contents always give the same bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents<'a> {
    /// In ascending order of name.
    pub users: Vec<UserEntry<'a>>,
    /// In ascending order of name.
    pub groups: Vec<GroupEntry<'a>>,
    /// In ascending order of name.
    pub netgroups: Vec<NetgroupEntry<'a>>,
    /// In ascending order of name. They go into a file of their own.
    pub passwords: Vec<PasswordEntry<'a>>,
    /// A lookup of a group is to list no members.
    pub hides_members: bool,
    /// The locks and grants under which it is made, in order.
    pub overrides: Vec<OverrideRow>,
    /// What the builder keeps besides people. No lookup reads it.
    pub tables: &'a [u8],
}
