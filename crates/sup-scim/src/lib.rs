//! SCIM 2.0, both ends: the `client` that reads a provider, and the `server` that one pushes to.
//!
//! It depends on `sup-engine`, for the `Source` trait, and on `sup-net`, and on no other source or target.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod client;
pub mod server;
