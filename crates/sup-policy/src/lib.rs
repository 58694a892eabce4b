//! Every decision that SUP makes: which records are admitted, who has access on a node, what would
//! change, and whether the guard lets it.
//!
//! All are pure functions: the caller reads the files and the clock. It depends on `sup-config`,
//! `sup-model`, `sup-io` and `sup-cache`, and never on a runtime, a database or a network client.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod access;
pub mod accounts;
pub mod admit;
pub mod audit;
pub mod automount;
#[cfg(test)]
mod fixtures;
pub mod guard;
pub mod ledger;
pub mod local_accounts;
pub mod local_subids;
pub mod obstacles;
pub mod overrides;
pub mod plan;
pub mod reads;
pub mod refusals;
pub mod rollback;
mod root_groups;
pub mod source_rules;
pub mod sudo_rules;
