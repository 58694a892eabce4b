//! Windows security identifiers: binary as in `objectSid`, or text as in `sambaSID`.

use std::fmt;

const REVISION: u8 = 1;
const NT_AUTHORITY: u64 = 5;
/// The first part of the SIDs that a domain hands out, as against builtin ones.
const NON_UNIQUE: u32 = 21;

/// The three numbers after `S-1-5-21`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Domain([u32; 3]);

/// A user or group of a domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Principal {
    pub domain: Domain,
    pub rid: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sid {
    Principal(Principal),
    /// The same in every domain, such as `S-1-5-32-544`.
    Builtin,
    Unreadable(Box<str>),
}

impl Sid {
    pub fn parse(value: &[u8]) -> Self {
        let Some((authority, parts)) = from_binary(value).or_else(|| from_text(value)) else {
            return Self::unreadable(value);
        };
        match (authority, &parts[..]) {
            (NT_AUTHORITY, &[NON_UNIQUE, a, b, c, rid]) => {
                let domain = Domain([a, b, c]);
                Self::Principal(Principal { domain, rid })
            }
            (NT_AUTHORITY, [NON_UNIQUE, ..]) => Self::unreadable(value),
            _ => Self::Builtin,
        }
    }

    fn unreadable(value: &[u8]) -> Self {
        Self::Unreadable(format!("SID {}", value.escape_ascii()).into())
    }

    pub fn principal(&self) -> Option<Principal> {
        match self {
            Self::Principal(principal) => Some(*principal),
            _ => None,
        }
    }
}

/// The revision, a count, a big-endian authority of six bytes, and little-endian parts.
fn from_binary(value: &[u8]) -> Option<(u64, Vec<u32>)> {
    let (&[revision, count, a, b, c, d, e, f], rest) = value.split_first_chunk()?;
    let (parts, spare) = rest.as_chunks();
    (revision == REVISION && parts.len() == usize::from(count) && spare.is_empty()).then(|| {
        let parts = parts.iter().map(|part| u32::from_le_bytes(*part));
        let authority = u64::from_be_bytes([0, 0, a, b, c, d, e, f]);
        (authority, parts.collect())
    })
}

fn from_text(value: &[u8]) -> Option<(u64, Vec<u32>)> {
    let text = str::from_utf8(value).ok()?.trim();
    let mut numbers = text.strip_prefix("S-1-")?.split('-');
    let authority = numbers.next()?.parse().ok()?;
    let parts = numbers.map(|part| part.parse().ok());
    Some((authority, parts.collect::<Option<_>>()?))
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c] = self.0;
        write!(f, "S-1-{NT_AUTHORITY}-{NON_UNIQUE}-{a}-{b}-{c}")
    }
}

sup_config::from_text!(
    Domain,
    "a domain's SID, such as \"S-1-5-21-11-22-33\"",
    |text| {
        let (authority, parts) = from_text(text.as_bytes())?;
        match (authority, &parts[..]) {
            (NT_AUTHORITY, &[NON_UNIQUE, a, b, c]) => Some(Self([a, b, c])),
            _ => None,
        }
    }
);

#[cfg(test)]
mod tests {
    use super::*;

    const BINARY: &[u8] = b"\x01\x05\0\0\0\0\0\x05\x15\0\0\0\
                            \x01\0\0\0\x02\0\0\0\xff\xff\xff\xff\x01\x02\0\0";

    #[test]
    fn the_binary_and_the_text_form_are_one_sid() {
        let principal = Sid::parse(BINARY).principal().unwrap();
        assert_eq!(principal.domain.to_string(), "S-1-5-21-1-2-4294967295");
        assert_eq!(principal.rid, 513);
        let text = Sid::parse(b"S-1-5-21-1-2-4294967295-513");
        assert_eq!(text, Sid::Principal(principal));
    }

    #[test]
    fn a_sid_of_the_wrong_length_is_unreadable() {
        let longer = [BINARY, &[0]].concat();
        let shorter = (0..BINARY.len()).map(|length| &BINARY[..length]);
        let texts = ["S-1-5-21-1-2-3", "S-1-5-21-1-2-3-4294967296", "S-1-"].map(str::as_bytes);
        for value in shorter.chain([&longer[..]]).chain(texts) {
            assert!(matches!(Sid::parse(value), Sid::Unreadable(_)), "{value:?}");
        }
    }

    #[test]
    fn sids_outside_any_domain_are_builtin() {
        for text in ["S-1-5-32-544", "S-1-1-0", "S-1-5-11"] {
            assert_eq!(Sid::parse(text.as_bytes()), Sid::Builtin);
        }
    }
}
