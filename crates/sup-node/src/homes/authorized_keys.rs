//! One `authorized_keys` on disk, with its owner's rights. They may have put anything in its place.
//! Root's rights would also fail on NFS with `root_squash`.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use sup_io::atomic_file::Draft;

use super::ssh_folder::{self, Unlocked};
use crate::block;

const LARGEST_FILE: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Or not there at all.
    Plain,
    /// sshd reads the file that it leads to.
    Link,
    /// Only its beginning has been read.
    Oversized,
    /// Such as a FIFO, from which sshd takes no keys.
    Special,
}

pub struct AuthorizedKeys {
    path: PathBuf,
    form: Form,
    mode: u32,
    pub text: Option<String>,
    pub uid: Option<u32>,
}

impl AuthorizedKeys {
    pub fn path_in(home: &Path) -> PathBuf {
        home.join(ssh_folder::NAME).join("authorized_keys")
    }

    pub fn read(path: &Path) -> io::Result<Self> {
        use io::ErrorKind::{NotADirectory, NotFound};
        let mut found = Self {
            path: path.into(),
            form: Form::Plain,
            mode: 0o600,
            text: None,
            uid: None,
        };
        match path.metadata() {
            Ok(metadata) if metadata.is_file() => {}
            Err(cause) if !matches!(cause.kind(), NotFound | NotADirectory) => return Err(cause),
            // What it leads to may only be unmounted.
            Err(_)
                if path
                    .ancestors()
                    .take(2)
                    .any(|it| it.is_symlink() && !it.exists()) =>
            {
                return Err(io::Error::other("a link to it leads nowhere"));
            }
            Err(_) => return Ok(found),
            Ok(_) => {
                found.form = Form::Special;
                return Ok(found);
            }
        }
        let (file, mut bytes) = (open(path, OFlags::RDONLY)?, Vec::new());
        let metadata = file.metadata()?;
        if file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
            found.form = Form::Oversized;
            bytes.truncate(
                bytes
                    .iter()
                    .rposition(|&it| it == b'\n')
                    .map_or(0, |it| it + 1),
            );
        } else if path.is_symlink() {
            found.form = Form::Link;
        }
        found.text = Some(block::widen(&bytes));
        (found.mode, found.uid) = (metadata.mode() & 0o777, Some(metadata.uid()));
        Ok(found)
    }

    pub fn is_whole(&self) -> bool {
        self.form != Form::Oversized
    }

    pub fn check_replaceable(&self) -> io::Result<()> {
        match self.form {
            Form::Plain => Ok(()),
            _ => Err(io::Error::other("it is not a plain file of at most 16 MiB")),
        }
    }

    /// In one step. `None` removes it.
    pub fn replace(&self, text: Option<&str>) -> io::Result<()> {
        let Some(text) = text else {
            return fs::remove_file(&self.path);
        };
        self.path.parent().map_or(Ok(()), ssh_folder::make)?;
        Draft::write_shared(&self.path, &block::narrow(text), self.mode)?.commit()
    }

    /// Puts a shorter text in place of what was read. That takes no free space, and no right to the
    /// folder.
    pub fn shrink(&self, text: &str) -> io::Result<()> {
        let _unlocked = Unlocked::way_to(&self.path);
        let mut bytes = block::narrow(text);
        let length = bytes.len() as u64;
        // Padded, so that a kill before the cut leaves no piece of an old line.
        bytes.resize(self.text.iter().flat_map(|it| it.chars()).count(), b'\n');
        let mut file = open(&self.path, OFlags::WRONLY)?;
        // Where blocks are copied on write, only the cut needs no space.
        if length > 0 || !self.is_whole() {
            file.write_all(&bytes)?;
        }
        if self.is_whole() {
            file.set_len(length)?;
        }
        file.sync_all()
    }
}

fn open(path: &Path, access: OFlags) -> io::Result<File> {
    let flags = access | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    match file.metadata()?.is_file() {
        true => Ok(file),
        false => Err(io::Error::other("it was replaced meanwhile")),
    }
}
