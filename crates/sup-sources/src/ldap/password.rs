//! Password hashes, for `password_hashes = true`, and their ageing.

use sup_io::text;
use sup_model::records::RawPassword;
use sup_net::ldap::Entry;

use crate::ageing::{Ageing, Days};

const PASSWORD: &str = "userPassword";
/// In the order of shadow(5).
const AGEING: [&str; 5] = [
    "shadowLastChange",
    "shadowMin",
    "shadowMax",
    "shadowWarning",
    "shadowInactive",
];
/// Those that can end an account.
pub const LIMIT: [&str; 3] = [AGEING[0], AGEING[2], AGEING[4]];

pub fn attributes() -> impl Iterator<Item = &'static str> {
    AGEING.into_iter().chain([PASSWORD])
}

/// Of several values, the strictest holds.
pub fn ageing(entry: &Entry) -> Ageing {
    let days = |name| entry.texts(name).map(|it| Days::parse(&it)).min();
    Ageing(AGEING.map(|name| days(name).unwrap_or(Days::Unset)))
}

pub fn read(entry: &Entry) -> Vec<RawPassword> {
    let (hashes, ageing) = (entry.values(PASSWORD).filter_map(hash), ageing(entry));
    Vec::from_iter(hashes.map(|hash| ageing.password(&text::decoded(hash))))
}

pub fn is_password(attribute: &str) -> bool {
    attribute.eq_ignore_ascii_case(PASSWORD)
}

/// For the mirror: no more of a value than `read` takes from it.
pub fn as_stored(value: &[u8]) -> Option<Vec<u8>> {
    hash(value).map(|hash| [b"{crypt}", hash].concat())
}

/// Other schemes are of no use to crypt(3), so only a lock on one is kept. A value without a scheme
/// is the password itself, which may start with anything.
fn hash(value: &[u8]) -> Option<&[u8]> {
    let locks = value.iter().take_while(|&&byte| byte == b'!').count();
    let mut parts = (value[locks..].strip_prefix(b"{")?).splitn(2, |&byte| byte == b'}');
    let (scheme, rest) = (parts.next()?, parts.next()?);
    let is = |name: &str| scheme.eq_ignore_ascii_case(name.as_bytes());
    if locks == 0 && is("crypt") {
        return Some(rest);
    }
    (locks > 0 || rest.starts_with(b"!") && !is("cleartext")).then_some(b"!")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_crypt_hash_or_a_lock_is_taken() {
        for (value, expected) in [
            ("{CRYPT}$6$a$b", Some("$6$a$b")),
            ("{crypt}!$6$a$b", Some("!$6$a$b")),
            ("!{CRYPT}$6$a$b", Some("!")),
            ("!!{SSHA}c2FsdA==", Some("!")),
            ("{SSHA}!c2FsdA==", Some("!")),
            ("{SSHA}c2FsdA==", None),
            ("{CLEARTEXT}!secret", None),
            ("!secret", None),
            ("{crypt", None),
        ] {
            assert_eq!(
                hash(value.as_bytes()),
                expected.map(str::as_bytes),
                "{value}"
            );
        }
    }
}
