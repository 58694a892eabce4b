//! SELinux's labels. The kernel gives a new file one by its folder, and a rename keeps that, so a
//! draft must be given the label of its destination.

mod file_contexts;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::fs::{FileType, XattrFlags, fgetxattr, fsetxattr, getxattr, lsetxattr};
use rustix::io::Errno;
use tracing::warn;

use crate::text::{Printable, lossy};

const ATTRIBUTE: &str = "security.selinux";
const ENFORCE: &str = "/sys/fs/selinux/enforce";
const CHECK_CONTEXT: &str = "/sys/fs/selinux/context";
/// How the types of SUP's policy module begin.
const OWN_TYPES: &str = "sup_";

/// libselinux says no where /sys is read-only, as it may be in a service's sandbox.
pub fn is_on() -> bool {
    static IS_ON: LazyLock<bool> = LazyLock::new(|| Path::new(ENFORCE).exists());
    *IS_ON
}

pub fn is_enforcing() -> bool {
    fs::read(ENFORCE).is_ok_and(|flag| flag.starts_with(b"1"))
}

/// `user:role:type:level`.
pub struct Label(String);

impl Label {
    /// What a file has now.
    pub fn of(path: &Path) -> Option<Self> {
        Self::read(|buffer| getxattr(path, ATTRIBUTE, buffer))
    }

    /// What the policy gives this very path, wherever links may lead.
    pub fn in_policy(path: &Path, kind: FileType) -> Option<Self> {
        file_contexts::look_up(path, kind).map(|bytes| Self::new(&bytes))
    }

    /// What a file at `path` should have. `None` if the one that it gets from its folder will do.
    pub fn due(path: &Path, kind: FileType) -> Option<Self> {
        let path = is_on().then(|| real_path(path))??;
        let (label, folder) = (Self::in_policy(&path, kind)?, path.parent()?);
        let is_like_its_folder = Self::in_policy(folder, FileType::Directory)
            .is_some_and(|of_folder| of_folder.has_type_of(&label));
        // An admin has used chcon, as on a web server's folder, or the mount has one label for all.
        let is_overruled = is_like_its_folder
            && !label.type_name().starts_with(OWN_TYPES)
            && Self::of(folder).is_some_and(|actual| !actual.has_type_of(&label));
        (!is_overruled).then_some(label)
    }

    pub fn type_name(&self) -> &str {
        self.0.split(':').nth(2).unwrap_or(&self.0)
    }

    pub fn has_type_of(&self, other: &Self) -> bool {
        self.type_name() == other.type_name()
    }

    /// Whether the policy in the kernel lacks it, whatever the one on disk has.
    pub fn is_unknown_to_kernel(&self) -> bool {
        let asked = File::options().write(true).open(CHECK_CONTEXT);
        let answer = asked.and_then(|mut it| it.write(&self.as_attribute()));
        answer.is_err_and(|cause| Errno::from_io_error(&cause) == Some(Errno::INVAL))
    }

    fn new(bytes: &[u8]) -> Self {
        Self(lossy(bytes).trim_end_matches('\0').into())
    }

    fn read(get: impl FnOnce(&mut [u8]) -> Result<usize, Errno>) -> Option<Self> {
        let mut buffer = [0; 4096];
        let length = get(&mut buffer).ok()?;
        buffer.get(..length).map(Self::new)
    }

    fn as_attribute(&self) -> Vec<u8> {
        [self.0.as_bytes(), b"\0"].concat()
    }

    /// A failure does not stop the write, which may be a revocation. The file's mode still guards it.
    fn give(&self, path: &Path, now: Option<Self>, set: impl FnOnce(&[u8]) -> Result<(), Errno>) {
        if now.is_some_and(|now| now.has_type_of(self)) {
            return;
        }
        match set(&self.as_attribute()) {
            // NFS and the like keep no labels.
            Ok(()) | Err(Errno::NOTSUP) => {}
            Err(cause) => warn!(
                "cannot give {} the SELinux type {}: {cause}. Run `sup-builder doctor`",
                Printable(&path.to_string_lossy()),
                self.type_name()
            ),
        }
    }
}

/// For a file that is still empty, and that is or will be at `destination`.
pub fn label_file(file: &File, destination: &Path) {
    if let Some(label) = Label::due(destination, FileType::RegularFile) {
        let now = Label::read(|buffer| fgetxattr(file, ATTRIBUTE, buffer));
        let set = |value: &[u8]| fsetxattr(file, ATTRIBUTE, value, XattrFlags::empty());
        label.give(destination, now, set);
    }
}

/// For a folder that has just been made.
pub fn label_folder(folder: &Path) {
    if let Some(label) = Label::due(folder, FileType::Directory) {
        let set = |value: &[u8]| lsetxattr(folder, ATTRIBUTE, value, XattrFlags::empty());
        label.give(folder, Label::of(folder), set);
    }
}

/// A file has one label, whatever names it has. So `restorecon` on a hard link in a private folder
/// would close a public file.
pub fn can_be_one_file(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(|path| Label::due(path, FileType::RegularFile));
    one.zip(other).is_none_or(|(a, b)| a.has_type_of(&b))
}

/// As `restorecon` sees it. The file itself need not exist.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}
