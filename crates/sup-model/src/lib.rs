//! SUP's data: records as a source gives them, checked values, the directory and its findings.
//!
//! Nothing here reads a file, a clock or the network. It depends on `sup-io` and `sup-cache` only.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod accepted;
pub mod checked;
pub mod directory;
pub mod encoding;
pub mod findings;
pub mod generation;
mod id_field;
pub mod index;
pub mod lineage;
pub mod map_format;
mod named;
pub mod nesting;
pub mod origin;
pub mod overrides;
pub mod reason;
pub mod records;
pub mod stable_id;
pub mod stamp;
pub mod standstill;
pub mod tables;
pub mod uuid;
