//! What a host makes of the directory's mounts: those that its site allows, as autofs's files.

mod allowed;
mod files;
mod selection;

pub use allowed::Allowance;
pub use files::{Layout, MASTER, MapFile};
pub use selection::{Selection, Veto};
