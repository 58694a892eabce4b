//! Signed snapshots, heads and deltas, which carry a `Directory` from one `publisher` to each `subscriber`.
//! `docs/development/snapshot-format.md` gives their bytes.
//!
//! It depends on `sup-engine`, for the `Upstream` and `Target` traits, and on `sup-net`, and on no
//! other source or target.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod body;
mod catch_up;
mod delta;
mod error;
mod head;
mod header;
mod keys;
mod losses;
mod place;
pub mod publisher;
pub mod receipts;
pub mod subscriber;
mod transport;
mod validator;

pub use delta::Delta;
pub use error::SnapshotError;
pub use head::Head;
pub use header::Header;
pub use keys::SigningKey;
