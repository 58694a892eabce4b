//! Replacing a file in one step: write beside it, fsync, rename. Each new file and folder gets
//! its SELinux label here.

mod shared;

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::Mode;
use rustix::process::umask;

use crate::selinux;

/// The next version of a file. It is removed unless it is committed.
pub struct Draft {
    file: File,
    path: PathBuf,
    destination: PathBuf,
}

impl Draft {
    /// A file with one writer has one name for its drafts, so those of killed runs cannot pile up.
    pub fn path_for(destination: &Path) -> PathBuf {
        let name = destination.file_name().unwrap_or_default();
        destination.with_file_name(OsString::from_iter([".".as_ref(), name, ".new".as_ref()]))
    }

    pub fn write(destination: &Path, bytes: &[u8], mode: u32) -> io::Result<Self> {
        Self::write_with(destination, bytes, mode, |_| Ok(()))
    }

    /// `adjust` may set the owner, the times or another label. Until it has, only the writer can read the draft.
    pub fn write_with(
        destination: &Path,
        bytes: &[u8],
        mode: u32,
        adjust: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let path = Self::path_for(destination);
        remove_if_there(&path)?;
        Self::create(path, destination)?.fill(bytes, mode, adjust)
    }

    /// For a folder in which another host or process may be writing the same file.
    pub fn write_shared(destination: &Path, bytes: &[u8], mode: u32) -> io::Result<Self> {
        Self::write_shared_with(destination, bytes, mode, |_| Ok(()))
    }

    pub fn write_shared_with(
        destination: &Path,
        bytes: &[u8],
        mode: u32,
        adjust: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<Self> {
        let stem = Self::path_for(destination);
        let created = Self::create(shared::unique_path(&stem), destination);
        let own = created.as_ref().ok().and_then(|it| it.file.metadata().ok());
        // Before the write, which may need their room.
        shared::remove_abandoned(&stem, own.map(|it| it.ctime()));
        created?.fill(bytes, mode, adjust)
    }

    fn create(path: PathBuf, destination: &Path) -> io::Result<Self> {
        let mut options = File::options();
        let options = options.write(true).create_new(true).mode(0o600);
        let file = options.open(&path)?;
        selinux::label_file(&file, destination);
        Ok(Self {
            file,
            path,
            destination: destination.into(),
        })
    }

    fn fill(
        mut self,
        bytes: &[u8],
        mode: u32,
        adjust: impl FnOnce(&File) -> io::Result<()>,
    ) -> io::Result<Self> {
        self.file.write_all(bytes)?;
        adjust(&self.file)?;
        self.file.set_permissions(Permissions::from_mode(mode))?;
        self.file.sync_all()?;
        Ok(self)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn destination(&self) -> &Path {
        &self.destination
    }

    pub fn commit(mut self) -> io::Result<()> {
        match fs::rename(&self.path, &self.destination) {
            // NFS repeats a rename whose reply was lost, and the repeat finds no draft.
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && self.is_in_place() => {}
            renamed => renamed?,
        }
        self.path.clear();
        Ok(())
    }

    fn is_in_place(&self) -> bool {
        let [own, there] = [self.file.metadata(), self.destination.symlink_metadata()]
            .map(|file| file.ok().map(|it| (it.dev(), it.ino())));
        own.is_some() && own == there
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

/// The last resort for a file that cannot be replaced, as on a full disk: it uses the blocks that
/// the file has. The file is never empty in between, but a reader may meet half of each version.
pub fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    overwrite_open(&file, bytes)?;
    file.sync_all()
}

/// As `overwrite`, without the fsync. A lock on the file stays.
pub fn overwrite_open(file: &File, bytes: &[u8]) -> io::Result<()> {
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)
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
    let is_new = |folder: &&Path| selinux::is_on() && !folder.exists();
    let unlabelled = Vec::from_iter(dir.ancestors().take_while(is_new));
    let usual = umask(Mode::from_raw_mode(0o022));
    let made = DirBuilder::new().recursive(true).mode(mode).create(dir);
    umask(usual);
    made.map(|()| unlabelled.into_iter().rev().for_each(selinux::label_folder))
}

pub fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

#[cfg(test)]
mod tests {
    use std::process;

    use super::shared::{LONGEST_LIFE, PID_SPACE, remove_abandoned};
    use super::*;

    struct Folder(PathBuf);

    impl Folder {
        fn new() -> Self {
            let path = std::env::temp_dir().join(format!("sup-{:x}", fastrand::u64(..)));
            fs::create_dir(&path).unwrap();
            Self(path)
        }
    }

    impl Drop for Folder {
        fn drop(&mut self) {
            let _ = fs::remove_dir_all(&self.0);
        }
    }

    #[test]
    fn two_writers_each_put_their_own_draft_in_place() {
        let folder = Folder::new();
        let file = folder.0.join("map");
        let texts = ["first", "second"];
        let drafts = texts.map(|it| Draft::write_shared(&file, it.as_bytes(), 0o644).unwrap());
        for (draft, text) in drafts.into_iter().zip(texts) {
            draft.commit().unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), text);
        }
        assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 1);
    }

    #[test]
    fn a_draft_goes_once_its_writer_has_ended_or_it_is_old_and_no_other_file_does() {
        let (folder, ended) = (Folder::new(), i32::MAX);
        let names = [
            format!(".map.new-{}-{ended}-0000000a", *PID_SPACE),
            format!(".map.new-{}-{}-0000000a", *PID_SPACE, process::id()),
            format!(".map.new-abc-{ended}-0000000a"),
            ".map.new".into(),
            ".map.new-2024-01-31".into(),
            format!(".map.ix.new-{}-{ended}-0000000a", *PID_SPACE),
        ];
        let paths = names.map(|name| folder.0.join(name));
        paths.iter().for_each(|path| fs::write(path, "").unwrap());
        let now = paths[5].metadata().unwrap().ctime();
        let left_at = |now| {
            remove_abandoned(&folder.0.join(".map.new"), Some(now));
            paths.each_ref().map(|path| u8::from(path.exists()))
        };
        assert_eq!(left_at(now), [0, 1, 1, 1, 1, 1]);
        assert_eq!(left_at(now + LONGEST_LIFE + 1), [0, 0, 0, 0, 1, 1]);
    }

    #[test]
    fn a_rename_that_finds_no_draft_counts_only_if_the_draft_is_in_place() {
        let folder = Folder::new();
        let file = folder.0.join("map");
        let draft = || Draft::write_shared(&file, b"", 0o644).unwrap();
        let (renamed, removed) = (draft(), draft());
        fs::rename(renamed.path(), &file).unwrap();
        fs::remove_file(removed.path()).unwrap();
        assert!(removed.commit().is_err());
        renamed.commit().unwrap();
    }
}
