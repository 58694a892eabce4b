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
        let path = Self::path(store);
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

    pub fn path(store: &Store) -> PathBuf {
        store.state_dir().join(FILE_NAME)
    }

    /// Writes what has changed, if anything has. The lock must have been held since `open`.
    pub fn commit(self, lock: &Writer) -> Result<(), LedgerError> {
        self.prepare(lock)?.commit()
    }

    /// Does all of a commit that can be taken back, and frees the book.
    pub fn prepare(mut self, _lock: &Writer) -> Result<Prepared, LedgerError> {
        let Book {
            users,
            groups,
            notes,
            ..
        } = &self.book;
        Ok(Prepared(match &self.saved_notes {
            None => Work::Create(self.draft()?),
            Some(saved) if saved == notes && !users.is_changed() && !groups.is_changed() => {
                Work::Nothing
            }
            Some(_) => {
                database::keep_only_changes(&mut self.book);
                Work::Save(self.path, self.book.into())
            }
        }))
    }

    /// Under another name at first, so that a ledger without contents can only be a damaged one.
    fn draft(self) -> Result<Draft, LedgerError> {
        let draft =
            Draft::write(&self.path, &[], 0o600).map_err(LedgerError::unavailable(&self.path))?;
        let saved = database::open(draft.path()).and_then(|mut file| {
            file.pragma_update(None, "journal_mode", "OFF")?;
            // Uids come in no order, so their index must fit: about 20 bytes each, in KiB.
            let room = i64::try_from(self.book.users.iter().len() / 50).unwrap_or(0);
            file.pragma_update(None, "cache_size", -room.max(2000))?;
            database::save(&mut file, self.book, MIGRATIONS)
        });
        saved
            .map(|()| draft)
            .map_err(|fault| LedgerError::new(&self.path, fault))
    }
}

/// A commit that has yet to take effect. Dropping it leaves the ledger as it was.
pub struct Prepared(Work);

enum Work {
    Nothing,
    Create(Draft),
    Save(PathBuf, Box<Book>),
}

impl Prepared {
    pub fn commit(self) -> Result<(), LedgerError> {
        match self.0 {
            Work::Nothing => Ok(()),
            Work::Create(draft) => {
                let path = draft.destination().to_owned();
                // SQLite would play the journal of a ledger that was moved aside back into this one.
                remove_if_there(&path.with_extension("db-journal"))
                    .and_then(|()| draft.commit())
                    .and_then(|()| File::open(path.parent().unwrap_or(&path))?.sync_all())
                    .map_err(LedgerError::unavailable(&path))
            }
            Work::Save(path, book) => database::open(&path)
                .and_then(|mut file| database::save(&mut file, *book, MIGRATIONS))
                .map_err(|fault| LedgerError::new(&path, fault)),
        }
    }
}
