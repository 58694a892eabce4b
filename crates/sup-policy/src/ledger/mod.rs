//! The ledger in memory: who holds each id, for ever. `admit` consults it and brings it up to date.

mod book;
mod catch_up;
mod holdings;
mod import;
mod import_subids;
mod recent;
mod release;
mod subids;

pub use book::{Book, Holder, IdIndex, Notes, Profile, Register, Row, State};
pub use catch_up::Published;
pub use holdings::{Holdings, Name};
pub use import::Export;
pub(crate) use recent::fingerprint;
pub use release::{ReleaseError, Released};
pub use subids::Subids;
