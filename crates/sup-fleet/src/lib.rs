//! Signed snapshots, which carry a `Directory` from one `publisher` to each `subscriber`.
//! `docs/development/snapshot-format.md` gives their bytes.
//!
//! It depends on `sup-engine`, for the `Upstream` and `Target` traits, and on `sup-net`, and on no
//! other source or target.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod body;
mod error;
mod header;
mod keys;
mod losses;
mod place;
pub mod publisher;
pub mod receipts;
pub mod subscriber;
mod transport;
mod validator;

pub use error::SnapshotError;
pub use header::Header;
pub use keys::SigningKey;
