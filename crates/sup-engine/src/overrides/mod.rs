//! Locks and grants, which take effect whatever becomes of a sync. They change the list, then amend
//! the live generation, and then the targets follow.

mod basis;
mod command;
mod enforce;
mod list;

pub use basis::Setup;
pub use command::{Overridden, Request};

pub(crate) use basis::Basis;
pub(crate) use enforce::Enforcer;
pub(crate) use list::{after_read, replace};
