//! The ledger: who holds each id, for ever. `admit` consults it and brings it up to date.
//!
//! It is committed before the cache that rests on it is put in place. So after a crash the ledger
//! may know more than the cache, but never less.

mod book;
mod database;
mod import;
mod release;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub use book::{Book, Holder, IdIndex, Notes, Profile, Register, State};
pub use import::Export;
pub use release::ReleaseError;
use rusqlite::ErrorCode;

use crate::draft::{Draft, remove_if_there};
use crate::store::{Store, Writer};
use database::{Fault, MIGRATIONS};

const FILE_NAME: &str = "ledger.db";

pub struct Ledger {
    path: PathBuf,
    /// As they are on disk, or `None` if there is no file yet.
    saved_notes: Option<Notes>,
    pub book: Book,
}

#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error(
        "the ledger {} is damaged: {why}. The cache is still served. Move the ledger aside, and \
         restore it with `sup-builder ids import` from an `ids export` or, without one, from the \
         output of `show passwd` and `show group`",
        .path.display()
    )]
    Damaged { path: PathBuf, why: String },
    #[error("the ledger {} is from a later release of SUP: {why}. Upgrade sup-builder", .path.display())]
    Later { path: PathBuf, why: String },
    #[error("cannot use the ledger {}: {why}. Run as root, and check the disk and its free space", .path.display())]
    Unavailable { path: PathBuf, why: String },
}

impl LedgerError {
    fn new(path: &Path, fault: Fault) -> Self {
        use ErrorCode::*;
        let (path, why) = (path.into(), fault.to_string());
        let code = if let Fault::Sqlite(error) = &fault {
            error.sqlite_error_code()
        } else {
            None
        };
        match (fault, code) {
            (Fault::Later(_), _) => Self::Later { path, why },
            (
                _,
                Some(
                    DiskFull | SystemIoFailure | CannotOpen | ReadOnly | DatabaseBusy
                    | PermissionDenied | OutOfMemory,
                ),
            ) => Self::Unavailable { path, why },
            _ => Self::Damaged { path, why },
        }
    }

    fn unavailable(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Unavailable {
            path: path.into(),
            why: cause.to_string(),
        }
    }
}

impl Ledger {
    /// Changes nothing on disk, and gives an empty ledger if there is none.
    pub fn open(store: &Store) -> Result<Self, LedgerError> {
        let path = store.state_dir().join(FILE_NAME);
        if !path.try_exists().map_err(LedgerError::unavailable(&path))? {
            let mut book = Book::default();
            book.notes.awaits_import = store.cache_path().exists();
            return Ok(Self {
                path,
                saved_notes: None,
                book,
            });
        }
        let loaded =
            database::open(&path).and_then(|mut file| database::load(&mut file, MIGRATIONS));
        let book = loaded.map_err(|fault| LedgerError::new(&path, fault))?;
        let saved_notes = Some(book.notes.clone());
        Ok(Self {
            path,
            saved_notes,
            book,
        })
    }

    pub fn is_new(&self) -> bool {
        self.saved_notes.is_none()
    }

    /// Writes what has changed, if anything has. The lock must have been held since `open`.
    pub fn commit(self, _lock: &Writer) -> Result<(), LedgerError> {
        let Book {
            users,
            groups,
            notes,
        } = &self.book;
        match &self.saved_notes {
            None => self.create(),
            Some(saved) if saved == notes && !users.is_changed() && !groups.is_changed() => Ok(()),
            Some(_) => {
                let saved = database::open(&self.path)
                    .and_then(|mut file| database::save(&mut file, &self.book, MIGRATIONS));
                saved.map_err(|fault| LedgerError::new(&self.path, fault))
            }
        }
    }

    /// Under another name at first, so that a ledger without contents can only be a damaged one.
    fn create(&self) -> Result<(), LedgerError> {
        let unavailable = LedgerError::unavailable(&self.path);
        // SQLite would play the journal of a ledger that was moved aside back into this one.
        remove_if_there(&self.path.with_extension("db-journal")).map_err(&unavailable)?;
        let draft = Draft::write(&self.path, &[], 0o600).map_err(&unavailable)?;
        let saved = database::open(&Draft::path_for(&self.path)).and_then(|mut file| {
            file.pragma_update(None, "journal_mode", "OFF")?;
            database::save(&mut file, &self.book, MIGRATIONS)
        });
        saved.map_err(|fault| LedgerError::new(&self.path, fault))?;
        let folder = self.path.parent().unwrap_or(&self.path);
        draft
            .commit()
            .and_then(|()| File::open(folder)?.sync_all())
            .map_err(unavailable)
    }
}
