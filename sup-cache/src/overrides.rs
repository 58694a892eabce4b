//! The locks and grants under which a cache was made. The module needs none of them, since the
//! accounts say what came of them.

use crate::account::Grant;
use crate::bytes::take_words;
use crate::error::Error;

/// What an override does to somebody on this host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OverrideKind {
    /// Parks them.
    Lock = 1,
    /// Parks them, and ends their processes and jobs.
    LockAndEnd = 2,
    /// Parks them, since the source has disabled them while the guard refuses its other changes.
    Disabled = 3,
    /// Gives login.
    Login = 4,
    /// Gives login and sudo.
    Sudo = 5,
}

/// One override of one uid. The cache need not have that user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OverrideRow {
    /// Whom it is about.
    pub uid: u32,
    /// What it does.
    pub kind: OverrideKind,
    /// When it runs out, in seconds since 1970.
    pub until: Option<i64>,
    /// It is the publisher's.
    pub is_inherited: bool,
    /// For a grant: what the user has without it.
    pub besides: Grant,
}

pub(crate) type Row = [u8; 16];

impl OverrideKind {
    const ALL: [Self; 5] = [
        Self::Lock,
        Self::LockAndEnd,
        Self::Disabled,
        Self::Login,
        Self::Sudo,
    ];

    /// [`Grant::Parked`] for those that park.
    pub fn grant(self) -> Grant {
        match self {
            Self::Lock | Self::LockAndEnd | Self::Disabled => Grant::Parked,
            Self::Login => Grant::Login,
            Self::Sudo => Grant::Sudo,
        }
    }
}

impl OverrideRow {
    /// Whether it shuts the user out.
    pub fn parks(&self) -> bool {
        self.kind.grant() == Grant::Parked
    }

    /// When the user with `uid` loses `level`, if they have it only for a time.
    pub fn end_of(level: Grant, uid: u32, rows: impl IntoIterator<Item = Self>) -> Option<i64> {
        let gives = |it: &Self| it.uid == uid && it.besides < level && it.kind.grant() >= level;
        let ends = rows.into_iter().filter(gives).map(|it| it.until);
        ends.max_by_key(|it| it.unwrap_or(i64::MAX))?
    }

    pub(crate) fn read(row: &Row) -> Result<Self, Error> {
        let ([uid, flags, low, high], _) = take_words(row)?;
        let [kind, besides, is_inherited, _] = flags.to_le_bytes();
        let mut kinds = OverrideKind::ALL.into_iter();
        let until = (u64::from(high) << 32 | u64::from(low)).cast_signed();
        Ok(Self {
            uid,
            kind: kinds.find(|&it| it as u8 == kind).ok_or(Error::Damaged)?,
            until: (until != 0).then_some(until),
            is_inherited: is_inherited != 0,
            besides: Grant::read(besides.into())?,
        })
    }

    #[cfg(feature = "write")]
    pub(crate) fn write(&self, file: &mut alloc::vec::Vec<u8>) {
        file.extend(self.uid.to_le_bytes());
        file.extend([
            self.kind as u8,
            self.besides as u8,
            self.is_inherited.into(),
            0,
        ]);
        file.extend(self.until.unwrap_or(0).to_le_bytes());
    }
}
