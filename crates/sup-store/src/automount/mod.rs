//! autofs's files on disk, for this host and for the text maps.

mod files;
mod folders;
mod master;

pub use files::{Changes, FileError, Keeper};
pub use folders::{SystemFolders, resolved};
pub use master::mount_points;
