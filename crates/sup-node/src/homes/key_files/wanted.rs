//! What the files are to hold.

use sup_cache::{Cache, User};

use super::home::Home;
use crate::block::widen;
use crate::homes::identity::Identity;
use crate::homes::key_lines::{Expiry, Print, Prints};

#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    Keep {
        makes_homes: bool,
    },
    /// Take out what the directory no longer gives, and add nothing.
    Prune,
    /// Take every block out, since sshd gets the keys in another way.
    Withdraw,
    /// Take every block out, since nobody is to log in with a key of SUP's.
    Revoke,
}

impl Duty {
    pub fn keeps_blocks(self) -> bool {
        matches!(self, Self::Keep { .. } | Self::Prune)
    }

    /// Differs whenever a visit with these lines could do more than the last.
    pub fn errand(self, lines: &str) -> Print {
        let letter = match self {
            Self::Keep { makes_homes: true } => 'h',
            Self::Keep { makes_homes: false } => 'k',
            Self::Prune | Self::Withdraw | Self::Revoke => '-',
        };
        Print::of(&format!("{letter}{lines}"))
    }
}

/// A home that is to be visited.
pub struct Stop {
    /// In the record.
    pub place: usize,
    /// For the file.
    pub lines: String,
    /// Otherwise the lines are none, or those of an heir.
    pub is_current: bool,
    /// The keys that may stay without a revocation having failed.
    pub granted: Prints,
    pub heir: Option<Identity>,
    pub is_routine: bool,
}

impl Stop {
    pub fn current(place: usize, lines: String) -> Self {
        Self {
            place,
            lines,
            is_current: true,
            granted: Prints::new(),
            heir: None,
            is_routine: false,
        }
    }
}

/// The cache, as lines for files.
pub struct Keys<'a> {
    pub cache: &'a Cache<'a>,
    expiry: Expiry,
    now: i64,
}

impl<'a> Keys<'a> {
    pub fn of(cache: &'a Cache<'a>) -> Self {
        Self {
            cache,
            expiry: Expiry::for_this_host(),
            now: sup_engine::now().second(),
        }
    }

    pub fn lines(&self, user: &User<'a>) -> Result<String, sup_cache::Error> {
        if !self.cache.is_active(user, self.now)? {
            return Ok(String::new());
        }
        let (keys, end) = (self.cache.keys(user)?, self.cache.end(user)?);
        let line = |key| self.expiry.line(&widen(key), end.map(|it| it.instant()));
        Ok(keys.map(line).collect())
    }

    /// Whoever has the uid or the name of a home's owner.
    pub fn owner_of(&self, home: &Home) -> Result<Option<User<'a>>, sup_cache::Error> {
        match self.cache.user_by_uid(home.identity.uid)? {
            None => self.cache.users().by_name(home.owner.as_bytes()),
            user => Ok(user),
        }
    }
}
