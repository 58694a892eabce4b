//! One version of all that is published: the cache and, if there are any, the password hashes.

use sup_cache::{Cache, Contents, Error, Grant, Password, Passwords, User, UserEntry, WriteError};

use crate::checked::Moment;
use crate::directory::Directory;
use crate::tables::Tables;

pub struct Generation {
    pub cache: Vec<u8>,
    pub passwords: Option<Vec<u8>>,
}

impl Generation {
    /// `contents` is a view of `directory`.
    pub fn encode(contents: &Contents<'_>, directory: &Directory) -> Result<Self, WriteError> {
        let end = |user: &UserEntry<'_>| {
            (user.account.expiry).filter(|_| user.account.grant != Grant::Parked)?;
            directory.user(user.name)?.end_under(&contents.overrides)
        };
        Ok(Self {
            cache: contents.encode_with_times(|user| end(user).map_or(0, Moment::second_of_day))?,
            passwords: contents.encode_passwords()?,
        })
    }

    pub fn open(&self) -> Result<View<'_>, Error> {
        View::open(&self.cache, self.passwords.as_deref())
    }
}

/// A generation, opened for reading.
pub struct View<'a> {
    /// Of the cache.
    pub bytes: &'a [u8],
    pub cache: Cache<'a>,
    password_bytes: Option<&'a [u8]>,
    passwords: Option<Passwords<'a>>,
}

impl<'a> View<'a> {
    /// As for the module, hashes that cannot be read are absent.
    pub fn open(cache: &'a [u8], passwords: Option<&'a [u8]>) -> Result<Self, Error> {
        Ok(Self {
            bytes: cache,
            cache: Cache::open(cache)?,
            password_bytes: passwords,
            passwords: passwords.and_then(|bytes| Passwords::open(bytes).ok()),
        })
    }

    pub fn is_of(&self, generation: &Generation) -> bool {
        self.bytes == generation.cache && self.password_bytes == generation.passwords.as_deref()
    }

    pub fn tables(&self) -> Tables<&'a [u8]> {
        Tables::within(self.cache.tables())
    }

    pub fn password(&self, user: &User<'_>) -> Option<Password<'a>> {
        self.passwords.as_ref()?.of(user).ok()?
    }
}
