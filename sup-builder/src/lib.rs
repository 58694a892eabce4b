//! `sup-builder`: the command line, its output, and the wiring of the other crates.
//!
//! `kinds` lists the sources and targets, `config` builds them from the settings, and `commands`
//! hands them to `sup-engine`. It may depend on every crate, and none depends on it.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod commands;
mod config;
mod context;
mod diagnostics;
mod doctor;
mod error;
mod escaping;
mod explain;
mod forwarding;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod health;
mod input;
mod kinds;
mod metrics;
mod receipts;
#[cfg(test)]
mod reference;
#[cfg(test)]
mod remedy_keys;
mod report;
mod shell;
mod signals;
mod watchdog;
mod why;

pub use commands::main;
