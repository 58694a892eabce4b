//! The record of whose processes are still to end, and making it anew once it is lost.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sup_cache::{Cache, Grant};
use sup_engine::Live;
use sup_model::overrides::Override;
use sup_policy::access::Access;
use sup_policy::refusals::{Deferral, LostGrant};
use sup_store::{Key, Store, StoreError, Writer};

use crate::error::NodeError;
use crate::former_users;
use crate::process;

/// In the state folder for as long as there is a record, so that its loss is noticed.
const MARK_FILE: &str = "revoking";

/// By uid.
pub type Pending = BTreeMap<u32, Revocation>;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Revocation {
    pub name: String,
    pub had_sudo: bool,
    /// Their groups that went away as a whole, which a refusal may explain.
    lost_groups: Vec<String>,
    /// A refused record is no departure. It waits until it is mended, or turns out to be one.
    #[serde(rename = "excuse")]
    pub deferral: Option<Deferral>,
    /// The deferral is all that keeps them: the source lists them in no group.
    #[serde(default)]
    pub has_left_every_group: bool,
    /// Theirs before or after a renumbering.
    #[serde(default)]
    other_uids: BTreeSet<u32>,
    #[serde(default)]
    pub stage: Stage,
    /// A lock or the end of a grant has caused it, so no refusal defers it.
    #[serde(default)]
    is_certain: bool,
    /// A lock that ends their work stands. Each run takes that from the list of locks.
    #[serde(skip)]
    pub ends_work: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    #[default]
    Due,
    /// KILL has reached all their processes. What they start from now on is no business of SUP's.
    Signalled,
    /// The record was lost. No process is ended on a guess.
    Guessed,
}

pub fn is_pending(store: &Store) -> bool {
    store.has(Key::Revocations) || store.state_dir().join(MARK_FILE).exists()
}

/// If it is lost, all who have processes and may have been in it.
pub fn load(live: Live<'_>) -> Result<(Pending, Option<StoreError>), NodeError> {
    match live.store.get::<Pending>(Key::Revocations) {
        Ok(pending) if !pending.is_empty() || !is_pending(live.store) => Ok((pending, None)),
        lost => Ok((guess(live)?, lost.err())),
    }
}

fn guess(live: Live<'_>) -> Result<Pending, NodeError> {
    let mut uids = BTreeSet::from_iter(process::all()?.map(|it| it.sudoer().unwrap_or(it.uid)));
    let mut sudoers = BTreeSet::<u32>::new();
    former_users::in_caches(live.store, |cache| {
        sudoers.extend(
            uids.iter()
                .filter(|&&uid| grant_of(uid, cache) >= Grant::Sudo),
        );
    });
    uids.retain(|uid| sudoers.contains(uid) || grant_of(*uid, &live.wanted.cache) < Grant::Login);
    let guessed = former_users::names(&uids, live.store)
        .into_iter()
        .map(|(uid, name)| {
            let revocation = Revocation {
                name,
                had_sudo: sudoers.contains(&uid),
                stage: Stage::Guessed,
                ..Revocation::default()
            };
            (uid, revocation)
        });
    Ok(guessed.collect())
}

pub fn save(pending: &Pending, writer: &Writer) -> Result<(), StoreError> {
    if pending.is_empty() {
        writer.remove_file(MARK_FILE)?;
        return writer.remove(Key::Revocations);
    }
    writer.set(Key::Revocations, pending)?;
    writer.write_file(MARK_FILE, b"")
}

/// Adds this run's, and judges all by what the source says now.
pub fn with_demotions(mut pending: Pending, access: &Access, live: Live<'_>) -> Pending {
    let mut lost_groups = live.plan.lost_groups();
    for demotion in &live.plan.demotions {
        let mut groups = lost_groups.remove(&*demotion.name).unwrap_or_default();
        let earlier = pending.remove(&demotion.uid).unwrap_or_default();
        groups.extend(earlier.lost_groups);
        groups.sort_unstable();
        groups.dedup();
        let revocation = Revocation {
            name: demotion.name.clone(),
            had_sudo: earlier.had_sudo || demotion.had_sudo,
            deferral: (demotion.is_parked || !groups.is_empty()).then_some(Deferral::Unknown),
            has_left_every_group: false,
            lost_groups: groups,
            other_uids: earlier.other_uids,
            stage: Stage::Due,
            is_certain: earlier.is_certain && earlier.stage == Stage::Due || demotion.ends_a_grant,
            ends_work: false,
        };
        pending.insert(demotion.uid, revocation);
    }
    for (&uid, it) in pending.iter_mut().filter(|(_, it)| it.stage == Stage::Due) {
        it.is_certain |= live.overrides.parks(uid);
        it.deferral.take_if(|_| it.is_certain);
    }
    let Some(fetched) = live.fetched().filter(|_| !pending.is_empty()) else {
        return pending;
    };
    for (uid, other) in fetched.directory.lineage.other_uids() {
        (pending.get_mut(&uid)).map(|it| it.other_uids.insert(other));
    }
    let refusals = fetched.refusals();
    let refusals = refusals.under(access);
    let is_open = |it: &Revocation| it.stage == Stage::Due && !it.is_certain;
    for (&uid, it) in pending.iter_mut().filter(|(_, it)| is_open(it)) {
        let lost = LostGrant {
            uid,
            name: &it.name,
            groups: &it.lost_groups,
            had: it.had(),
        };
        (it.deferral, it.has_left_every_group) = (
            refusals.deferral(&lost),
            refusals.has_left_every_group(&lost),
        );
    }
    pending
}

/// Makes them due, whatever they were.
pub fn add_lock(pending: &mut Pending, lock: &Override) {
    pending.retain(|uid, it| *uid == lock.uid || it.ends_work || !lock.is_about(*uid));
    let it = pending.entry(lock.uid).or_default();
    it.name.clone_from(&lock.name);
    it.other_uids.extend(&lock.other_uids);
    (it.stage, it.deferral, it.ends_work) = (Stage::Due, None, true);
}

pub fn grant_of(uid: u32, cache: &Cache<'_>) -> Grant {
    let user = cache.user_by_uid(uid).ok().flatten();
    let account = user.and_then(|user| cache.account(&user).ok());
    account.map_or(Grant::Parked, |account| account.grant)
}

impl Revocation {
    pub fn had(&self) -> Grant {
        if self.had_sudo {
            Grant::Sudo
        } else {
            Grant::Login
        }
    }

    /// `uid` is its own.
    pub fn uids(&self, uid: u32) -> impl Iterator<Item = u32> {
        [uid].into_iter().chain(self.other_uids.iter().copied())
    }
}
