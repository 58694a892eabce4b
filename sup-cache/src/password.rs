//! The file of password hashes, which only root may read. It has the cache's container.

use crate::bytes::take_words;
use crate::container::{Container, Section};
use crate::error::Error;
use crate::records::{Record, Records};
use crate::user::User;

/// The ageing fields of shadow(5) but the expiry: day of the last change, least and greatest age,
/// days of warning and days of grace. None is negative.
pub type Ageing = [Option<i32>; 5];

/// A user's password hash, which is never empty.
#[derive(Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the fields of shadow(5)")]
pub struct Password<'a> {
    uid: u32,
    name: &'a [u8],
    pub hash: &'a [u8],
    pub ageing: Ageing,
}

impl<'a> Record<'a> for Password<'a> {
    fn take(bytes: &'a [u8]) -> Result<(Self, &'a [u8]), Error> {
        let ([uid, name_len, hash_len, ageing @ ..], rest) = take_words::<8>(bytes)?;
        let (name, rest) = (rest.split_at_checked(name_len as usize)).ok_or(Error::Damaged)?;
        let (hash, rest) = (rest.split_at_checked(hash_len as usize)).ok_or(Error::Damaged)?;
        // An empty hash would let anyone in without a password.
        if matches!(hash, [] | [0, ..]) {
            return Err(Error::Damaged);
        }
        let ageing = ageing.map(|days| i32::try_from(days).ok());
        Ok((
            Self {
                uid,
                name,
                hash,
                ageing,
            },
            rest,
        ))
    }

    fn name(&self) -> &'a [u8] {
        self.name
    }
}

/// An opened file of hashes.
pub struct Passwords<'a>(pub(crate) Records<'a, Password<'a>>);

impl<'a> Passwords<'a> {
    /// Finds the sections, in constant time.
    pub fn open(file: &'a [u8]) -> Result<Self, Error> {
        let container = Container::open(file)?;
        let records = container.section(Section::Passwords)?;
        Records::open(records, container.section(Section::PasswordsByName)?).map(Self)
    }

    /// Name and uid must both match, since the two files are not replaced in one step.
    pub fn of(&self, user: &User<'_>) -> Result<Option<Password<'a>>, Error> {
        let found = self.0.by_name(user.name())?;
        Ok(found.filter(|password| password.uid == user.uid()))
    }
}
