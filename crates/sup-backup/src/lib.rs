//! `backup` and `restore`. `docs/operations/backup.md` says what the file holds, and gives its bytes.
//!
//! It depends on each crate that keeps something that no sync could make again.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod contents;
mod error;
mod file;
mod history;
mod restore;
mod take;

pub use error::BackupError;
pub use restore::{Host, Restore, Restored};
pub use take::back_up;
