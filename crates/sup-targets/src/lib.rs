//! The targets that keep another service in step with the cache. Each offers a `KIND`.
//!
//! It depends on `sup-engine`, for the `Target` trait, and on `sup-net`, and on no source.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod command;
mod groups;
pub mod kubernetes;
pub mod ldap;
mod leftovers;
pub mod slurm;
pub mod text;
