//! A hash table that is also a sorted array.
//!
//! Slots are in order of (hash, key), each entry lies at or after the home slot of its hash, and
//! a gap repeats the entry that follows it. So a key is nearly always within one short window,
//! and a binary search finds it when it is not.

use core::cmp::Ordering;

use crate::bytes::{Word, take_run};
use crate::error::Error;

/// The slots that a lookup reads at once.
const WINDOW: usize = 4;
/// The offset in the slots after the last entry.
const NO_RECORD: u32 = u32::MAX;

type Slot = [u8; 8];

#[inline(always)]
fn hash_and_offset(slot: &Slot) -> (u32, u32) {
    let [a, b, c, d, e, f, g, h] = *slot;
    (
        u32::from_le_bytes([a, b, c, d]),
        u32::from_le_bytes([e, f, g, h]),
    )
}

#[inline(always)]
fn home(hash: u32, homes: u32) -> usize {
    ((u64::from(hash) * u64::from(homes)) >> 32) as usize
}

#[derive(Clone, Copy)]
pub(crate) struct Index<'a> {
    /// Read only when it is needed, since each page that a process touches costs it a fault.
    homes: &'a Word,
    slots: &'a [Slot],
}

/// What the first window of slots says about a hash.
pub(crate) enum Probe {
    Absent,
    /// The offset of the first record with that hash.
    Candidate(u32),
    /// Only [`Index::search`] can tell.
    Further,
}

impl<'a> Index<'a> {
    pub(crate) fn open(section: &'a [u8]) -> Result<Self, Error> {
        let ([homes, _reserved], slots) = take_run(section, 2)? else {
            return Err(Error::Damaged);
        };
        let slots = slots.as_chunks().0;
        Ok(Self { homes, slots })
    }

    #[inline(always)]
    fn homes(&self) -> u32 {
        u32::from_le_bytes(*self.homes)
    }

    fn has_every_home(&self) -> bool {
        (1..=self.slots.len().saturating_sub(WINDOW)).contains(&(self.homes() as usize))
    }

    #[inline(always)]
    fn slots_from_home(&self, hash: u32) -> &'a [Slot] {
        self.slots
            .get(home(hash, self.homes())..)
            .unwrap_or_default()
    }

    #[inline(always)]
    pub(crate) fn probe(&self, hash: u32) -> Probe {
        let Some(window) = self.slots_from_home(hash).first_chunk::<WINDOW>() else {
            return Probe::Further;
        };
        // Counted, not searched: where in the window a key lies is a branch nobody can predict.
        let [first, second, third, _] = window;
        let is_before = |slot| usize::from(hash_and_offset(slot).0 < hash);
        let passed = is_before(first) + is_before(second) + is_before(third);
        match window.get(passed).map(hash_and_offset) {
            Some((found, offset)) if found == hash && offset != NO_RECORD => {
                Probe::Candidate(offset)
            }
            Some((found, _)) if found >= hash => Probe::Absent,
            _ => Probe::Further,
        }
    }

    /// Finds a record's offset in O(log n). `compare` orders the key of the record at an offset
    /// against the wanted one.
    #[inline(never)]
    pub(crate) fn search(
        &self,
        hash: u32,
        compare: &dyn Fn(u32) -> Result<Ordering, Error>,
    ) -> Result<Option<u32>, Error> {
        if !self.has_every_home() {
            return Err(Error::Damaged);
        }
        let slots = self.slots_from_home(hash);
        // The entry is almost surely near, so find a close upper bound first.
        let mut high = WINDOW;
        while (slots.get(high)).is_some_and(|slot| hash_and_offset(slot).0 <= hash) {
            high = high.saturating_mul(2);
        }
        let (mut low, mut high) = (0, high.min(slots.len()));
        while low < high {
            let middle = low.midpoint(high);
            let (found, offset) = hash_and_offset(slots.get(middle).ok_or(Error::Damaged)?);
            let order = match found.cmp(&hash) {
                Ordering::Equal if offset == NO_RECORD => Ordering::Greater,
                Ordering::Equal => compare(offset)?,
                unequal => unequal,
            };
            match order {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => return Ok(Some(offset)),
            }
        }
        Ok(None)
    }
}

#[cfg(feature = "write")]
impl Index<'_> {
    /// Gives each hash with its offset, and says whether a lookup finds them all: the slots are in
    /// order, and no entry lies wholly before its home.
    pub(crate) fn walk(&self, mut each: impl FnMut(u32, u32)) -> bool {
        let (mut last, mut is_sound) = ((u32::MAX, NO_RECORD), self.has_every_home());
        for (place, slot) in self.slots.iter().enumerate().rev() {
            let entry @ (hash, offset) = hash_and_offset(slot);
            if entry != last {
                is_sound &= entry < last && place >= home(hash, self.homes());
                each(hash, offset);
                last = entry;
            }
        }
        is_sound
    }
}

#[cfg(feature = "write")]
pub(crate) mod write {
    use alloc::vec::Vec;

    use super::{NO_RECORD, WINDOW, home};
    use crate::words::{WriteError, push_words, word};

    /// As one number, two are compared without a branch.
    pub(crate) fn sort(entries: &mut [(u32, u32)]) {
        entries.sort_unstable_by_key(|&(hash, offset)| u64::from(hash) << 32 | u64::from(offset));
    }

    /// Builds a section from (hash, offset) pairs. Records lie in name order, so sorting by offset
    /// puts names that share a hash in order too.
    pub(crate) fn append(
        file: &mut Vec<u8>,
        mut entries: Vec<(u32, u32)>,
    ) -> Result<(), WriteError> {
        sort(&mut entries);
        let homes = word(entries.len() * 2 + 1)?;
        push_words(file, [homes, 0]);
        let mut filled = 0;
        for (hash, offset) in entries {
            let end = filled.max(home(hash, homes)) + 1;
            (filled..end).for_each(|_| push_words(file, [hash, offset]));
            filled = end;
        }
        let end = filled.max(homes as usize) + WINDOW;
        (filled..end).for_each(|_| push_words(file, [u32::MAX, NO_RECORD]));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use core::cell::Cell;

    use super::*;

    #[test]
    fn keys_that_all_collide_are_found_in_logarithmic_time() -> Result<(), Error> {
        for hash in [0, 12345, u32::MAX] {
            let entries = (0..10_000).map(|n| (hash, n * 2)).collect();
            let mut section = alloc::vec::Vec::new();
            write::append(&mut section, entries).map_err(|_| Error::Damaged)?;
            let index = Index::open(&section)?;
            for wanted in 0..20_001 {
                let comparisons = Cell::new(0);
                let found = index.search(hash, &|offset| {
                    comparisons.set(comparisons.get() + 1);
                    Ok(offset.cmp(&wanted))
                })?;
                let is_stored = wanted % 2 == 0 && wanted < 20_000;
                assert_eq!(found, is_stored.then_some(wanted));
                assert!(comparisons.get() <= 16);
            }
        }
        Ok(())
    }
}
