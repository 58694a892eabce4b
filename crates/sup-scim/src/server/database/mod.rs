//! What was pushed, on disk. It is the only copy, so a commit is synced before it returns.

mod acknowledged;
pub mod dump;
mod edits;
mod rows;
mod tally;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};
use sup_engine::Digest;
use sup_io::atomic_file::{remove_if_there, sync_folder};
use sup_store::Store;

use super::error::{Fault, ServerError};
use super::problem::Problem;
use super::schema::Kind;
use super::work::Work;
use acknowledged::Acknowledged;
use tally::Tally;

pub use edits::Edits;
pub use rows::{Column, Scope, Stored, Unparsed};

const FILE: &str = "pushed.db";
/// A release that changes `SCHEMA` raises this, and migrates the earlier ones.
const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE resources (
        key INTEGER PRIMARY KEY,
        kind TEXT NOT NULL CHECK (kind IN ('User', 'Group')),
        id TEXT NOT NULL,
        folded_name TEXT NOT NULL,
        external_id TEXT,
        body TEXT NOT NULL,
        checksum INTEGER NOT NULL,
        UNIQUE (kind, id),
        UNIQUE (kind, folded_name)
    ) STRICT;
    CREATE INDEX in_order ON resources (kind, key);
    CREATE INDEX by_external_id ON resources (kind, external_id);
";

const PATIENCE: Duration = Duration::from_secs(10);

pub struct Database {
    connection: Connection,
    path: PathBuf,
    /// Of the file and of its log, as they were when pushes began.
    inodes: [Option<u64>; 2],
    acknowledged: Acknowledged,
}

pub struct Scanned {
    /// It holds all that was ever acknowledged.
    pub is_whole: bool,
    /// How many it had taken.
    changes: i64,
    /// Differs after any change, and for another database.
    pub marker: String,
}

impl Database {
    pub fn path(store: &Store) -> PathBuf {
        store.state_dir().join(FILE)
    }

    pub fn open(store: &Store) -> Result<Self, ServerError> {
        let path = Self::path(store);
        Self::open_file(&path).map_err(|cause| match cause {
            Fault::Io(it) if it.kind() == io::ErrorKind::NotFound => ServerError::Missing(path),
            cause => ServerError::Unusable { path, cause },
        })
    }

    fn open_file(path: &Path) -> Result<Self, Fault> {
        path.metadata()?;
        let connection = connect(path)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => Err(Fault::Unsound("it is empty, or not SUP's")),
            VERSION => Ok(Self {
                connection,
                path: path.into(),
                inodes: inodes(path),
                acknowledged: Acknowledged::beside(path),
            }),
            later => Err(Fault::Later(later)),
        }
    }

    /// Another connection to it.
    pub(super) fn reopen(&self) -> Result<Self, ServerError> {
        Self::open_file(&self.path).map_err(|cause| self.blame(cause))
    }

    /// The caller holds the store's lock. An existing one stays as it is.
    pub fn create(store: &Store) -> Result<(), ServerError> {
        let path = Self::path(store);
        create_file(&path, &store.state_dir())
            .map_err(|cause| ServerError::Unusable { path, cause })
    }

    pub fn blame(&self, cause: Fault) -> ServerError {
        let path = self.path.clone();
        ServerError::Unusable { path, cause }
    }

    /// Checks and shows every row as of one moment, whatever is pushed meanwhile.
    pub fn scan(
        &self,
        mut visit: impl FnMut(&Unparsed<'_>) -> Result<(), Fault>,
    ) -> Result<Scanned, ServerError> {
        let mut read = || {
            // First, since it is written after each commit.
            let acknowledged = self.acknowledged.read()?;
            let (mut sum, mut checksums) = (0, Vec::new());
            self.as_of_now(|| {
                rows::scan(&self.connection, |row| {
                    sum += i64::from(row.checksum);
                    checksums.extend(row.checksum.to_le_bytes());
                    visit(row)
                })?;
                let tally = Tally::read(&self.connection)?;
                Ok(Scanned {
                    is_whole: tally.is_whole(acknowledged, sum),
                    changes: tally.changes,
                    marker: format!("{} {}", tally.changes, Digest::of(&checksums).short()),
                })
            })
        };
        read().map_err(|cause| self.blame(cause))
    }

    /// Differs after each push, and can be had without opening the database.
    pub(crate) fn last_acknowledgement(store: &Store) -> Option<Vec<u8>> {
        Acknowledged::beside(&Self::path(store)).bytes().ok()
    }

    /// From now on it counts as whole.
    pub(crate) fn accept_as_it_is(&self) -> Result<(), ServerError> {
        let accept = || {
            Tally::add_to(&self.connection)?;
            Ok(Tally::accept(&self.connection, self.acknowledged.read()?)?)
        };
        self.write(accept).map_err(|cause| self.blame(cause))
    }

    /// Moves the log into the file, so that losing the log costs nothing. It waits for nobody: what
    /// is left is moved next time.
    pub fn settle(self) {
        let _ = self.connection.busy_timeout(Duration::ZERO);
        // Only the second holds up a push, and it has little left to do.
        for mode in ["PASSIVE", "TRUNCATE"] {
            let _ = self.connection.pragma_update(None, "wal_checkpoint", mode);
        }
    }

    pub(super) fn prepare_for_pushes(&mut self) -> Result<(), ServerError> {
        let prepare = || {
            // With a write-ahead log a run reads while pushes arrive, and a commit costs one sync.
            self.connection.pragma_update(None, "journal_mode", "WAL")?;
            self.write(|| Ok(Tally::add_to(&self.connection)?))
        };
        prepare().map_err(|cause| self.blame(cause))?;
        self.inodes = inodes(&self.path);
        Ok(())
    }

    /// `read` sees no commit of another connection.
    pub(super) fn as_of_now<T, E: From<Fault>>(
        &self,
        read: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let _moment = (self.connection.unchecked_transaction()).map_err(Fault::from)?;
        read()
    }

    pub(super) fn each(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        work: &Work,
        mut visit: impl FnMut(Stored) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        rows::each(&self.connection, kind, scope, |row| {
            work.read(rows::body(row)?.len())?;
            visit(Stored::parse(row)?)
        })
    }

    /// For a column in which no two have the same value.
    pub(super) fn find(
        &self,
        kind: Kind,
        wanted: (Column, &str),
        work: &Work,
    ) -> Result<Option<Stored>, Problem> {
        let mut found = None;
        self.each(kind, Scope::Having(&[wanted]), work, |stored| {
            found = Some(stored);
            Ok(())
        })?;
        Ok(found)
    }

    pub(super) fn count(&self, kind: Kind) -> Result<usize, Fault> {
        let select = "SELECT count(*) FROM resources WHERE kind = ?";
        let count: u32 = (self.connection).query_row(select, [kind.name()], |row| row.get(0))?;
        Ok(count as usize)
    }

    /// All of `edits` is durable and may be acknowledged when this returns. The caller lets no other
    /// commit run meanwhile.
    pub(super) fn commit(&self, edits: &Edits) -> Result<(), Problem> {
        // What went into a file that no run reads any more would be acknowledged and lost.
        if inodes(&self.path) != self.inodes {
            let why = "it or its -wal file was removed or replaced while `serve` ran";
            return Err(Fault::Unsound(why).into());
        }
        let acknowledged = self.acknowledged.read().map_err(Fault::from)?;
        let last = self.write(|| {
            let before = Tally::catch_up(&self.connection, acknowledged).map_err(Fault::from)?;
            edits.write(&self.connection)?;
            Ok::<_, Problem>(before.saturating_add_unsigned(edits.len() as u64))
        })?;
        if last != acknowledged {
            let must_last = edits.is_empty() || !edits.only_create();
            (self.acknowledged.write(last, must_last)).map_err(Fault::from)?;
        }
        Ok(())
    }

    fn write<T, E: From<Fault>>(&self, change: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate);
        let transaction = transaction.map_err(Fault::from)?;
        let outcome = change()?;
        transaction.commit().map_err(Fault::from)?;
        Ok(outcome)
    }
}

fn inodes(path: &Path) -> [Option<u64>; 2] {
    [path, &path.with_extension("db-wal")].map(|it| Some(it.metadata().ok()?.ino()))
}

/// For writing, so that a killed server's log is played back.
fn connect(path: &Path) -> Result<Connection, Fault> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    Ok(connection)
}

/// Under another name first, so that a file without its tables always means damage.
fn create_file(path: &Path, folder: &Path) -> Result<(), Fault> {
    if path.try_exists()? {
        return Ok(());
    }
    // A log that outlived its database must not be played into the new one.
    for leftover in ["db-wal", "db-shm", "new", "new-journal"] {
        remove_if_there(&path.with_extension(leftover))?;
    }
    Acknowledged::beside(path).forget()?;
    let draft = path.with_extension("new");
    let mut options = File::options();
    options
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(&draft)?;
    let connection = connect(&draft)?;
    connection.execute_batch(SCHEMA)?;
    connection.pragma_update(None, "user_version", VERSION)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, cause)| cause)?;
    fs::rename(draft, path)?;
    Ok(sync_folder(folder)?)
}
