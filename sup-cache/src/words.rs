//! Writing the 32-bit words that a cache is made of, and why a write can fail.

use alloc::vec::Vec;
use core::fmt;

/// Why contents cannot be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteError {
    /// The file would pass 4 GiB.
    TooLarge,
    /// The table of sections has no room for another.
    TooManySections,
    /// Names or members are out of order or repeated, or two users share a uid.
    NotDistinct,
    /// A member is not among the users.
    UnknownMember,
    /// An id is 0 or all ones, or an expiry is not above 0.
    BadNumber,
    /// A string holds a NUL or a newline, or a hash is empty.
    BadText,
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLarge => "the cache would be larger than 4 GiB",
            Self::TooManySections => "the cache would have more sections than its table can hold",
            Self::NotDistinct => "a name, uid or member is repeated or out of order",
            Self::UnknownMember => "a member is not among the users",
            Self::BadNumber => "an id or an expiry is out of range",
            Self::BadText => "a field holds a NUL or a newline, or a hash is empty",
        })
    }
}

impl core::error::Error for WriteError {}

pub(crate) fn push_words<const N: usize>(bytes: &mut Vec<u8>, words: [u32; N]) {
    bytes.extend_from_slice(words.map(u32::to_le_bytes).as_flattened());
}

pub(crate) fn word(size: usize) -> Result<u32, WriteError> {
    u32::try_from(size).map_err(|_| WriteError::TooLarge)
}
