//! Changes to this host's files: planned first, then made, and each can be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::{XattrFlags, fsetxattr, getxattr};
use sup_io::atomic_file::{Draft, if_there, make_dir, overwrite, remove_if_there};

use super::authselect::{self, Selection};
use crate::block::{self, Side, narrow, widen, with_final_newline};
use crate::error::{NodeError, failed};

type Check = fn(&Path) -> Result<(), NodeError>;

/// `None` stands for no file.
pub struct Edit {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    /// Of a new file, what it is a copy of.
    pub model: Option<String>,
    /// Of the file that the path leads to, which keeps its owner and mode.
    metadata: Option<Metadata>,
    mode: u32,
    check: Option<Check>,
    /// Those that have to be made for it, the deepest first.
    pub(super) new_folders: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Edits {
    pub list: Vec<Edit>,
    pub advice: Vec<String>,
    pub originals: BTreeMap<PathBuf, Option<String>>,
    /// Those of its files, which it makes once its profile has SUP's part.
    pub left_to_authselect: Vec<Edit>,
    /// What authselect is to select.
    pub selection: Option<Selection>,
    /// The last run was killed, so authselect's files may lag behind its profile.
    pub was_interrupted: bool,
    planned: BTreeSet<PathBuf>,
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
    pub fn new(originals: BTreeMap<PathBuf, Option<String>>, was_interrupted: bool) -> Self {
        Self {
            originals,
            was_interrupted,
            ..Self::default()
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
        self.planned.insert(path.into());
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
        if after == before {
            return Ok(());
        }
        // Also of authselect's files, which the admin may take over before a teardown.
        self.originals.insert(path.into(), original);
        let list = match authselect::owns(path) {
            true => &mut self.left_to_authselect,
            false => &mut self.list,
        };
        list.push(Edit::new(path, before, after));
        Ok(())
    }

    /// A file that is all SUP's: `model` as it is, or `changed`. With neither, no file.
    pub fn want_copy(
        &mut self,
        path: &Path,
        model: Option<String>,
        changed: Option<String>,
    ) -> Result<(), NodeError> {
        let (before, after) = (read(path)?, changed.or(model.clone()));
        self.planned.insert(path.into());
        if after.is_some() {
            self.originals.insert(path.into(), model.clone());
        } else {
            self.restored.push(path.into());
        }
        if after != before {
            let edit = Edit::new(path, before, after);
            self.list.push(Edit { model, ..edit });
        }
        Ok(())
    }

    pub fn has_planned(&self, path: &Path) -> bool {
        self.planned.contains(path)
    }

    pub fn keep_all_under(&mut self, folder: &Path) {
        let files = self.originals.keys().filter(|it| it.starts_with(folder));
        self.planned.extend(files.cloned());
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
    pub(crate) fn new(path: &Path, before: Option<String>, after: Option<String>) -> Self {
        let metadata = path.metadata().ok();
        let new_folders = path.ancestors().skip(1).take_while(|it| !it.exists());
        Self {
            path: path.into(),
            before,
            after,
            model: None,
            mode: metadata.as_ref().map_or(0o644, |it| it.mode() & 0o7777),
            metadata,
            check: None,
            new_folders: new_folders.map(Path::to_owned).collect(),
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

    pub(crate) fn make(&self) -> Result<(), NodeError> {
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
        (self.new_folders.iter()).for_each(|folder| _ = fs::remove_dir(folder));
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
