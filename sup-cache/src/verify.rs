//! The full check that opening leaves out.

use core::fmt;

use alloc::vec::Vec;

use crate::account::Grant;
use crate::cache::Cache;
use crate::container::write::checksum_matches;
use crate::error::Error;
use crate::group::Group;
use crate::hash;
use crate::password::Passwords;
use crate::records::{Record, Records};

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

/// Only whether the bytes are those that were written, which takes a fraction of the time of [`verify`].
pub fn verify_checksum(file: &[u8]) -> Result<(), Flaw> {
    require(checksum_matches(file), Flaw::Checksum)
}

/// Checks the checksum, reads every record, and looks each one up by all of its keys.
pub fn verify(file: &[u8]) -> Result<Counts, Flaw> {
    let cache = Cache::open(file)?;
    verify_checksum(file)?;
    cache.overrides().try_for_each(|row| row.map(drop))?;
    let (mut counts, mut groups, mut listed) = (Counts::default(), Vec::new(), Tally::default());
    counts.netgroups = check_each(cache.netgroups(), |_, netgroup| {
        Ok(netgroup.members().try_for_each(|member| member.map(drop))?)
    })?;
    counts.groups = check_each(cache.groups(), |_, group| {
        let first = cache.group_by_gid(group.gid())?;
        counts.memberships += group.member_count();
        groups.push(group);
        require(
            first.is_some_and(|it| it.name() <= group.name()),
            Flaw::Index,
        )
    })?;
    counts.users = check_each(cache.users(), |ordinal, user| {
        let by_uid = cache.user_by_uid(user.uid())?.map(|found| found.name());
        require(
            by_uid == Some(user.name()) && user.ordinal() == ordinal,
            Flaw::Index,
        )?;
        cache.end(&user)?;
        counts.parked += usize::from(cache.account(&user)?.grant == Grant::Parked);
        counts.keys += cache.keys(&user)?.count();
        let (name, mut previous) = (hash::of_name(user.name()), 0);
        cache.gids(&user)?.try_for_each(|gid| {
            listed.add(name, gid);
            require(
                core::mem::replace(&mut previous, gid) < gid,
                Flaw::Memberships,
            )
        })
    })?;
    require(Tally::of_groups(groups)? == listed, Flaw::Memberships).map(|()| counts)
}

/// Pairs of a name and a gid, summed so that their order does not matter. The groups' side and the
/// users' side are then each read straight through, where matching them up would jump about.
#[derive(Default, PartialEq, Eq)]
struct Tally {
    pairs: usize,
    sum: u64,
}

impl Tally {
    fn add(&mut self, name_hash: u32, gid: u32) {
        // The finaliser of SplitMix64, so that no two changes cancel out but by chance.
        let mut mixed = u64::from(name_hash) << 32 | u64::from(gid);
        mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        self.sum = self.sum.wrapping_add(mixed ^ mixed >> 31);
        self.pairs += 1;
    }

    /// A user has a gid once, however many of their groups share it.
    fn of_groups(mut groups: Vec<Group<'_>>) -> Result<Self, Flaw> {
        let (mut tally, mut members) = (Self::default(), Vec::new());
        groups.sort_unstable_by_key(Group::gid);
        for sharers in groups.chunk_by(|a, b| a.gid() == b.gid()) {
            let mut gid = 0;
            for group in sharers {
                let start = members.len();
                members.extend(group.members()?);
                let own = members.get(start..).unwrap_or_default();
                require(own.is_sorted_by(|a, b| a < b), Flaw::Memberships)?;
                gid = group.gid();
            }
            if sharers.len() > 1 {
                members.sort_unstable();
                members.dedup();
            }
            members
                .drain(..)
                .for_each(|name| tally.add(hash::of_name(name), gid));
        }
        Ok(tally)
    }
}

/// Checks the file of password hashes likewise.
pub fn verify_passwords(file: &[u8]) -> Result<(), Flaw> {
    let passwords = Passwords::open(file)?;
    verify_checksum(file)?;
    check_each(&passwords.0, |_, _| Ok(())).map(drop)
}

/// Sees that the records are in order and are found by name, and gives their number.
fn check_each<'a, R: Record<'a>>(
    records: &Records<'a, R>,
    mut check: impl FnMut(usize, R) -> Result<(), Flaw>,
) -> Result<usize, Flaw> {
    let (mut previous, mut count) = (None, 0);
    for record in records.iter() {
        let record = record?;
        let name = record.name();
        require(
            previous.replace(name) < Some(name) && records.by_name(name)?.is_some(),
            Flaw::Index,
        )?;
        check(count, record)?;
        count += 1;
    }
    Ok(count)
}

fn require(holds: bool, otherwise: Flaw) -> Result<(), Flaw> {
    holds.then_some(()).ok_or(otherwise)
}
