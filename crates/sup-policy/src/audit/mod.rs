//! The entries of the log: who gained or lost what, when, and on whose word.

mod actor;
mod entry;
mod overrides;
mod run;
mod serials;
#[cfg(test)]
mod tests;
mod text;

pub use actor::{Actor, Order};
pub use entry::{Cause, Entry, Kind, Rename};
pub use run::{Carrier, RunLog};
pub use serials::{snapshot_line, with_serials};
