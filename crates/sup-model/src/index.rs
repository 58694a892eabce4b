//! A hash table that is built once, and costs about the same for each key at any size.
//!
//! A large table does not fit the processor's cache, so each step of a lookup waits for memory. This
//! one takes each step for a batch of keys before the next step for any, and the waits overlap.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash};
use std::hint::black_box;
use std::iter;

use foldhash::quality::RandomState;

const BATCH: usize = 64;

/// A key may have several values, which keep their order.
pub struct Index<K, V> {
    entries: Vec<Entry<K, V>>,
    /// 0, or the number of a key's first entry, with a part of its hash in the bits that are left.
    slots: Vec<u32>,
    number_mask: u32,
    /// The slots of the keys that have several values.
    shared: Vec<usize>,
    hasher: RandomState,
}

/// They are numbered from 1.
#[repr(C)]
struct Entry<K, V> {
    key: K,
    value: V,
    /// The number of the next with this key, or 0.
    next: u32,
}

/// How far the search for a hash has got.
#[derive(Clone, Copy)]
struct Probe {
    slot: usize,
    tag: u32,
}

/// Those of one key.
pub struct Values<'a, K, V> {
    entries: &'a [Entry<K, V>],
    next: u32,
}

impl<K, V: Copy> Iterator for Values<'_, K, V> {
    type Item = V;

    #[inline]
    fn next(&mut self) -> Option<V> {
        let entry = self.entries.get(self.next.checked_sub(1)? as usize)?;
        self.next = entry.next;
        Some(entry.value)
    }
}

impl<K: Hash + Eq, V: Copy> FromIterator<(K, V)> for Index<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter();
        let (least, most) = pairs.size_hint();
        let mut entries = Vec::with_capacity(most.unwrap_or(least));
        entries.extend(pairs.map(|(key, value)| Entry {
            key,
            value,
            next: 0,
        }));
        // `max_records` keeps any list far shorter.
        let count = u32::try_from(entries.len()).unwrap_or(u32::MAX);
        let mut index = Self {
            slots: vec![0; 2 * entries.len() + 1],
            number_mask: u32::MAX >> (count | 1).leading_zeros(),
            entries,
            shared: Vec::new(),
            hasher: RandomState::default(),
        };
        // From the last, since each is put before the others of its key.
        let (mut numbers, mut batch) = ((1..=count).rev(), Vec::new());
        while numbers.size_hint().0 > 0 {
            let start = |number| (number, index.start(&index.entries[number as usize - 1].key));
            batch.extend(numbers.by_ref().take(BATCH).map(start));
            fetch(batch.iter().map(|it| index.slots[it.1.slot]));
            (batch.drain(..)).for_each(|(number, probe)| index.insert(number, probe));
        }
        index
    }
}

impl<K: Hash + Eq, V: Copy> Index<K, V> {
    /// `key` must hash as an equal `K` does.
    pub fn get<Q: Hash>(&self, key: Q) -> Values<'_, K, V>
    where
        K: PartialEq<Q>,
    {
        self.values(self.slot_of(&key, self.start(&key)))
    }

    /// As `get` for many keys, each of which comes with an item of the caller's.
    pub fn get_each<Q: Hash, T>(
        &self,
        mut sought: impl Iterator<Item = (Q, T)>,
    ) -> impl Iterator<Item = (T, Values<'_, K, V>)>
    where
        K: PartialEq<Q>,
    {
        let mut batch = VecDeque::new();
        iter::from_fn(move || {
            if batch.is_empty() {
                let next = sought.by_ref().take(BATCH);
                batch.extend(next.map(|(key, item)| (self.start(&key), key, item)));
                fetch(batch.iter().map(|it| self.slots[it.0.slot]));
                (batch.iter_mut()).for_each(|it| it.0 = self.skip_other_tags(it.0));
                fetch(batch.iter().map(|it| self.both_ends(it.0.slot)));
            }
            let (probe, key, item) = batch.pop_front()?;
            Some((item, self.values(self.slot_of(&key, probe))))
        })
    }

    /// The values of each key that has several, in no order of keys.
    pub fn shared(&self) -> impl Iterator<Item = Values<'_, K, V>> {
        self.shared.iter().map(|&slot| self.values(slot))
    }

    fn insert(&mut self, number: u32, probe: Probe) {
        let slot = self.slot_of(&self.entries[number as usize - 1].key, probe);
        let next = self.number_in(slot);
        if next != 0 && self.entries[next as usize - 1].next == 0 {
            self.shared.push(slot);
        }
        self.entries[number as usize - 1].next = next;
        self.slots[slot] = probe.tag | number;
    }

    #[expect(clippy::cast_possible_truncation, reason = "takes parts of a hash")]
    fn start(&self, key: &impl Hash) -> Probe {
        let hash = self.hasher.hash_one(key);
        Probe {
            slot: ((u128::from(hash) * self.slots.len() as u128) >> 64) as usize,
            tag: hash as u32 & !self.number_mask,
        }
    }

    /// The one that has `key`, or else the free one that would.
    fn slot_of<Q>(&self, key: &Q, mut probe: Probe) -> usize
    where
        K: PartialEq<Q>,
    {
        loop {
            probe = self.skip_other_tags(probe);
            match self.number_in(probe.slot).checked_sub(1) {
                Some(place) if self.entries[place as usize].key != *key => probe = self.step(probe),
                _ => return probe.slot,
            }
        }
    }

    fn skip_other_tags(&self, mut probe: Probe) -> Probe {
        loop {
            let found = self.slots[probe.slot];
            if found & !self.number_mask == probe.tag || found == 0 {
                return probe;
            }
            probe = self.step(probe);
        }
    }

    fn step(&self, probe: Probe) -> Probe {
        let next = probe.slot + 1;
        let slot = if next == self.slots.len() { 0 } else { next };
        Probe { slot, ..probe }
    }

    /// An entry may lie across two lines of the cache. It starts where the one before it ends.
    fn both_ends(&self, slot: usize) -> u32 {
        let number = self.number_in(slot) as usize;
        let end = |back| (self.entries.get(number.wrapping_sub(back))).map_or(0, |it| it.next);
        end(1) ^ end(2)
    }

    fn number_in(&self, slot: usize) -> u32 {
        self.slots[slot] & self.number_mask
    }

    fn values(&self, slot: usize) -> Values<'_, K, V> {
        Values {
            entries: &self.entries,
            next: self.number_in(slot),
        }
    }
}

/// Reads them only to have them in the cache.
fn fetch(words: impl Iterator<Item = u32>) {
    black_box(words.fold(0, |all, word| all ^ word));
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_answers_as_a_map_of_lists_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in [0, 1, 2, 3, 4, BATCH - 1, BATCH, BATCH + 1, 255, 256, 5000] {
            let pairs = Vec::from_iter((0..count).map(|value| (rng.usize(..count), value)));
            let mut lists = BTreeMap::<_, Vec<_>>::new();
            (pairs.iter()).for_each(|it| lists.entry(it.0).or_default().push(it.1));
            let index = Index::from_iter(pairs);

            let found = Vec::from_iter(index.get_each((0..=count).map(|key| (key, key))));
            assert!(found.iter().map(|it| it.0).eq(0..=count));
            for (key, values) in found {
                let expected = lists.get(&key).cloned().unwrap_or_default();
                assert_eq!(Vec::from_iter(values), expected);
                assert_eq!(Vec::from_iter(index.get(key)), expected);
            }
            let mut shared = Vec::from_iter(index.shared().map(Vec::from_iter));
            let mut expected = Vec::from_iter(lists.into_values().filter(|it| it.len() > 1));
            shared.sort();
            expected.sort();
            assert_eq!(shared, expected);
        }
    }

    #[test]
    fn keys_with_one_hash_stay_apart() {
        #[derive(PartialEq, Eq)]
        struct Colliding(u32);
        impl Hash for Colliding {
            fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
        }
        let index = Index::from_iter((0..100).map(|it| (Colliding(it), it)));
        for (key, values) in index.get_each((0..=100).map(|it| (Colliding(it), it))) {
            assert!(values.eq((key < 100).then_some(key)));
        }
    }
}
