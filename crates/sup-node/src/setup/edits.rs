//! Changes to this host's files: planned first, then made, and each can be undone.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{XattrFlags, fsetxattr, getxattr};
use sup_io::atomic_file::{Draft, if_there, make_dir, remove_if_there};

use super::authselect;
use crate::block::{self, Side, narrow, widen, with_final_newline};
use crate::error::{NodeError, failed};

type Check = fn(&Path) -> Result<(), NodeError>;

/// `None` stands for no file.
pub struct Edit {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Of the file that the path leads to, which keeps its owner and mode.
    metadata: Option<Metadata>,
    mode: u32,
    check: Option<Check>,
    /// The file's folder, if that has to be made.
    new_folder: Option<PathBuf>,
}

pub struct Edits {
    pub list: Vec<Edit>,
    pub advice: Vec<String>,
    pub originals: BTreeMap<PathBuf, Option<String>>,
    restored: Vec<PathBuf>,
}

/// One character for each byte.
pub fn read(path: &Path) -> Result<Option<String>, NodeError> {
    let bytes = if_there(fs::read(path)).map_err(failed("read", path))?;
    Ok(bytes.map(|bytes| widen(&bytes)))
}

/// The file to replace, so that a link stays a link.
pub fn followed(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

impl Edits {
    pub fn new(originals: BTreeMap<PathBuf, Option<String>>) -> Self {
        Self {
            list: Vec::new(),
            advice: Vec::new(),
            originals,
            restored: Vec::new(),
        }
    }

    /// `add` gives the text with SUP's part in it. `remove` takes out of a text what `add` put
    /// into an original, and leaves what the admin has changed since.
    pub fn want(
        &mut self,
        path: &Path,
        add: Option<impl Fn(&str) -> String>,
        remove: fn(&str, &str) -> String,
    ) -> Result<(), NodeError> {
        let before = match read(path) {
            // A dry run by somebody who could not have written it either.
            Err(_) if add.is_none() && !self.originals.contains_key(path) => return Ok(()),
            before => before?,
        };
        let text = before.as_deref().unwrap_or_default();
        // With no record, only what is marked as SUP's counts as SUP's.
        let original = self.originals.get(path).cloned().unwrap_or_else(|| {
            let rest = remove(text, text);
            before
                .as_ref()
                .filter(|_| text.is_empty() || !rest.is_empty())
                .map(|_| rest)
        });
        let after = match &add {
            Some(add) => Some(add(text)),
            None => {
                self.restored.push(path.into());
                let old = original.as_deref().unwrap_or_default();
                let rest = remove(text, old);
                match &before {
                    _ if rest == text => before.clone(),
                    _ if with_final_newline(&rest) == with_final_newline(old) => original.clone(),
                    _ => Some(rest),
                }
            }
        };
        if after == before || authselect::owns(path, text) {
            return Ok(());
        }
        self.originals.insert(path.into(), original);
        self.list.push(Edit::new(path, before, after));
        Ok(())
    }

    /// A marked block, or none if there are no lines.
    pub fn want_block(&mut self, path: &Path, lines: &str, side: Side) -> Result<(), NodeError> {
        let add = (!lines.is_empty()).then_some(|text: &str| block::put(text, lines, side));
        self.want(path, add, |text, _| block::remove(text))
    }

    pub fn originals_still_edited(&self) -> BTreeMap<PathBuf, Option<String>> {
        let mut originals = self.originals.clone();
        originals.retain(|path, _| !self.restored.contains(path));
        originals
    }
}

impl Edit {
    pub(super) fn new(path: &Path, before: Option<String>, after: Option<String>) -> Self {
        let metadata = path.metadata().ok();
        Self {
            path: path.into(),
            before,
            after,
            mode: metadata.as_ref().map_or(0o644, |it| it.mode() & 0o7777),
            metadata,
            check: None,
            new_folder: path.parent().filter(|it| !it.exists()).map(Path::to_owned),
        }
    }

    pub fn verb(&self) -> &'static str {
        match (&self.before, &self.after) {
            (_, None) => "remove",
            (None, Some(_)) => "write",
            (Some(_), Some(_)) => "edit",
        }
    }

    /// `check` is shown the draft, before it replaces anything.
    pub(super) fn checked_by(self, check: Check, mode: u32) -> Self {
        Self {
            check: Some(check),
            mode,
            ..self
        }
    }

    pub(super) fn make(&self) -> Result<(), NodeError> {
        self.put(self.after.as_deref(), self.check)
    }

    pub(super) fn undo(&self) -> Result<(), NodeError> {
        if read(&self.path)? != self.before {
            let restored = self.put(self.before.as_deref(), None);
            // On a disk that has filled up meanwhile, the file's own blocks are all the room there is.
            restored.or_else(|error| match &self.before {
                Some(text) => overwrite(&self.path, &narrow(text)).map_err(|_| error),
                None => Err(error),
            })?;
        }
        let _ = self.new_folder.as_ref().map(fs::remove_dir);
        Ok(())
    }

    fn put(&self, text: Option<&str>, check: Option<Check>) -> Result<(), NodeError> {
        let Some(bytes) = text.map(narrow) else {
            return remove_if_there(&self.path).map_err(failed("remove", &self.path));
        };
        let file = followed(&self.path);
        let folder = file.parent().unwrap_or(&file);
        make_dir(folder, 0o755).map_err(failed("create", folder))?;
        let draft = Draft::write_with(&file, &bytes, self.mode, |draft| self.keep_owner(draft));
        let draft = draft.map_err(failed("write", &file))?;
        check.map_or(Ok(()), |check| check(draft.path()))?;
        let replaced = match draft.commit() {
            Err(cause) if cause.kind() == io::ErrorKind::ResourceBusy => overwrite(&file, &bytes),
            replaced => replaced,
        };
        replaced.map_err(failed("replace", &file))
    }

    fn keep_owner(&self, draft: &File) -> io::Result<()> {
        const LABEL: &str = "security.selinux";
        let mut label = [0; 256];
        if let Ok(length) = getxattr(&self.path, LABEL, &mut label) {
            // Where that is not allowed, the folder's own label serves.
            let _ = fsetxattr(draft, LABEL, &label[..length], XattrFlags::empty());
        }
        let owner = self.metadata.as_ref().map(|it| (it.uid(), it.gid()));
        let (uid, gid) = owner.unzip();
        fchown(draft, uid, gid)
    }
}

/// For a file that cannot be replaced, such as a mount point. It is never empty in between.
fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()
}
