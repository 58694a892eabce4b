//! `subid_pool`, cut into ranges.

use std::ops::RangeInclusive;

use sup_model::tables::subids::Span;

/// Those that meet nothing that is `taken`, ascending. Each starts a multiple of `size` into the pool.
pub fn free_spans(
    pool: &RangeInclusive<u32>,
    size: u32,
    mut taken: Vec<RangeInclusive<u32>>,
) -> impl DoubleEndedIterator<Item = Span> + use<> {
    let (start, end, step) = (
        u64::from(*pool.start()),
        u64::from(*pool.end()) + 1,
        u64::from(size),
    );
    taken.sort_unstable_by_key(|it| *it.start());
    let taken = taken
        .into_iter()
        .map(|it| (u64::from(*it.start()), u64::from(*it.end()) + 1));
    let (mut from, mut slots) = (start, Vec::new());
    for (first, beyond) in taken.chain([(end, end)]) {
        let until = first.min(end);
        if from < until {
            slots.push((from - start).div_ceil(step)..(until - start) / step);
        }
        from = from.max(beyond);
    }
    let slots = slots.into_iter().flatten();
    slots.filter_map(move |slot| Span::new(u32::try_from(start + slot * step).ok()?, size))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use sup_model::tables::subids::overlap;

    use super::*;
    use crate::fixtures::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn they_are_the_slots_that_meet_nothing(
            low in prop::sample::select(vec![65_500, u32::MAX - 99]),
            (from, length, size) in (0..40u32, 0..60u32, 1..9u32),
            taken in prop::collection::vec((0..90u32, 0..9u32), 0..6),
        ) {
            let pool = low + from..=(low + from).saturating_add(length + 9);
            let taken = Vec::from_iter(taken.iter().map(|(at, more)| low + at..=low + at + more));
            let slots = pool.clone().step_by(size as usize).filter_map(|it| Span::new(it, size));
            let free = slots.filter(|it| {
                it.last() <= *pool.end() && !taken.iter().any(|other| overlap(other, &it.ids()))
            });
            let expected = Vec::from_iter(free);
            prop_assert_eq!(Vec::from_iter(free_spans(&pool, size, taken)), expected);
        }
    }
}
