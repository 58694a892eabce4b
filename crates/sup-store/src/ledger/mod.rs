//! The ledger on disk.
//!
//! It is committed before the cache that rests on it is put in place. So after a crash the ledger
//! may know more than the cache, but never less.

pub mod database;
mod file;

pub use file::{Ledger, Prepared, blame};
