//! The ledger in memory: who holds each id, for ever. `admit` consults it and brings it up to date.

mod book;
mod import;
mod release;

pub use book::{Book, Holder, IdIndex, Notes, Profile, Register, Row, State};
pub use import::Export;
pub use release::{ReleaseError, Released};
