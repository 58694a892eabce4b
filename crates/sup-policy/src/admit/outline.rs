//! Records as digests, from which a later read tells what has changed.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use sup_io::parallel;
use sup_model::checked::Moment;
use sup_model::records::{Members, RawGroup, RawNetgroup, RawRecords, RawUser};

use super::digest::digest;
use super::duplicates::contests;

pub struct Outline {
    /// Of all but the users' ways in: their standing, expiry, shell and keys. Order does not matter.
    pub(super) frame: u64,
    /// Each user's part of that, the digest of the whole user, and the place of their record. With
    /// the same frame, the same people stand in the same order.
    pub(super) users: Vec<((u64, u64), usize)>,
    /// The digests of the origins of those who share a name or an origin. They may merge or part
    /// over any field.
    pub(super) alike: HashSet<u64>,
}

/// All that an outline needs of one user.
#[derive(Clone, Copy, PartialEq)]
pub struct UserDigests {
    /// Their part of the frame, and the whole. `None` with a password hash.
    record: Option<(u64, u64)>,
    /// Two that are alike by chance or design only keep both users from being patched.
    name: u64,
    origin: u64,
}

impl UserDigests {
    pub fn of(raw: &RawUser, now: Moment) -> Self {
        Self {
            record: user(raw, now),
            name: FixedState::default().hash_one(&raw.name),
            origin: digest(&raw.origin),
        }
    }

    pub fn of_all(users: &[RawUser], now: Moment) -> Vec<Self> {
        parallel::map(users, |it| Self::of(it, now))
    }
}

impl Outline {
    /// `None` with password hashes, which a stored directory does not have for everybody, and if
    /// two users cannot be told apart. `users` stands for the users among `records`.
    pub fn of(records: &RawRecords, users: Vec<UserDigests>) -> Option<Self> {
        let RawRecords {
            users: _,
            groups,
            netgroups,
            tables,
            findings,
            projects: _,
            cursor: _,
        } = records;
        let alike = alike(&users);
        let users = users
            .into_iter()
            .zip(0..)
            .map(|(it, place)| Some((it.record?, place)));
        let mut users = users.collect::<Option<Vec<_>>>()?;
        users.sort_unstable_by_key(|((frame, _), _)| *frame);
        let frames = Vec::from_iter(users.iter().map(|((frame, _), _)| *frame));
        frames.is_sorted_by(|a, b| a < b).then_some(())?;
        let mut others = parallel::map(groups, group);
        others.extend(netgroups.iter().map(netgroup));
        others.extend(tables.subids.iter().map(digest));
        others.extend(tables.mounts.iter().map(digest));
        others.extend(tables.sudo_rules.iter().map(digest));
        others.extend(tables.host_rules.iter().map(digest));
        others.extend(findings.iter().map(|it| digest(format!("{it:?}"))));
        others.sort_unstable();
        Some(Self {
            frame: digest((frames, others)),
            users,
            alike,
        })
    }
}

fn alike(users: &[UserDigests]) -> HashSet<u64> {
    let by_name = contests(users.iter().map(|it| Some(it.name)));
    let by_origin = contests(users.iter().map(|it| Some(it.origin)));
    let places = by_name.into_iter().chain(by_origin).flatten();
    places.map(|it| users[it].origin).collect()
}

/// Their part of the frame, and the whole.
pub(super) fn user(user: &RawUser, now: Moment) -> Option<(u64, u64)> {
    let RawUser {
        origin,
        handle,
        stable_id,
        name,
        email,
        uid,
        gid,
        gecos,
        home,
        shell,
        strays,
        alternatives,
        expiry,
        inactive,
        bar,
        keys,
        passwords,
        flaw,
    } = user;
    let flaw = flaw.as_ref().map(|it| format!("{it:?}"));
    let frame = digest((
        (origin, handle, stable_id, name, email, uid, gid),
        (gecos, home, strays.in_home, alternatives, flaw),
    ));
    let expiry = expiry.map(|it| (it.second(), it <= now));
    let whole = digest((frame, shell, strays.in_shell, expiry, inactive, bar, keys));
    passwords.is_empty().then_some((frame, whole))
}

fn group(group: &RawGroup) -> u64 {
    let RawGroup {
        origin,
        handle,
        stable_id,
        name,
        gid,
        alternatives,
        members,
        may_grant,
    } = group;
    let Members {
        names,
        handles,
        unknown,
        is_wider,
    } = members;
    digest((
        (origin, handle, stable_id, name, gid, alternatives),
        (names, handles, unknown, is_wider, may_grant),
    ))
}

fn netgroup(netgroup: &RawNetgroup) -> u64 {
    let RawNetgroup {
        origin,
        name,
        triples,
        netgroups,
    } = netgroup;
    digest((origin, name, triples, netgroups))
}
