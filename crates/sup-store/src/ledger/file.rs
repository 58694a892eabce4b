//! Opening the ledger's file, and getting its changes ready for a transaction.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};

use rusqlite::{Connection, ErrorCode};
use sup_io::atomic_file::Draft;
use sup_io::parallel::in_background;
use sup_policy::ledger::{Book, Notes};

use super::database::{self, Fault, MIGRATIONS};
use crate::folder::Store;
use crate::ledger_error::LedgerError;
use crate::sqlite;
use crate::writer::Writer;

const FILE_NAME: &str = "ledger.db";
/// So many users.
const WORTH_A_THREAD: usize = 1000;

pub struct Ledger {
    path: PathBuf,
    /// As they are on disk, or `None` if there is no file yet.
    saved_notes: Option<Notes>,
    pub book: Book,
}

impl Ledger {
    /// Changes nothing on disk, and gives an empty ledger if there is none.
    pub fn open(store: &Store) -> Result<Self, LedgerError> {
        let path = Self::path(store);
        if !path.try_exists().map_err(unavailable(&path))? {
            let mut book = Book::default();
            book.notes.awaits_import = store.cache_path().exists();
            return Ok(Self {
                path,
                saved_notes: None,
                book,
            });
        }
        let loaded = open(&path).and_then(|mut file| database::load(&mut file, MIGRATIONS));
        let book = loaded.map_err(|fault| blame(&path, fault))?;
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

    /// Does all of a commit that can be taken back, and frees the book. The turn to read must date
    /// from before `open`.
    pub fn prepare(mut self, _lock: &Writer) -> Result<Prepared, LedgerError> {
        let Book {
            users,
            groups,
            notes,
            ..
        } = &self.book;
        Ok(match &self.saved_notes {
            None => Prepared::Create(self.draft()?),
            Some(saved) if saved == notes && !users.is_changed() && !groups.is_changed() => {
                Prepared::Nothing
            }
            Some(_) => {
                database::keep_only_changes(&mut self.book);
                Prepared::Save(self.path, self.book.into())
            }
        })
    }

    /// Under another name at first, so that a ledger without contents can only be a damaged one.
    fn draft(self) -> Result<Drafting, LedgerError> {
        let draft = Draft::write(&self.path, &[], 0o600).map_err(unavailable(&self.path))?;
        let ((sender, done), path) = (mpsc::channel(), self.path.clone());
        let is_large = self.book.users.iter().len() >= WORTH_A_THREAD;
        let fill = move || _ = sender.send(self.fill(draft));
        match is_large {
            true => in_background(fill),
            false => fill(),
        }
        Ok(Drafting { path, done })
    }

    fn fill(self, draft: Draft) -> Result<Draft, LedgerError> {
        let saved = open(draft.path()).and_then(|mut file| {
            file.pragma_update(None, "journal_mode", "OFF")?;
            // The only one is on `kind`, which comes from an enum.
            file.pragma_update(None, "ignore_check_constraints", true)?;
            // Uids come in no order, so their index must fit: about 20 bytes each, in KiB.
            let room = i64::try_from(self.book.users.iter().len() / 50).unwrap_or(0);
            file.pragma_update(None, "cache_size", -room.max(2000))?;
            database::save(&mut file, self.book, MIGRATIONS)
        });
        saved
            .map(|()| draft)
            .map_err(|fault| blame(&self.path, fault))
    }
}

/// A first ledger that may not be written yet. A large one takes as long as the rest of its run.
pub struct Drafting {
    path: PathBuf,
    done: Receiver<Result<Draft, LedgerError>>,
}

impl Drafting {
    fn install(self) -> Result<(), LedgerError> {
        let unavailable = unavailable(&self.path);
        let done = self.done.recv().map_err(io::Error::other);
        sqlite::install(done.map_err(&unavailable)??).map_err(unavailable)
    }
}

impl Drop for Drafting {
    /// The next draft has the same name, so this one must be gone by then.
    fn drop(&mut self) {
        let _ = self.done.recv();
    }
}

/// A commit that has yet to take effect. Dropping it leaves the ledger as it was.
#[derive(Default)]
pub enum Prepared {
    #[default]
    Nothing,
    Create(Drafting),
    Save(PathBuf, Box<Book>),
}

impl Prepared {
    pub(crate) fn commit(self) -> Result<(), LedgerError> {
        match self {
            Prepared::Nothing => Ok(()),
            Prepared::Create(drafting) => drafting.install(),
            Prepared::Save(path, book) => open(&path)
                .and_then(|mut file| database::save(&mut file, *book, MIGRATIONS))
                .map_err(|fault| blame(&path, fault)),
        }
    }
}

pub fn blame(path: &Path, fault: Fault) -> LedgerError {
    use ErrorCode::*;
    let (path, why) = (path.into(), fault.to_string());
    let code = if let Fault::Sqlite(error) = &fault {
        error.sqlite_error_code()
    } else {
        None
    };
    match (fault, code) {
        (Fault::Later(_), _) => LedgerError::Later { path, why },
        (
            _,
            Some(
                DiskFull | SystemIoFailure | CannotOpen | ReadOnly | DatabaseBusy
                | PermissionDenied | OutOfMemory,
            ),
        ) => LedgerError::Unavailable { path, why },
        _ => LedgerError::Damaged { path, why },
    }
}

fn unavailable(path: &Path) -> impl Fn(io::Error) -> LedgerError {
    |cause| LedgerError::Unavailable {
        path: path.into(),
        why: cause.to_string(),
    }
}

fn open(path: &Path) -> Result<Connection, Fault> {
    Ok(sqlite::open(path)?)
}
