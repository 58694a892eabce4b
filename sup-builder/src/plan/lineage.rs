//! Which account in one cache is which in the other.
//!
//! A uid is a person, whatever their name, except where the ledger says otherwise.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use sup_cache::{Group, Record, User};

use crate::ledger::Book;

pub type Pair<R> = (Option<R>, Option<R>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lineage {
    /// Two uids of one person, the lower first.
    renumbered: BTreeSet<(u32, u32)>,
    /// Uids that were released, each with the name of who held it.
    released: BTreeSet<(u32, Vec<u8>)>,
}

impl Lineage {
    pub fn of(book: &Book) -> Self {
        let moves = book.users.iter().flat_map(|it| {
            it.former_ids
                .iter()
                .map(|&old| (old.min(it.id), old.max(it.id)))
        });
        let released = book.notes.released_uids.iter();
        Self {
            renumbered: moves.collect(),
            released: released
                .map(|(uid, name)| (*uid, name.clone().into()))
                .collect(),
        }
    }

    /// Each uid of a renumbered person, with another of theirs.
    pub fn other_uids(&self) -> impl Iterator<Item = (u32, u32)> {
        (self.renumbered.iter()).flat_map(|&(low, high)| [(low, high), (high, low)])
    }

    pub fn has_given_up(&self, uid: u32, name: &[u8]) -> bool {
        self.released.contains(&(uid, name.into()))
    }

    /// From pairs by name. A newcomer who takes a leaver's name is not that leaver.
    pub(super) fn users<'a>(
        &self,
        by_name: impl Iterator<Item = Pair<User<'a>>>,
    ) -> Vec<Pair<User<'a>>> {
        let is_same = |old: &User<'_>, new: &User<'_>| {
            let (old, new) = (old.uid(), new.uid());
            old == new || self.renumbered.contains(&(old.min(new), old.max(new)))
        };
        let lasting_id =
            |old: &User<'_>| Some(old.uid()).filter(|&uid| !self.has_given_up(uid, old.name()));
        with_renames(by_name, is_same, lasting_id, User::uid)
    }
}

/// From pairs by name.
pub(super) fn groups<'a>(by_name: impl Iterator<Item = Pair<Group<'a>>>) -> Vec<Pair<Group<'a>>> {
    with_renames(by_name, |_, _| true, |old| Some(old.gid()), Group::gid)
}

/// Pairs by id those that have no partner of their name. The result is in name order.
fn with_renames<'a, R: Record<'a>>(
    by_name: impl Iterator<Item = Pair<R>>,
    is_same: impl Fn(&R, &R) -> bool,
    old_id: impl Fn(&R) -> Option<u32>,
    new_id: impl Fn(&R) -> u32,
) -> Vec<Pair<R>> {
    let mut pairs = Vec::new();
    for pair in by_name {
        match pair {
            (Some(old), Some(new)) if !is_same(&old, &new) => {
                pairs.extend([(Some(old), None), (None, Some(new))])
            }
            pair => pairs.push(pair),
        }
    }
    let gone = pairs
        .iter()
        .enumerate()
        .filter_map(|(place, pair)| match pair {
            (Some(old), None) => Some((old_id(old)?, place)),
            _ => None,
        });
    let mut gone: HashMap<u32, usize> = gone.collect();
    for place in 0..pairs.len() {
        if let (None, Some(new)) = &pairs[place]
            && let Some(old_place) = gone.remove(&new_id(new))
        {
            pairs[place].0 = pairs[old_place].0.take();
        }
    }
    pairs.retain(|(old, new)| old.is_some() || new.is_some());
    pairs
}
