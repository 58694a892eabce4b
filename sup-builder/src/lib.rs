//! `sup-builder`: fetches identities and publishes the cache that `libnss_sup.so.2` answers from.
//!
//! Data flows one way: `source` → `admit` → `Directory` → `access` → `plan` → `guard` → `store`.
//! `pipeline` strings the stages together, and `commands` is what the command line offers.

#![deny(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod access;
mod admit;
mod checked;
mod commands;
mod config;
mod console;
mod directory;
mod error;
mod findings;
mod guard;
mod lines;
mod nesting;
mod pipeline;
mod plan;
mod report;
mod source;
mod store;
mod text;

pub use commands::main;
