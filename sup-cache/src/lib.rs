//! SUP's cache file: a reader over plain bytes, and its writer.
//!
//! [`Cache::open`] takes constant time and trusts nothing: each offset is checked when it is
//! used, so any bytes give an answer or an [`Error`], never a panic or an endless loop.
//! `docs/development/cache-format.md` specifies the bytes.

#![no_std]
#![forbid(unsafe_code)]
#![deny(missing_docs)]
#![deny(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic
)]

#[cfg(feature = "write")]
extern crate alloc;

mod account;
mod bytes;
mod cache;
mod container;
pub mod early;
mod end;
mod error;
pub mod file;
mod group;
mod hash;
mod index;
mod lists;
mod netgroup;
mod overrides;
mod password;
mod records;
mod user;
#[cfg(feature = "write")]
mod verify;
#[cfg(feature = "write")]
mod words;
#[cfg(feature = "write")]
mod write;

pub use account::{Account, Grant};
pub use cache::Cache;
pub use end::{End, SECONDS_PER_DAY};
pub use error::{Error, FORMAT_VERSION};
pub use group::Group;
pub use netgroup::{Netgroup, NetgroupMember};
pub use overrides::{OverrideKind, OverrideRow};
pub use password::{Ageing, Password, Passwords};
pub use records::{HashedName, Position, Record, Records};
pub use user::{User, UserOffsets};
#[cfg(feature = "write")]
pub use verify::{Counts, Flaw, verify, verify_checksum, verify_passwords, verify_unchanged};
#[cfg(feature = "write")]
pub use words::WriteError;
#[cfg(feature = "write")]
pub use write::{Contents, GroupEntry, NetgroupEntry, PasswordEntry, UserEntry};
