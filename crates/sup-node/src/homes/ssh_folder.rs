//! `~/.ssh`, with its owner's rights.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sup_io::selinux;

pub const NAME: &str = ".ssh";

pub fn make(folder: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => made.map(|()| selinux::label_folder(folder)),
    }
}

/// Rights that the owner has denied themself, given back until this is dropped.
pub struct Unlocked(Vec<(PathBuf, u32)>);

impl Unlocked {
    /// To reach and change a file in the `.ssh` of a home.
    pub fn way_to(file: &Path) -> Self {
        let mut way = Vec::from_iter(file.ancestors().zip([0o600, 0o100, 0o100]));
        way.reverse();
        let changed = way.into_iter().filter_map(|(path, needed)| {
            let mode = path.metadata().ok()?.mode() & 0o7777;
            (mode & needed != needed).then_some(())?;
            fs::set_permissions(path, Permissions::from_mode(mode | needed)).ok()?;
            Some((path.into(), mode))
        });
        Self(changed.collect())
    }
}

impl Drop for Unlocked {
    fn drop(&mut self) {
        for (path, mode) in self.0.iter().rev() {
            let _ = fs::set_permissions(path, Permissions::from_mode(*mode));
        }
    }
}
