//! The full check that opening leaves out.

use alloc::vec::Vec;
use core::fmt;

use crate::container::write::checksum_matches;
use crate::{Cache, Error, Grant, Group, Passwords, Record, Records, User};

/// How much a cache holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// All users, the parked included.
    pub users: usize,
    /// Parked users.
    pub parked: usize,
    /// Groups.
    pub groups: usize,
    /// Pairs of a group and one of its members.
    pub memberships: usize,
    /// SSH keys.
    pub keys: usize,
    /// Netgroups.
    pub netgroups: usize,
}

/// What is wrong with a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// A reader would stumble over it.
    Unreadable(Error),
    /// The bytes are not those that were written.
    Checksum,
    /// Records are out of order, or an index does not lead to them.
    Index,
    /// The groups' members and the users' groups disagree.
    Memberships,
}

impl From<Error> for Flaw {
    fn from(error: Error) -> Self {
        Self::Unreadable(error)
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => error.fmt(f),
            Self::Checksum => f.write_str("its checksum does not match its contents"),
            Self::Index => f.write_str("an index does not match the records"),
            Self::Memberships => f.write_str("its groups and its users disagree about members"),
        }
    }
}

impl core::error::Error for Flaw {}

/// Checks the checksum, reads every record, and looks each one up by all of its keys.
pub fn verify(file: &[u8]) -> Result<Counts, Flaw> {
    let cache = Cache::open(file)?;
    require(checksum_matches(file), Flaw::Checksum)?;
    let users = named_records(cache.users())?;
    let groups = named_records(cache.groups())?;
    let netgroups = named_records(cache.netgroups())?;
    for netgroup in &netgroups {
        netgroup.members().try_for_each(|member| member.map(drop))?;
    }
    let mut counts = Counts {
        netgroups: netgroups.len(),
        users: users.len(),
        groups: groups.len(),
        ..Counts::default()
    };

    for group in &groups {
        let first = cache.group_by_gid(group.gid())?;
        let leads_here = first.is_some_and(|first| first.name() <= group.name());
        require(leads_here, Flaw::Index)?;
        counts.memberships += group.member_count();
    }
    for (ordinal, user) in users.iter().enumerate() {
        let by_uid = cache.user_by_uid(user.uid())?.map(|found| found.name());
        require(by_uid == Some(user.name()), Flaw::Index)?;
        require(user.ordinal() == ordinal, Flaw::Index)?;
        counts.parked += usize::from(cache.account(user)?.grant == Grant::Parked);
        counts.keys += cache.keys(user)?.count();
    }
    check_memberships(&cache, &users, groups).map(|()| counts)
}

/// Users and members are both in name order. So in a walk through the users, each must be the next
/// member of their groups, and no member may be left over. That reads memory in order, where a
/// lookup of each member would jump about.
fn check_memberships<'a>(
    cache: &Cache<'a>,
    users: &[User<'a>],
    mut groups: Vec<Group<'a>>,
) -> Result<(), Flaw> {
    groups.sort_unstable_by_key(Group::gid);
    let gids = Vec::from_iter(groups.iter().map(Group::gid));
    let lists = groups
        .iter()
        .map(|group| group.members().map(Iterator::peekable));
    let mut lists = lists.collect::<Result<Vec<_>, _>>()?;
    for user in users {
        let mut previous = 0;
        for gid in cache.gids(user)? {
            let first = gids.partition_point(|&other| other < gid);
            let sharing = gids
                .iter()
                .zip(&mut lists)
                .skip(first)
                .take_while(|(other, _)| **other == gid);
            let listing = sharing.filter_map(|(_, members)| members.next_if_eq(&user.name()));
            require(listing.count() > 0 && gid > previous, Flaw::Memberships)?;
            previous = gid;
        }
    }
    require(
        lists.iter_mut().all(|left| left.peek().is_none()),
        Flaw::Memberships,
    )
}

/// Checks the file of password hashes likewise.
pub fn verify_passwords(file: &[u8]) -> Result<(), Flaw> {
    let passwords = Passwords::open(file)?;
    require(checksum_matches(file), Flaw::Checksum)?;
    named_records(&passwords.0).map(drop)
}

/// All records, once they are seen to be in order and to be found by name.
fn named_records<'a, R: Record<'a>>(records: &Records<'a, R>) -> Result<Vec<R>, Flaw> {
    let all = records.iter().collect::<Result<Vec<R>, Error>>()?;
    require(all.is_sorted_by(|a, b| a.name() < b.name()), Flaw::Index)?;
    for record in &all {
        require(records.by_name(record.name())?.is_some(), Flaw::Index)?;
    }
    Ok(all)
}

fn require(holds: bool, otherwise: Flaw) -> Result<(), Flaw> {
    holds.then_some(()).ok_or(otherwise)
}
