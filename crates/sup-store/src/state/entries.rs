//! Reading and changing the entries. They are read from disk once for each taking of the lock. An
//! entry is changed only by whoever has its turn or keeps the lock, so theirs are never stale.
//!
//! A loose file counts in place of its row. The writer moves each sound one into the database and
//! then removes it, before any other change, so a kill at any point loses nothing. A damaged one
//! stays for the admin to mend, until its entry is set anew.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use serde::de::DeserializeOwned;
use sup_io::atomic_file::{Draft, if_there, remove_if_there, sync_folder};
use tracing::warn;

use super::database::{self, Changes, Condition, FILE_NAME, Fault, Rows, Value};
use super::loose_files::{self, LooseFile};
use crate::error::{StoreError, failed};
use crate::key::Key;

/// What a damaged database is renamed to.
const DAMAGED_COPY: &str = "state.db.damaged";

pub struct State {
    folder: PathBuf,
    loaded: Mutex<Option<Arc<Loaded>>>,
}

struct Loaded {
    /// `None` if there is no database.
    rows: Result<Option<(Rows, Condition)>, Fault>,
    loose: BTreeMap<Key, LooseFile>,
    is_closed: bool,
}

impl Loaded {
    fn read(folder: &Path) -> Self {
        let listed = fs::read_dir(folder).and_then(|files| {
            let names = files.map(|file| Ok(file?.file_name()));
            names.collect::<io::Result<Vec<_>>>()
        });
        let names = match if_there(listed) {
            Ok(names) => names.unwrap_or_default(),
            Err(cause) => {
                return Self {
                    is_closed: cause.kind() == io::ErrorKind::PermissionDenied,
                    rows: Err(cause.into()),
                    loose: BTreeMap::new(),
                };
            }
        };
        // The files first: one that a writer removes meanwhile is in the database by then.
        let loose = names
            .iter()
            .filter_map(|name| loose_files::read(folder, name));
        let (loose, path) = (loose.collect(), folder.join(FILE_NAME));
        let is_there = || path.symlink_metadata().is_ok();
        let rows = match is_there().then(|| database::load(&path)).transpose() {
            Err(_) if !is_there() => Ok(None),
            rows => rows,
        };
        Self {
            rows,
            loose,
            is_closed: false,
        }
    }

    fn value(&self, key: Key) -> Result<Option<&Value>, &Fault> {
        match (self.loose.get(&key), &self.rows) {
            (Some(file), _) => Ok(Some(&file.value)),
            (None, Ok(rows)) => Ok(rows.as_ref().and_then(|(rows, _)| rows.get(&key))),
            (None, Err(fault)) => Err(fault),
        }
    }
}

impl State {
    pub fn new(folder: PathBuf) -> Self {
        let loaded = Mutex::default();
        Self { folder, loaded }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(FILE_NAME)
    }

    fn loaded(&self) -> Arc<Loaded> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(loaded.get_or_insert_with(|| Loaded::read(&self.folder).into()))
    }

    /// The next read goes to the disk.
    pub fn expire(&self) {
        *self.loaded.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub fn has(&self, key: Key) -> bool {
        let loaded = self.loaded();
        !loaded.is_closed && !matches!(loaded.value(key), Ok(None))
    }

    pub fn get<T: Default + DeserializeOwned>(&self, key: Key) -> Result<T, StoreError> {
        let loaded = self.loaded();
        let damaged = || match loaded.loose.get(&key) {
            Some(file) => StoreError::BadFile(self.folder.join(file.name)),
            None => StoreError::BadEntry {
                path: self.path(),
                key,
            },
        };
        match loaded.value(key) {
            Ok(None) => Ok(T::default()),
            Ok(Some(Value::Json(json))) => serde_json::from_slice(json).map_err(|_| damaged()),
            Ok(Some(Value::Damaged)) => Err(damaged()),
            Err(fault) => Err(self.blame("read", fault.clone())),
        }
    }

    pub fn blame(&self, action: &'static str, fault: Fault) -> StoreError {
        match fault {
            Fault::Damaged => StoreError::BadFile(self.path()),
            Fault::Later => StoreError::LaterState(self.path()),
            Fault::Unavailable(kind, why) => {
                failed(action, &self.path())(io::Error::new(kind, why))
            }
        }
    }

    /// Leaves out the changes that would change nothing.
    pub fn without_repeats(&self, mut changes: Changes) -> Changes {
        let loaded = self.loaded();
        changes.retain(|key, new| !loaded.value(*key).is_ok_and(|old| old == new.as_ref()));
        changes
    }

    /// Replaces a damaged database, and takes the loose files in. The rest needs the lock too.
    pub fn tidy(&self) -> Result<(), StoreError> {
        if let Ok(Some((rows, condition))) = &self.loaded().rows
            && *condition != Condition::Sound
        {
            self.rewrite(rows, *condition)?;
        }
        let loaded = self.loaded();
        let sound = loaded
            .loose
            .iter()
            .filter(|(_, it)| it.value != Value::Damaged);
        self.save(
            &sound
                .map(|(key, it)| (*key, Some(it.value.clone())))
                .collect(),
        )
    }

    /// Those of a run that was killed.
    pub fn remove_leftovers(&self) {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let names = Vec::from_iter(files.filter_map(|it| it.file_name().into_string().ok()));
        // `-mj` marks SQLite's list of the journals in a transaction over two files. While one of
        // those is left, the list's absence would mean that the transaction was committed.
        let is_settled = !names.iter().any(|name| name.ends_with(".db-journal"));
        let draft = Draft::path_for(Path::new(FILE_NAME));
        for name in &names {
            if draft == Path::new(name) || is_settled && name.contains(".db-mj") {
                let _ = fs::remove_file(self.folder.join(name));
            }
        }
    }

    /// What was lost stays marked as damaged, so that its owner decides whether to go on without it.
    fn rewrite(&self, rows: &Rows, condition: Condition) -> Result<(), StoreError> {
        let (path, copy) = (self.path(), self.folder.join(DAMAGED_COPY));
        if condition == Condition::Damaged {
            let _ = remove_if_there(&copy).and_then(|()| fs::hard_link(&path, &copy));
            warn!(
                "{} was damaged, and is kept as {DAMAGED_COPY}. Restore it from a backup, or see \
                 what was lost with `sup-builder state list`",
                path.display()
            );
        }
        let entries = rows.iter().map(|(key, value)| (*key, Some(value.clone())));
        let created = database::create(&path, &entries.collect());
        self.expire();
        created.map_err(|fault| self.blame("replace", fault))
    }

    /// In a transaction of their own.
    pub fn save(&self, changes: &Changes) -> Result<(), StoreError> {
        if changes.is_empty() {
            return Ok(());
        }
        let saved = match &self.loaded().rows {
            Ok(Some(_)) => database::save(&self.path(), changes).map_err(Fault::from),
            Ok(None) => database::create(&self.path(), changes),
            Err(fault) => Err(fault.clone()),
        };
        self.finish(changes, saved.map_err(|fault| self.blame("write", fault)))
    }

    /// In a transaction that `commit` makes, on a database that it may take to exist.
    pub fn save_with(
        &self,
        changes: &Changes,
        commit: impl FnOnce() -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let ready = match &self.loaded().rows {
            Ok(Some(_)) => Ok(()),
            Ok(None) => database::create(&self.path(), &Changes::new()),
            Err(fault) => Err(fault.clone()),
        };
        let saved = ready
            .map_err(|fault| self.blame("write", fault))
            .and_then(|()| commit());
        self.finish(changes, saved)
    }

    /// Removes the loose files that would hide what was saved.
    fn finish(&self, changes: &Changes, saved: Result<(), StoreError>) -> Result<(), StoreError> {
        let loaded = self.loaded();
        self.expire();
        if saved.is_err() || changes.values().any(Option::is_none) {
            self.sweep();
        }
        saved?;
        for file in changes.keys().filter_map(|key| loaded.loose.get(key)) {
            let path = self.folder.join(file.name);
            let removed = remove_if_there(&path).and_then(|()| sync_folder(&self.folder));
            removed.map_err(failed("remove", &path))?;
        }
        Ok(())
    }

    /// A host that has nothing to remember keeps no database.
    pub fn sweep(&self) {
        self.remove_leftovers();
        if matches!(&self.loaded().rows, Ok(Some((rows, _))) if rows.is_empty()) {
            let _ = fs::remove_file(self.path());
            self.expire();
        }
    }
}
