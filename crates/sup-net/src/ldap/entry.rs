//! One entry of a search result. Its buffers serve one entry after another.

use std::borrow::Cow;
use std::ops::Range;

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
    /// The `bit` of each description. Most attributes that are looked for are absent.
    bits: u64,
}

fn bit(description: &str) -> u64 {
    let letter = |it: Option<u8>| usize::from(it.unwrap_or(0) & 0x1f);
    let [first, last] = [description.bytes().next(), description.bytes().next_back()].map(letter);
    1 << ((description.len() * 11 + first * 5 + last) % 64)
}

#[derive(Clone)]
struct Attribute {
    /// Its place in `descriptions`: as the server spells it, with any option but `;binary`.
    description: Range<usize>,
    /// Places in `values`.
    values: Range<usize>,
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
        self.bits = 0;
    }

    /// Becomes the entry of this reply.
    pub fn read(&mut self, mut reply: Parts<'_>, max_size: ByteSize) -> Result<(), Fault> {
        let (dn, mut attributes) = reply.bytes().zip(reply.parts()).ok_or(Fault::Garbled)?;
        self.reset(&text::decoded(dn));
        // An empty value takes two bytes on the wire, and eight times that here.
        let mut room = max_size.bytes() / 8;
        while !attributes.is_empty() {
            let mut attribute = attributes.parts().ok_or(Fault::Garbled)?;
            let (description, mut values) = attribute
                .bytes()
                .zip(attribute.parts())
                .ok_or(Fault::Garbled)?;
            let (description, before) = (text::decoded(description), self.values.len());
            let description = description.strip_suffix(";binary").unwrap_or(&description);
            self.extend(
                description,
                std::iter::from_fn(|| values.bytes()).take(room),
            );
            room = (room.checked_sub(2 + self.values.len() - before))
                .ok_or(Fault::TooLarge(max_size))?;
            if !values.is_empty() {
                return Err(Fault::Garbled);
            }
        }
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
        self.bits |= bit(description);
        self.attributes.push(Attribute {
            description: start..self.descriptions.len(),
            values: first..self.values.len(),
        });
    }

    fn values_of(&self, attribute: &Attribute) -> impl Iterator<Item = &[u8]> + use<'_> {
        (self.values[attribute.values.clone()].iter()).map(|it| &self.bytes[it.clone()])
    }

    /// Each description, with its values.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = &[u8]>)> {
        (self.attributes.iter()).map(|it| {
            (
                &self.descriptions[it.description.clone()],
                self.values_of(it),
            )
        })
    }

    /// The values of an attribute. Variants such as `cn;lang-de` are not it.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let is_it = move |it: &&Attribute| {
            it.description.len() == name.len()
                && self.descriptions.as_bytes()[it.description.clone()]
                    .eq_ignore_ascii_case(name.as_bytes())
        };
        let candidates = match self.bits & bit(name) {
            0 => &[],
            _ => &self.attributes[..],
        };
        (candidates.iter().filter(is_it)).flat_map(|it| self.values_of(it))
    }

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
        self.first_and_others(names).0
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
