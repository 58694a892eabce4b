//! Comparing sorted sequences.

use std::cmp::Ordering;

use sup_cache::{Error, Record, Records};

use super::renames::Pair;

/// What differs between two sorted lists.
pub struct Difference<'a> {
    pub gone: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
}

impl<'a> Difference<'a> {
    pub fn of(before: &[&'a [u8]], after: &[&'a [u8]]) -> Self {
        let (mut gone, mut new) = (Vec::new(), Vec::new());
        for pair in merge(before.iter().copied(), after.iter().copied(), Ord::cmp) {
            match pair {
                (Some(item), None) => gone.push(item),
                (None, Some(item)) => new.push(item),
                _ => {}
            }
        }
        Self { gone, new }
    }
}

/// The records of two caches, paired by name, less the pairs that are `settled` on the way.
pub fn pairs<'a, R: Record<'a>>(
    before: Option<&Records<'a, R>>,
    after: &Records<'a, R>,
    mut settled: impl FnMut(&Pair<R>) -> Result<bool, Error>,
) -> Result<Vec<Pair<R>>, Error> {
    // An error comes before everything, so that it ends the walk at once.
    let name = |it: &Result<R, Error>| it.as_ref().ok().map(R::name);
    let before = before.into_iter().flat_map(Records::iter);
    let mut unsettled = Vec::new();
    for (old, new) in merge(before, after.iter(), |a, b| name(a).cmp(&name(b))) {
        let pair = (old.transpose()?, new.transpose()?);
        if !settled(&pair)? {
            unsettled.push(pair);
        }
    }
    Ok(unsettled)
}

/// Walks two sorted sequences side by side.
fn merge<A, B>(
    left: impl Iterator<Item = A>,
    right: impl Iterator<Item = B>,
    compare: impl Fn(&A, &B) -> Ordering,
) -> impl Iterator<Item = (Option<A>, Option<B>)> {
    let (mut left, mut right) = (left.peekable(), right.peekable());
    std::iter::from_fn(move || {
        let order = match (left.peek(), right.peek()) {
            (None, None) => return None,
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some(a), Some(b)) => compare(a, b),
        };
        Some((
            left.next_if(|_| order.is_le()),
            right.next_if(|_| order.is_ge()),
        ))
    })
}
