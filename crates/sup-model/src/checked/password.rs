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
    /// `None` for what no password could match, such as `*`. A lock with `!` is kept, since without
    /// PAM sshd refuses a key for it too. Its ageing is not: no password is due that cannot be used.
    pub fn new(hash: &str, ageing: [Option<i64>; 5]) -> Option<Self> {
        let is_sound = HASH_BYTES.contains(&hash.len())
            && !hash.starts_with('*')
            && hash
                .bytes()
                .all(|byte| byte.is_ascii_graphic() && byte != b':');
        if hash.trim_start().starts_with(LOCK) {
            return Some(Self::locked(if is_sound { hash } else { LOCK }));
        }
        let days = |days: i64| (days >= 0).then(|| i32::try_from(days).unwrap_or(i32::MAX));
        is_sound.then(|| Self {
            hash: hash.into(),
            ageing: ageing.map(|field| field.and_then(days)),
        })
    }

    /// A lock with no hash behind it.
    pub fn lock() -> Self {
        Self::locked(LOCK)
    }

    fn locked(hash: &str) -> Self {
        Self {
            hash: hash.into(),
            ageing: [None; 5],
        }
    }

    pub fn is_locked(&self) -> bool {
        self.hash().starts_with(LOCK)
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
