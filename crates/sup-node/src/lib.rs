//! What makes this host one that people can log in to. `setup` wires it up once, and each sync
//! then keeps the sudoers rule and the key files in line, and ends the processes of leavers.
//!
//! It depends on `sup-engine`, for the `Target` trait, and on no source or other target. It uses no network.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

pub mod automount;
mod block;
mod error;
mod former_users;
pub mod homes;
mod process;
mod revocation;
mod settings;
pub mod setup;
pub mod subids;
pub mod sudo;
pub mod sudo_rules;
pub mod sudoers;
mod sudoers_file;
mod systemctl;
mod target;

pub use error::NodeError;
pub use revocation::processes_of;
pub use settings::{KeyMethod, NAME, NodeKeys, NodeSettings, Order, Role, Switches};
