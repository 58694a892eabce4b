//! The HTTP, S3, TLS and LDAP clients, which sources and targets share.
//!
//! It depends on `sup-config`, `sup-model` and `sup-io`, and knows nothing of runs or of the store.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod backoff;
mod error;
pub mod http;
mod kerberos;
pub mod ldap;
pub mod runtime;
pub mod s3;
pub mod time_limits;
pub mod tls;

pub use error::NetError;
