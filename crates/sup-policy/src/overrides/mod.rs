//! What locks and grants do between syncs. In a sync, `access` applies them.

mod amend;
mod entries;
mod following;
mod splice;
#[cfg(test)]
mod tests;

pub use amend::{AmendError, Amended, Amendment};
pub use following::{Identity, following, namesakes};
