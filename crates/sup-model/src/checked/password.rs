use std::fmt;

use secrecy::{ExposeSecret, SecretString};
use sup_cache::Ageing;

/// From the shortest hash that crypt(3) makes to well past its longest.
const HASH_BYTES: std::ops::RangeInclusive<usize> = 13..=512;
const LOCK: &str = "!";

/// A crypt(3) hash with the ageing fields of shadow(5).
#[derive(Clone)]
pub struct Password {
    hash: SecretString,
    ageing: Ageing,
}

impl Password {
    /// Stands in for a hash that must be changed before it is used again.
    pub const WITHHELD: &str = "*";
    /// The days that tools write for "never".
    pub const ENDLESS: i64 = 99_999;

    /// `None` for what no password could match, such as `*`. A lock with `!` is kept, since without
    /// PAM sshd refuses a key for it too. Its ageing is not: no password is due that cannot be used.
    pub fn new(hash: &str, ageing: [Option<i64>; 5]) -> Option<Self> {
        let is_sound = HASH_BYTES.contains(&hash.len())
            && !hash.starts_with('*')
            && hash
                .bytes()
                .all(|byte| byte.is_ascii_graphic() && byte != b':');
        if hash.trim_start().starts_with(LOCK) {
            return Some(Self::ageless(if is_sound { hash } else { LOCK }));
        }
        is_sound.then(|| Self::usable(hash, ageing))
    }

    /// From what `hash` and `ageing` gave.
    pub fn as_kept(hash: &str, ageing: Ageing) -> Option<Self> {
        match hash {
            Self::WITHHELD => Some(Self::ageless(hash)),
            _ => Self::new(hash, ageing.map(|it| it.map(i64::from))),
        }
    }

    /// PAM refuses even a key while a change is due, and no node can make that change.
    fn usable(hash: &str, ageing: [Option<i64>; 5]) -> Self {
        let [changed, min, max, warning, inactive] = ageing.map(|it| it.filter(|&days| days >= 0));
        if changed == Some(0) {
            return Self::ageless(Self::WITHHELD);
        }
        // Sites write 0 for "none". With no last change, PAM would count the age from 1970.
        let max = max.filter(|&days| days >= Self::ENDLESS || days > 0 && changed.is_some());
        let narrow = |days| i32::try_from(days).unwrap_or(i32::MAX);
        Self {
            hash: hash.into(),
            ageing: [changed, min, max, warning, inactive].map(|it| it.map(narrow)),
        }
    }

    /// A lock with no hash behind it.
    pub fn lock() -> Self {
        Self::ageless(LOCK)
    }

    fn ageless(hash: &str) -> Self {
        Self {
            hash: hash.into(),
            ageing: [None; 5],
        }
    }

    pub fn is_locked(&self) -> bool {
        self.hash().starts_with(LOCK)
    }

    pub fn is_withheld(&self) -> bool {
        self.hash() == Self::WITHHELD
    }

    pub fn hash(&self) -> &str {
        self.hash.expose_secret()
    }

    pub fn ageing(&self) -> Ageing {
        self.ageing
    }
}

impl PartialEq for Password {
    fn eq(&self, other: &Self) -> bool {
        (self.hash(), self.ageing) == (other.hash(), other.ageing)
    }
}

impl Eq for Password {}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Password")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HASH: &str = "$6$salt$0123456789";

    fn aged(changed: Option<i64>, max: Option<i64>) -> Password {
        Password::new(HASH, [changed, None, max, None, None]).unwrap()
    }

    #[test]
    fn a_last_change_of_zero_withholds_the_hash_and_asks_for_no_change() {
        for max in [None, Some(-1), Some(0), Some(90), Some(99_999)] {
            let password = aged(Some(0), max);
            assert!(password.is_withheld() && !password.is_locked());
            assert_eq!(password.ageing(), [None; 5]);
        }
    }

    #[test]
    fn a_maximum_needs_days_and_a_day_to_count_them_from() {
        for (changed, max, served) in [
            (Some(15_000), 90, Some(90)),
            (Some(15_000), 0, None),
            (Some(15_000), -1, None),
            (Some(-1), 90, None),
            (None, 90, None),
            (None, 99_999, Some(99_999)),
        ] {
            let password = aged(changed, Some(max));
            assert_eq!((password.hash(), password.ageing()[2]), (HASH, served));
        }
    }
}
