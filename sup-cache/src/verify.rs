//! The full check that opening leaves out.

use core::fmt;

use alloc::vec::Vec;

use crate::account::Grant;
use crate::cache::Cache;
use crate::container::write::checksum_matches;
use crate::error::Error;
use crate::group::Group;
use crate::hash;
use crate::index::Index;
use crate::password::Passwords;
use crate::records::{Position, Record, Records};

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

/// For a cache that was verified before it was published: sees that its bytes are still those.
pub fn verify_unchanged(file: &[u8]) -> Result<Counts, Flaw> {
    let cache = Cache::open(file)?;
    verify_checksum(file)?;
    let mut counts = Counts::default();
    for user in cache.users().iter() {
        let user = user?;
        counts.users += 1;
        counts.parked += usize::from(cache.account(&user)?.grant == Grant::Parked);
        counts.keys += cache.key_count(&user)?;
    }
    for group in cache.groups().iter() {
        counts.groups += 1;
        counts.memberships += group?.member_count();
    }
    counts.netgroups = cache.netgroups().iter().count();
    Ok(counts)
}

/// Checks the checksum, reads every record, and sees that each of its keys leads to it.
pub fn verify(file: &[u8]) -> Result<Counts, Flaw> {
    let (counts, cache) = (verify_unchanged(file)?, Cache::open(file)?);
    cache.overrides().try_for_each(|row| row.map(drop))?;
    check_each(cache.netgroups(), |_, netgroup| {
        Ok(netgroup.members().try_for_each(|member| member.map(drop))?)
    })?;
    let mut groups = Vec::with_capacity(counts.groups);
    check_each(cache.groups(), |_, group| {
        let first = cache.group_by_gid(group.gid())?;
        groups.push(group);
        require(
            first.is_some_and(|it| it.name() <= group.name()),
            Flaw::Index,
        )
    })?;
    let (mut uids, mut listed) = (Tally::default(), Tally::default());
    check_each(cache.users(), |[name, offset], user| {
        require(user.ordinal() == uids.pairs, Flaw::Index)?;
        uids.add(hash::of_id(user.uid()), offset);
        cache.end(&user)?;
        let mut previous = 0;
        cache.gids(&user)?.try_for_each(|gid| {
            listed.add(name, gid);
            require(
                core::mem::replace(&mut previous, gid) < gid,
                Flaw::Memberships,
            )
        })
    })?;
    // No two ids have one hash, so a hash that comes twice is a uid that does.
    let (mut last, mut are_distinct) = (None, true);
    let indexed = Tally::of_index(&cache.users_by_uid, |hash| {
        are_distinct &= last.replace(hash) != Some(hash);
    })?;
    require(are_distinct && indexed == uids, Flaw::Index)?;
    require(Tally::of_groups(groups)? == listed, Flaw::Memberships).map(|()| counts)
}

/// Pairs of numbers, summed so that their order does not matter. Records and their index, or groups
/// and their members, are then each read straight through, where matching them up would jump about.
#[derive(Default, PartialEq, Eq)]
struct Tally {
    pairs: usize,
    sum: u64,
}

impl Tally {
    #[inline]
    fn add(&mut self, hash: u32, other: u32) {
        // The finaliser of SplitMix64, so that no two changes cancel out but by chance.
        let mut mixed = u64::from(hash) << 32 | u64::from(other);
        mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        self.sum = self.sum.wrapping_add(mixed ^ mixed >> 31);
        self.pairs += 1;
    }

    /// Of its hashes and offsets.
    fn of_index(index: &Index<'_>, mut each: impl FnMut(u32)) -> Result<Self, Flaw> {
        let mut tally = Self::default();
        let is_sound = index.walk(|hash, offset| {
            tally.add(hash, offset);
            each(hash);
        });
        require(is_sound, Flaw::Index).map(|()| tally)
    }

    /// A user has a gid once, however many of their groups share it.
    fn of_groups(mut groups: Vec<Group<'_>>) -> Result<Self, Flaw> {
        let (mut tally, mut members) = (Self::default(), Vec::new());
        groups.sort_unstable_by_key(Group::gid);
        for sharers in groups.chunk_by(|a, b| a.gid() == b.gid()) {
            let mut gid = 0;
            for group in sharers {
                let start = members.len();
                group.list_members(&mut members)?;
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
    check_each(&passwords.0, |_, _| Ok(()))
}

/// Sees that the records are in order and are found by name. `check` gets each with the hash of its
/// name and its offset.
fn check_each<'a, R: Record<'a>>(
    records: &Records<'a, R>,
    mut check: impl FnMut([u32; 2], R) -> Result<(), Flaw>,
) -> Result<(), Flaw> {
    let (mut previous, mut position, mut names) = (None, Position::default(), Tally::default());
    while let Some((record, next)) = records.next(position)? {
        let (name, offset) = (record.name(), u32::try_from(position.0));
        require(previous.replace(name) < Some(name), Flaw::Index)?;
        let (hash, offset) = (hash::of_name(name), offset.map_err(|_| Error::Damaged)?);
        names.add(hash, offset);
        check([hash, offset], record)?;
        position = next;
    }
    require(
        Tally::of_index(&records.by_name, drop)? == names,
        Flaw::Index,
    )
}

fn require(holds: bool, otherwise: Flaw) -> Result<(), Flaw> {
    holds.then_some(()).ok_or(otherwise)
}
