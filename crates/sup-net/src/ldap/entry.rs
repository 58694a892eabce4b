//! One entry of a search result. Its buffers serve one entry after another.

use std::borrow::Cow;
use std::ops::Range;
use std::{iter, mem};

use sup_io::size::ByteSize;
use sup_io::text;
use sup_model::checked::fold_case;

use super::dn;
use super::error::Fault;
use super::reply::Parts;

#[derive(Clone, Default)]
pub struct Entry {
    pub dn: String,
    attributes: Vec<Attribute>,
    /// Places in `bytes`.
    values: Vec<Range<usize>>,
    bytes: Vec<u8>,
    descriptions: String,
    /// Those of the entry before, which are mostly the same, and known to be text.
    earlier_descriptions: String,
    /// The `bit` of each description. Most attributes that are looked for are absent.
    bits: u64,
    /// For each chain of attributes, the places of its first and its last, counted from 1.
    chains: [(usize, usize); CHAINS],
}

const CHAINS: usize = 32;

/// The same in any case.
#[inline]
fn hash(description: &str) -> usize {
    let letter = |it: Option<&u8>| usize::from(it.map_or(0, |it| it & 0x1f));
    let bytes = description.as_bytes();
    bytes.len() * 11 + letter(bytes.first()) * 5 + letter(bytes.last())
}

#[inline]
fn bit(hash: usize) -> u64 {
    1 << (hash % 64)
}

#[derive(Clone)]
struct Attribute {
    /// Its place in `descriptions`: as the server spells it, with any option but `;binary`.
    description: Range<usize>,
    /// Places in `values`.
    values: Range<usize>,
    /// The place of the next in its chain, counted from 1.
    next: usize,
}

/// Those of every attribute of one name. A record is made of some sixty such look-ups.
struct Values<'e, 'n> {
    entry: &'e Entry,
    name: &'n str,
    /// As `Attribute::next`.
    next: usize,
    places: Range<usize>,
}

impl<'e> Iterator for Values<'e, '_> {
    type Item = &'e [u8];

    #[inline]
    fn next(&mut self) -> Option<&'e [u8]> {
        while self.places.is_empty() {
            let attribute = &self.entry.attributes[self.next.checked_sub(1)?];
            self.next = attribute.next;
            let own = &self.entry.descriptions.as_bytes()[attribute.description.clone()];
            if own == self.name.as_bytes() || own.eq_ignore_ascii_case(self.name.as_bytes()) {
                self.places = attribute.values.clone();
            }
        }
        Some(&self.entry.bytes[self.entry.values[self.places.next()?].clone()])
    }
}

/// The part of a long attribute that Active Directory sent, as in `member;range=0-1499`.
pub struct Part<'a> {
    pub description: &'a str,
    pub name: &'a str,
    pub first: usize,
    pub count: usize,
    pub is_last: bool,
}

impl Entry {
    /// Becomes one without attributes.
    pub fn reset(&mut self, dn: &str) {
        dn.clone_into(&mut self.dn);
        self.descriptions.clear();
        self.attributes.clear();
        self.values.clear();
        self.bytes.clear();
        (self.bits, self.chains) = Default::default();
    }

    /// Becomes the entry of this reply.
    pub fn read(&mut self, mut reply: Parts<'_>, max_size: ByteSize) -> Result<(), Fault> {
        let Some((dn, mut attributes)) = reply.bytes().zip(reply.parts()) else {
            return Err(Fault::Garbled);
        };
        let spare = mem::take(&mut self.earlier_descriptions);
        let earlier = mem::replace(&mut self.descriptions, spare);
        self.reset(&text::decoded(dn));
        // An empty value takes two bytes on the wire, and eight times that here.
        let mut room = max_size.bytes() / 8;
        while !attributes.is_empty() {
            let attribute = attributes.parts();
            let Some((name, mut values)) = attribute.and_then(|mut it| it.bytes().zip(it.parts()))
            else {
                return Err(Fault::Garbled);
            };
            let (at, before) = (self.descriptions.len(), self.values.len());
            let known = (earlier.get(at..at + name.len())).filter(|it| it.as_bytes() == name);
            let description = known.map_or_else(|| text::decoded(name), Cow::from);
            let description = description.strip_suffix(";binary").unwrap_or(&description);
            let each = iter::from_fn(|| (!values.is_empty()).then(|| values.bytes())?);
            self.extend(description, each.take(room));
            match room.checked_sub(2 + self.values.len() - before) {
                None => return Err(Fault::TooLarge(max_size)),
                Some(_) if !values.is_empty() => return Err(Fault::Garbled),
                Some(left) => room = left,
            }
        }
        self.earlier_descriptions = earlier;
        Ok(())
    }

    /// How many values it has beyond one for each attribute, such as members and further keys.
    pub fn listed(&self) -> usize {
        self.values.len().saturating_sub(self.attributes.len())
    }

    pub fn extend<'v>(&mut self, description: &str, values: impl Iterator<Item = &'v [u8]>) {
        let (first, start) = (self.values.len(), self.descriptions.len());
        for value in values {
            self.values
                .push(self.bytes.len()..self.bytes.len() + value.len());
            self.bytes.extend_from_slice(value);
        }
        self.descriptions.push_str(description);
        self.attributes.push(Attribute {
            description: start..self.descriptions.len(),
            values: first..self.values.len(),
            next: 0,
        });
        let (hash, place) = (hash(description), self.attributes.len());
        self.bits |= bit(hash);
        let (head, tail) = &mut self.chains[hash % CHAINS];
        match mem::replace(tail, place).checked_sub(1) {
            Some(last) => self.attributes[last].next = place,
            None => *head = place,
        }
    }

    fn values_of(&self, attribute: &Attribute) -> impl ExactSizeIterator<Item = &[u8]> + use<'_> {
        (self.values[attribute.values.clone()].iter()).map(|it| &self.bytes[it.clone()])
    }

    /// Each description, with its values.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, impl ExactSizeIterator<Item = &[u8]>)> {
        (self.attributes.iter()).map(|it| {
            (
                &self.descriptions[it.description.clone()],
                self.values_of(it),
            )
        })
    }

    /// The values of an attribute. Variants such as `cn;lang-de` are not it.
    #[inline]
    pub fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let hash = hash(name);
        Values {
            entry: self,
            name,
            next: match self.bits & bit(hash) {
                0 => 0,
                _ => self.chains[hash % CHAINS].0,
            },
            places: 0..0,
        }
    }

    #[inline]
    pub fn texts(&self, name: &str) -> impl Iterator<Item = Cow<'_, str>> {
        self.values(name).map(text::decoded)
    }

    /// One is `None` if its range cannot be read, or does not match the number of its values.
    pub fn parts(&self) -> impl Iterator<Item = Option<Part<'_>>> {
        let attributes = if self.descriptions.contains(';') {
            &self.attributes[..]
        } else {
            &[]
        };
        let attributes = attributes
            .iter()
            .map(|it| (&self.descriptions[it.description.clone()], it.values.len()));
        let ranged = attributes.filter(|it| it.0.to_ascii_lowercase().contains(";range="));
        ranged.map(|(description, count)| {
            let (name, option) = description.split_once(';')?;
            let (first, last) = option.split_once('=')?.1.split_once('-')?;
            let (first, is_last) = (first.parse::<usize>().ok()?, last == "*");
            let adds_up = is_last
                || last
                    .parse::<usize>()
                    .ok()?
                    .checked_sub(first)?
                    .checked_add(1)?
                    == count;
            adds_up.then_some(Part {
                description,
                name,
                first,
                count,
                is_last,
            })
        })
    }

    /// Whether the attribute has this value, in any case.
    pub fn has(&self, name: &str, value: &str) -> bool {
        let mut values = self.values(name);
        values.any(|held| held.trim_ascii().eq_ignore_ascii_case(value.as_bytes()))
    }

    /// Each value as a number, or `None` for one that is not.
    pub fn numbers(&self, name: &str) -> impl Iterator<Item = Option<i64>> {
        (self.values(name)).map(|value| str::from_utf8(value).ok()?.trim().parse().ok())
    }

    /// The first value of the first of `names` that has any, and its others. If one of them names
    /// the entry, it alone counts. SSSD takes the same.
    pub fn first_and_others(&self, names: &[String]) -> (Cow<'_, str>, Vec<Cow<'_, str>>) {
        let of_attribute = |name: &String| {
            let mut values = self.texts(name).filter(|value| !value.is_empty());
            let (first, others) = (values.next()?, Vec::from_iter(values));
            if !others.is_empty()
                && let Some(naming) = dn::naming_value(&self.dn, name)
            {
                let mut all = [&first].into_iter().chain(&others);
                if let Some(value) = all.find(|it| fold_case(it) == naming).cloned() {
                    return Some((value, Vec::new()));
                }
            }
            Some((first, others))
        };
        names.iter().find_map(of_attribute).unwrap_or_default()
    }

    pub fn single(&self, names: &[String]) -> Cow<'_, str> {
        for name in names {
            let mut values = self.values(name).filter(|value| !value.is_empty());
            match (values.next(), values.next()) {
                (None, _) => {}
                (Some(only), None) => return text::decoded(only),
                _ => return self.first_and_others(names).0,
            }
        }
        Cow::default()
    }

    /// Whether any of these attributes has more than one value.
    pub fn has_several(&self, names: &[&[String]]) -> bool {
        let mut names = names.iter().copied().flatten();
        names.any(|name| self.values(name).nth(1).is_some())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::reply::{Reply, message_length};
    use super::*;

    const AN_ENTRY: &[u8] =
        b"\x30\x1a\x02\x01\x01\x64\x15\x04\x04cn=a\x30\x0d\x30\x0b\x04\x02cn\x31\x05\x04\x03ann";

    fn entry_in(message: &[u8]) -> Option<Entry> {
        let (Reply::Entry(parts, _), mut entry) = (Reply::parse(message, 1, 5)?, Entry::default())
        else {
            return None;
        };
        entry
            .read(parts, ByteSize::kibibytes(1))
            .ok()
            .map(|()| entry)
    }

    #[test]
    fn an_entry_is_read_whole_or_not_at_all() {
        assert!(entry_in(AN_ENTRY).unwrap().values("CN").eq([b"ann"]));
        assert!((0..AN_ENTRY.len()).all(|length| entry_in(&AN_ENTRY[..length]).is_none()));
    }

    #[test]
    fn an_attribute_that_comes_twice_gives_all_its_values_in_order() {
        let mut entry = Entry::default();
        // The first two share a chain.
        for (name, value) in [("uid", "a"), ("uxd", "b"), ("cn", "c"), ("UID", "d")] {
            entry.extend(name, [value.as_bytes()].into_iter());
        }
        entry.extend("uid", iter::empty());
        assert!(entry.texts("Uid").eq(["a", "d"]) && entry.texts("uxd").eq(["b"]));
        assert_eq!(entry.values("uyd").count(), 0);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 5000, ..ProptestConfig::default() })]
        #[test]
        fn damage_gives_no_value_from_outside_the_message(damage in prop::collection::vec((0..AN_ENTRY.len(), any::<u8>()), 1..4)) {
            let mut message = AN_ENTRY.to_vec();
            damage.into_iter().for_each(|(at, byte)| message[at] = byte);
            let _ = message_length(&message);
            let length = entry_in(&message).map_or(0, |it| it.values("cn").map(<[u8]>::len).sum());
            prop_assert!(length < message.len());
        }
    }
}
