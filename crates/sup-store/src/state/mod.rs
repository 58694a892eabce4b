//! The state: small entries that one run leaves for the next, in `state.db`.

pub mod database;
mod entries;
pub mod loose_files;

pub use entries::State;
