//! Records that claim the same name or id. Identical ones merge. Of the others the one that the
//! ledger knows stays, and if it knows none, none does.

use std::hash::Hash;
use std::mem;

use sup_model::checked::fold_case;
use sup_model::findings::Problem;
use sup_model::index::Index;
use sup_model::origin::Origin;

use super::candidate::Candidate;
use crate::ledger::{Holder, Register};

/// The first bytes of a name, as a number that sorts as they do.
fn sort_key(name: &[u8]) -> u64 {
    let mut start = [0; 8];
    (start.iter_mut().zip(name)).for_each(|(to, byte)| *to = *byte);
    u64::from_be_bytes(start)
}

/// A candidate is large, so their places are sorted, and then each is moved only once.
fn sort<T>(candidates: &mut [Candidate<T>]) {
    let mut keys = Vec::from_iter((0..).take(candidates.len()).map(|place| (0, place)));
    sort_from(0, &mut keys, candidates);
    let mut sources = Vec::from_iter(keys.iter().map(|it| it.1));
    drop(keys);
    for start in (0..).take(sources.len()) {
        let mut place = start;
        loop {
            let source = mem::replace(&mut sources[place as usize], place);
            if source == start {
                break;
            }
            candidates.swap(place as usize, source as usize);
            place = source;
        }
    }
}

/// Sorts the places of names that are alike up to their byte `start`. Each has room for a key.
fn sort_from<T>(start: usize, keys: &mut [(u64, u32)], candidates: &[Candidate<T>]) {
    const MOST_BYTES: usize = 32;
    let order = |place: u32| {
        let it = &candidates[place as usize];
        (&it.source_name, it.claimed_id, &it.stable_id, &it.origin)
    };
    if start == MOST_BYTES || keys.len() <= 2 {
        return keys.sort_unstable_by_key(|it| (order(it.1), it.1));
    }
    for (key, place) in keys.iter_mut() {
        let name = candidates[*place as usize].source_name.as_bytes();
        *key = sort_key(name.get(start..).unwrap_or_default());
    }
    keys.sort_unstable_by_key(|it| it.0);
    let ties = keys.chunk_by_mut(|a, b| a.0 == b.0);
    (ties.filter(|it| it.len() > 1)).for_each(|it| sort_from(start + 8, it, candidates));
}

/// Also puts the candidates in an order that does not depend on their arrival.
pub fn merge_twins<T: PartialEq>(candidates: &mut Vec<Candidate<T>>) {
    sort(candidates);
    // Without an id, two who look alike may well be two people.
    let are_alike = |a: &Candidate<T>, b: &Candidate<T>| {
        (&a.source_name, a.claimed_id) == (&b.source_name, b.claimed_id)
            && (a.claimed_id.is_some() || a.stable_id == b.stable_id && !a.source_name.is_empty())
    };
    let mut is_copy = Vec::with_capacity(candidates.len());
    for alike in candidates.chunk_by_mut(are_alike) {
        for place in 0..alike.len() {
            let (earlier, rest) = alike.split_at_mut(place);
            let twin = earlier
                .iter_mut()
                .find(|it| it.record.is_ok() && it.record == rest[0].record);
            is_copy.push(
                twin.map(|twin| twin.handles.append(&mut rest[0].handles))
                    .is_some(),
            );
        }
    }
    let mut is_copy = is_copy.into_iter();
    candidates.retain(|_| is_copy.next() != Some(true));
}

/// The sets of places that share a key.
pub fn contests<K: Hash + Eq>(keys: impl ExactSizeIterator<Item = Option<K>>) -> Vec<Vec<usize>> {
    let keyed = keys
        .enumerate()
        .filter_map(|(place, key)| Some((key?, place)));
    let index = Index::from_iter(keyed);
    index.shared().map(Vec::from_iter).collect()
}

pub fn settle_stable_ids<T>(candidates: &mut [Candidate<T>]) {
    let contests = contests(candidates.iter().map(Candidate::stable_id));
    for rivals in contests {
        refuse_all_but(None, &rivals, candidates, |_, other| {
            Problem::DuplicateStableId(other)
        });
    }
}

pub fn settle_uids<T>(candidates: &mut [Candidate<T>], register: &Register) {
    for rivals in contests(candidates.iter().map(|it| it.claimed_id)) {
        let stays = known(&rivals, candidates, register, |it, holder| {
            it.claimed_id == Some(holder.id)
        });
        let problem =
            |it: &Candidate<T>, other| Problem::DuplicateUid(it.claimed_id.unwrap_or(0), other);
        refuse_all_but(stays, &rivals, candidates, problem);
    }
}

/// Among those for whom `name_of` gives a name.
pub fn settle_names<T>(
    candidates: &mut [Candidate<T>],
    register: &Register,
    name_of: impl Fn(&Candidate<T>) -> Option<&str>,
) {
    let names = candidates
        .iter()
        .map(|it| name_of(it).filter(|name| !name.is_empty()).map(fold_case));
    for rivals in contests(names) {
        let has_it = |it: &Candidate<T>, holder: &Holder| {
            holder.state.holds_name() && name_of(it).is_some_and(|name| holder.is_called(name))
        };
        let stays = known(&rivals, candidates, register, has_it);
        refuse_all_but(stays, &rivals, candidates, |_, other| {
            Problem::DuplicateName(other)
        });
    }
}

/// The one rival who has what they contend for, or else the only one whom the ledger knows at all.
fn known<T>(
    rivals: &[usize],
    candidates: &[Candidate<T>],
    register: &Register,
    has_it: impl Fn(&Candidate<T>, &Holder) -> bool,
) -> Option<usize> {
    let known = rivals
        .iter()
        .filter_map(|&place| Some((place, &register[candidates[place].holder?])));
    let (owners, others): (Vec<_>, Vec<_>) =
        known.partition(|&(place, holder)| has_it(&candidates[place], holder));
    match (&owners[..], &others[..]) {
        (&[(place, _)], _) | ([], &[(place, _)]) => {
            Some(place).filter(|&it| !candidates[it].is_doubtful)
        }
        _ => None,
    }
}

/// Each refusal points to another of the rivals.
fn refuse_all_but<T>(
    stays: Option<usize>,
    rivals: &[usize],
    candidates: &mut [Candidate<T>],
    problem: impl Fn(&Candidate<T>, Origin) -> Problem,
) {
    for &place in rivals.iter().filter(|&&place| Some(place) != stays) {
        let other = stays.or_else(|| rivals.iter().copied().find(|&other| other != place));
        let problem = problem(
            &candidates[place],
            candidates[other.unwrap_or(place)].origin.clone(),
        );
        candidates[place].refuse(problem);
    }
}
