//! Records as digests, from which a later read tells what has changed.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use foldhash::HashSet;
use sup_io::parallel;
use sup_model::checked::Moment;
use sup_model::origin::Origin;
use sup_model::records::{Members, RawGroup, RawNetgroup, RawRecords, RawUser};

use super::duplicates::contests;

pub struct Outline {
    /// Of all but the users' ways in: their standing, expiry, shell and keys. Order does not matter.
    pub(super) frame: u64,
    /// Each user's part of that, the digest of the whole user, and the place of their record. With
    /// the same frame, the same people stand in the same order.
    pub(super) users: Vec<((u64, u64), usize)>,
    /// The origins of those who share a name or an origin. They may merge or part over any field.
    pub(super) alike: HashSet<Origin>,
}

impl Outline {
    /// `None` with password hashes, which a stored directory does not have for everybody, and if
    /// two users cannot be told apart.
    pub fn of(records: &RawRecords, now: Moment) -> Option<Self> {
        let RawRecords {
            users,
            groups,
            netgroups,
            tables,
            findings,
            projects: _,
            cursor: _,
        } = records;
        let alike = alike(users);
        let users = parallel::map(users, |it| user(it, now));
        let users = users
            .into_iter()
            .zip(0..)
            .map(|(it, place)| Some((it?, place)));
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

fn alike(users: &[RawUser]) -> HashSet<Origin> {
    let by_name = contests(users.iter().map(|it| Some(&it.name)));
    let by_origin = contests(users.iter().map(|it| Some(&it.origin)));
    let places = by_name.into_iter().chain(by_origin).flatten();
    places.map(|it| users[it].origin.clone()).collect()
}

/// SipHash, since people choose some of their record, and must not be able to hide a change in the
/// rest. They could make two digests alike, so each is only compared with an earlier one of its own
/// record. Another release may give other digests, which costs one whole admission.
pub(super) fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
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
