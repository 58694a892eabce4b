//! Replacing a file in one step: write beside it, fsync, rename.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::process::umask;

/// The next version of a file. It is removed unless it is committed.
pub struct Draft {
    file: File,
    path: PathBuf,
    destination: PathBuf,
}

impl Draft {
    /// A file has one name for its drafts, so those of killed runs cannot pile up.
    pub fn path_for(destination: &Path) -> PathBuf {
        let name = destination.file_name().unwrap_or_default();
        destination.with_file_name(OsString::from_iter([".".as_ref(), name, ".new".as_ref()]))
    }

    pub fn write(destination: &Path, bytes: &[u8], mode: u32) -> io::Result<Self> {
        Self::write_with(destination, bytes, mode, |_| Ok(()))
    }

    /// `adjust` may set the owner or the times. Until it has, only the writer can read the draft.
    pub fn write_with(
        destination: &Path,
        bytes: &[u8],
        mode: u32,
        adjust: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let path = Self::path_for(destination);
        remove_if_there(&path)?;
        Self::write_at(path, destination, bytes, mode, adjust)
    }

    /// For a folder in which another node may be writing the same file.
    pub fn write_shared(destination: &Path, bytes: &[u8], mode: u32) -> io::Result<Self> {
        let path =
            Self::path_for(destination).with_extension(format!("{:016x}", fastrand::u64(..)));
        Self::write_at(path, destination, bytes, mode, |_| Ok(()))
    }

    fn write_at(
        path: PathBuf,
        destination: &Path,
        bytes: &[u8],
        mode: u32,
        adjust: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let mut draft = Self {
            file: File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&path)?,
            path,
            destination: destination.into(),
        };
        draft.file.write_all(bytes)?;
        adjust(&draft.file)?;
        draft.file.set_permissions(Permissions::from_mode(mode))?;
        draft.file.sync_all()?;
        Ok(draft)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn destination(&self) -> &Path {
        &self.destination
    }

    pub fn commit(mut self) -> io::Result<()> {
        fs::rename(&self.path, &self.destination)?;
        self.path.clear();
        Ok(())
    }

    /// Also syncs the folder, so that no power cut undoes the rename.
    pub fn commit_durably(self) -> io::Result<()> {
        let folder = self.destination.with_file_name(".");
        self.commit().and_then(|()| sync_folder(&folder))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.path.as_os_str().is_empty() {
            let _ = fs::remove_file(&self.path);
        }
    }
}

pub fn remove_if_there(path: &Path) -> io::Result<()> {
    if_there(fs::remove_file(path)).map(drop)
}

pub fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// A strict umask would hide every user from all but root. It is lifted, since a run killed
/// between `mkdir` and a `chmod` would leave a folder that looks closed on purpose.
pub fn make_dir(dir: &Path, mode: u32) -> io::Result<()> {
    let usual = umask(Mode::from_raw_mode(0o022));
    let made = DirBuilder::new().recursive(true).mode(mode).create(dir);
    umask(usual);
    made
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}
