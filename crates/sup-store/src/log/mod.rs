//! The files of the log: lines are appended to `state/log`, which moves to `log.1` when full. What
//! must outlast the oldest file goes to `log.kept`.

mod append;
mod file;
mod kept;
mod read;

pub(crate) use append::append;
#[cfg(test)]
pub(crate) use append::append_within;
pub(crate) use file::{FILES, open_to_append, path};
pub(crate) use kept::drop_file;
pub use read::{Line, LogPlace, Reader};
