//! The sources other than SCIM, with one module for each protocol. Each offers a `KIND`.
//!
//! It depends on `sup-engine`, for the `Source` trait, and on `sup-net`, and on no other source or target.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod ageing;
mod cursor;
pub mod files;
pub mod google;
pub mod http;
pub mod ldap;
pub mod maps;
pub mod s3;
mod served_maps;
pub mod waldur;
