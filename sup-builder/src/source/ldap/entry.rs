//! One entry of a search result.
//!
//! ldap3's own `SearchEntry` panics on a DN that is not UTF-8, and files an attribute by whether
//! its values happen to be, so entries are taken apart here.

use ldap3::asn1::StructureTag;

use super::dn;
use crate::checked::fold_case;
use crate::source::Origin;
use crate::text;

pub struct Entry {
    pub dn: String,
    pub attributes: Vec<Attribute>,
}

pub struct Attribute {
    /// As the server spells it, options included.
    pub description: String,
    pub values: Vec<Vec<u8>>,
}

impl Entry {
    pub fn parse(tag: StructureTag) -> Option<Self> {
        let [dn, attributes] = pair(tag)?;
        let attributes = attributes
            .expect_constructed()?
            .into_iter()
            .map(|attribute| {
                let [description, values] = pair(attribute)?;
                let values = values.expect_constructed()?.into_iter();
                Some(Attribute {
                    description: text::decode(description.expect_primitive()?),
                    values: values
                        .map(StructureTag::expect_primitive)
                        .collect::<Option<_>>()?,
                })
            });
        Some(Self {
            dn: text::decode(dn.expect_primitive()?),
            attributes: attributes.collect::<Option<_>>()?,
        })
    }

    /// The values of an attribute. Variants such as `cn;lang-de` are not it.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        let attributes = self.attributes.iter().filter(move |attribute| {
            let description = &attribute.description;
            (description.strip_suffix(";binary").unwrap_or(description)).eq_ignore_ascii_case(name)
        });
        attributes
            .flat_map(|attribute| &attribute.values)
            .map(Vec::as_slice)
    }

    pub fn texts(&self, name: &str) -> impl Iterator<Item = String> {
        self.values(name).map(|value| text::decode(value.into()))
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

    pub fn origin(&self) -> Origin {
        Origin::Named(self.dn.as_str().into())
    }

    /// The value of the first of `names` that has one. Values have no order, so of several the
    /// one that names the entry is taken, and otherwise the lowest.
    pub fn single(&self, names: &[String]) -> String {
        let value_of = |name: &String| {
            let mut values = self
                .texts(name)
                .filter(|value| !value.is_empty())
                .peekable();
            let first = values.next()?;
            if values.peek().is_none() {
                return Some(first);
            }
            let naming = dn::naming_value(&self.dn, name);
            let is_naming = |value: &str| naming.as_deref() == Some(&*fold_case(value));
            let ranked = values
                .chain([first])
                .map(|value| (!is_naming(&value), value));
            ranked.min().map(|(_, value)| value)
        };
        names.iter().find_map(value_of).unwrap_or_default()
    }
}

fn pair(tag: StructureTag) -> Option<[StructureTag; 2]> {
    tag.expect_constructed()?.try_into().ok()
}

/// The part of a long attribute that Active Directory sent, from `member;range=0-1499`.
pub struct Range<'a> {
    pub name: &'a str,
    pub first: usize,
    /// `None` in the last part.
    pub last: Option<usize>,
}

impl Attribute {
    pub fn is_partial(&self) -> bool {
        self.description.contains(';') && self.description.to_ascii_lowercase().contains(";range=")
    }

    /// `None` if the range cannot be read, or does not match the number of values.
    pub fn range(&self) -> Option<Range<'_>> {
        let (name, option) = self.description.split_once(';')?;
        let (first, last) = option.split_once('=')?.1.split_once('-')?;
        let first: usize = first.parse().ok()?;
        let last = match last {
            "*" => None,
            last => Some(last.parse::<usize>().ok()?),
        };
        let counted = |last: usize| last.checked_sub(first)?.checked_add(1);
        let adds_up = last.is_none_or(|last| counted(last) == Some(self.values.len()));
        adds_up.then_some(Range { name, first, last })
    }
}
