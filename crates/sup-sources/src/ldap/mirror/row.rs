//! One entry of one list, as it is stored, and read in place.
//!
//! A row is its length, the list, the id, the DN and the attributes. An attribute is its place among
//! those of the list, the number of its values, and the values. Each text starts with its length.

use std::iter;

use sup_net::ldap::Entry;

use crate::ldap::feed::Id;
use crate::ldap::lists::{Kind, List};
use crate::ldap::password;

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub kind: Kind,
    pub id: Id,
    /// All of it.
    pub bytes: &'a [u8],
    /// From the DN on.
    rest: &'a [u8],
}

pub fn push(rows: &mut Vec<u8>, list: &List<'_>, id: Id, entry: &Entry) {
    let start = rows.len();
    rows.extend([0; 4]);
    rows.push(list.kind.place());
    rows.extend(id.to_le_bytes());
    push_text(rows, entry.dn.as_bytes());
    for (name, own) in entry.attributes() {
        let place_by = |is_same: fn(&str, &str) -> bool| {
            (list.attributes.iter()).position(|it| it.len() == name.len() && is_same(it, name))
        };
        // Servers mostly spell it as SUP does, which is quicker to see.
        let Some(place) = place_by(str::eq).or_else(|| place_by(str::eq_ignore_ascii_case)) else {
            continue;
        };
        push_number(rows, place);
        if password::is_password(name) {
            let hashes = Vec::from_iter(own.filter_map(password::as_stored));
            push_values(rows, hashes.iter().map(Vec::as_slice));
        } else {
            push_values(rows, own);
        }
    }
    // No reply is that large. If one were, the mirror would count as damaged.
    let length = u32::try_from(rows.len() - start).unwrap_or(0);
    rows[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

fn push_values<'v>(bytes: &mut Vec<u8>, values: impl ExactSizeIterator<Item = &'v [u8]>) {
    push_number(bytes, values.len());
    values.for_each(|it| push_text(bytes, it));
}

#[inline]
fn push_text(bytes: &mut Vec<u8>, text: &[u8]) {
    push_number(bytes, text.len());
    bytes.extend_from_slice(text);
}

/// One byte, unless it is large.
#[inline]
fn push_number(bytes: &mut Vec<u8>, number: usize) {
    let short = u8::try_from(number).unwrap_or(u8::MAX);
    bytes.push(short);
    if short == u8::MAX {
        bytes.extend((number as u64).to_le_bytes());
    }
}

fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    match *bytes.split_off_first()? {
        u8::MAX => u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?)
            .try_into()
            .ok(),
        short => Some(short.into()),
    }
}

fn take_text<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = take_number(bytes)?;
    bytes.split_off(..length)
}

/// Of bytes that `push` has made.
pub fn all(mut rows: &[u8]) -> impl Iterator<Item = Row<'_>> {
    iter::from_fn(move || {
        let length = u32::from_le_bytes(*rows.first_chunk()?);
        let bytes = rows.split_off(..length as usize)?;
        let (&[.., kind], rest) = bytes.split_first_chunk::<5>()?;
        let (id, rest) = rest.split_first_chunk()?;
        Some(Row {
            kind: Kind::at(kind),
            id: Id::from_le_bytes(*id),
            bytes,
            rest,
        })
    })
}

impl<'a> Row<'a> {
    pub fn dn(mut self) -> &'a str {
        let dn = take_text(&mut self.rest).and_then(|it| str::from_utf8(it).ok());
        dn.unwrap_or_default()
    }

    pub fn read_into(self, entry: &mut Entry, list: &List<'_>) {
        entry.reset(self.dn());
        let mut rest = self.rest;
        take_text(&mut rest);
        while let Some((place, count)) = take_number(&mut rest).zip(take_number(&mut rest)) {
            let name = list.attributes.get(place).copied().unwrap_or_default();
            entry.extend(name, iter::from_fn(|| take_text(&mut rest)).take(count));
        }
    }
}

#[cfg(test)]
mod tests {
    use sup_net::ldap::Search;

    use super::*;

    fn stored(attributes: &[(&str, Vec<Vec<u8>>)]) -> Entry {
        let list = List {
            kind: Kind::Users,
            noun: "users",
            search: Search::under("", "a=b").unwrap(),
            attributes: vec!["cn", "userPassword"],
            is_optional: false,
        };
        let (mut entry, mut rows) = (Entry::default(), Vec::new());
        entry.reset("cn=Zoë");
        for (name, values) in attributes {
            entry.extend(name, values.iter().map(Vec::as_slice));
        }
        push(&mut rows, &list, 7, &entry);
        assert!((0..rows.len()).all(|length| all(&rows[..length]).next().is_none()));
        let (row, mut entry) = (all(&rows).next().unwrap(), Entry::default());
        row.read_into(&mut entry, &list);
        assert_eq!((row.id, &*entry.dn), (7, "cn=Zoë"));
        entry
    }

    #[test]
    fn values_of_any_length_and_number_come_back_and_other_attributes_do_not() {
        let values = Vec::from_iter((0..300).map(|length| vec![0xff; length]));
        let entry = stored(&[("sn", values.clone()), ("CN", values.clone())]);
        assert!(entry.values("cn").eq(&values));
        assert_eq!(entry.attributes().count(), 1);
    }

    #[test]
    fn of_passwords_only_crypt_hashes_and_locks_are_kept() {
        let values = [
            "secret",
            "{SSHA}c2FsdA==",
            "!{SSHA}c2FsdA==",
            "{CRYPT}$6$a$b",
        ];
        let entry = stored(&[("userPassword", values.map(Vec::from).into())]);
        assert!(
            entry
                .texts("userPassword")
                .eq(["{crypt}!", "{crypt}$6$a$b"])
        );
    }
}
