//! Child processes, with a bound on their time and their output.
//!
//! It depends on `sup-io` only.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod program;

pub use program::{Program, ProgramError, Reply, find};
