//! `sup-builder`: fetches identities and publishes the cache that `libnss_sup.so.2` answers from.
//!
//! Data flows one way: `source` → `admit` → `Directory` → `access` → `plan` → `guard` → `store`
//! → `target`.
//! `pipeline` strings the stages together, and `commands` is what the command line offers.

#![deny(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod access;
mod admit;
mod bounded;
mod build;
mod checked;
mod commands;
mod config;
mod console;
mod directory;
mod doctor;
mod draft;
mod error;
mod explain;
mod findings;
mod foreign;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod generation;
mod guard;
mod health;
mod history;
mod json;
mod ledger;
mod lines;
mod memory;
mod metrics;
mod nesting;
mod node;
mod parallel;
mod pipeline;
mod plan;
mod program;
mod quota;
mod receiver;
mod recorder;
mod refusals;
mod remote;
mod report;
mod rollback;
mod size;
mod snapshot;
mod source;
mod stop;
mod store;
mod target;
mod text;

pub use commands::main;
