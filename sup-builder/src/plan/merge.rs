//! Comparing sorted sequences.

use std::cmp::Ordering;

use sup_cache::{Error, Record, Records};

/// What differs between two sorted lists.
pub struct Turnover<'a> {
    pub gone: Vec<&'a [u8]>,
    pub new: Vec<&'a [u8]>,
}

impl<'a> Turnover<'a> {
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

/// The records of two caches, paired by name.
pub fn pairs<'a, 'b, A: Record<'a>, B: Record<'b>>(
    before: Option<&Records<'a, A>>,
    after: &Records<'b, B>,
) -> Result<impl Iterator<Item = (Option<A>, Option<B>)>, Error> {
    let before = before
        .into_iter()
        .flat_map(Records::iter)
        .collect::<Result<Vec<A>, _>>()?;
    let after = after.iter().collect::<Result<Vec<B>, _>>()?;
    Ok(merge(before.into_iter(), after.into_iter(), |a, b| {
        a.name().cmp(b.name())
    }))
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
