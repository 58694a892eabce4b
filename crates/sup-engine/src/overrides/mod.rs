//! Locks and grants, which take effect whatever becomes of a sync. They change the list, then amend
//! the live generation, and then the targets follow.

mod command;
mod enforce;
mod list;

pub use command::{Overridden, Request};

pub(crate) use enforce::Enforcer;
pub(crate) use list::{after_read, replace};
