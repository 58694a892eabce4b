use crate::bytes::take_words;
use crate::error::Error;

/// What a user may do on this node. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grant {
    /// Resolves by name and id, and nothing more.
    Parked = 0,
    /// May log in.
    Login = 1,
    /// May use sudo.
    Sudo = 2,
    /// Administers the cluster.
    Admin = 3,
}

impl Grant {
    pub(crate) fn read(number: u32) -> Result<Self, Error> {
        match number {
            0 => Ok(Self::Parked),
            1 => Ok(Self::Login),
            2 => Ok(Self::Sudo),
            3 => Ok(Self::Admin),
            _ => Err(Error::Damaged),
        }
    }
}

/// The state of a user's account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Account {
    /// The day, counted from 1970-01-01 UTC, on which the account stops working. Above 0.
    /// [`Cache::end`](crate::Cache::end) has the time of day.
    pub expiry: Option<i32>,
    /// What the user may do until then.
    pub grant: Grant,
}

/// An account as it lies in the file.
pub(crate) type AccountRow = [u8; 8];

impl Account {
    /// A parked account. Its expiry is 1, since some programs read 0 as "never".
    pub const PARKED: Self = Self {
        expiry: Some(1),
        grant: Grant::Parked,
    };

    pub(crate) fn read(row: &AccountRow) -> Result<Self, Error> {
        let ([expiry, grant], _) = take_words(row)?;
        let expiry = i32::try_from(expiry).map_err(|_| Error::Damaged)?;
        Ok(Self {
            expiry: (expiry != 0).then_some(expiry),
            grant: Grant::read(grant & 0xff)?,
        })
    }
}
