//! Pairs each account in one cache with the same account in the other, through renames.

use std::collections::HashMap;

use sup_cache::{Group, Record, User};
use sup_model::lineage::Lineage;

pub type Pair<R> = (Option<R>, Option<R>);

/// From pairs by name. A newcomer who takes a leaver's name is not that leaver.
pub(super) fn users<'a>(
    lineage: &Lineage,
    by_name: impl Iterator<Item = Pair<User<'a>>>,
) -> Vec<Pair<User<'a>>> {
    let is_same = |old: &User<'_>, new: &User<'_>| {
        let (old, new) = (old.uid(), new.uid());
        old == new || lineage.renumbered.contains(&(old.min(new), old.max(new)))
    };
    let lasting_id =
        |old: &User<'_>| Some(old.uid()).filter(|&uid| !lineage.has_given_up(uid, old.name()));
    with_renames(by_name, is_same, lasting_id, User::uid)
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
