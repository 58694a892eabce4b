//! What was pushed, on disk. It is the only copy, so a commit is synced before it returns.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior, params};
use serde_json::Value;
use sup_io::atomic_file::{remove_if_there, sync_folder};
use sup_io::json;
use sup_store::Store;

use super::error::{Fault, ServerError};
use super::resource::Resource;
use super::schema::Kind;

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

pub enum Scope<'a> {
    All,
    Page {
        skip: usize,
        take: usize,
    },
    Id(&'a str),
    Name(&'a str),
    ExternalId(&'a str),
    /// With this text anywhere in it.
    Mentioning(&'a str),
}

pub struct Database {
    connection: Connection,
    path: PathBuf,
    inode: u64,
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
        let inode = path.metadata()?.ino();
        let connection = connect(path)?;
        match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => Err(Fault::Unsound("it is empty, or not SUP's")),
            VERSION => Ok(Self {
                connection,
                path: path.into(),
                inode,
            }),
            later => Err(Fault::Later(later)),
        }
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

    /// Every resource as of one moment, whatever is pushed meanwhile.
    pub fn read_all(&self, mut visit: impl FnMut(Kind, Value)) -> Result<(), ServerError> {
        let mut read = || -> Result<(), Fault> {
            let _moment = self.connection.unchecked_transaction()?;
            (Kind::ALL.into_iter())
                .try_for_each(|kind| self.each(kind, Scope::All, |it| visit(kind, it)))
        };
        read().map_err(|cause| self.blame(cause))
    }

    pub(super) fn each(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        mut visit: impl FnMut(Value),
    ) -> Result<(), Fault> {
        let text = |text: &str| vec![Sql::Text(text.into())];
        let number = |number: usize| Sql::Integer(number.try_into().unwrap_or(i64::MAX));
        let (clause, values) = match scope {
            Scope::All => ("ORDER BY key", Vec::new()),
            Scope::Page { skip, take } => {
                ("ORDER BY key LIMIT ?, ?", vec![number(skip), number(take)])
            }
            Scope::Id(id) => ("AND id = ?", text(id)),
            Scope::Name(name) => ("AND folded_name = ?", text(&name.to_lowercase())),
            Scope::ExternalId(id) => ("AND external_id = ?", text(id)),
            Scope::Mentioning(part) => ("AND instr(body, ?)", text(part)),
        };
        let select = format!("SELECT body, checksum FROM resources WHERE kind = ? {clause}");
        let mut select = self.connection.prepare(&select)?;
        let values = text(kind.name()).into_iter().chain(values);
        let mut rows = select.query(rusqlite::params_from_iter(values))?;
        while let Some(row) = rows.next()? {
            let (body, checksum): (String, u32) = (row.get(0)?, row.get(1)?);
            // SQLite notices a broken page, but not a flipped bit.
            let is_whole = crc32fast::hash(body.as_bytes()) == checksum;
            let resource = serde_json::from_str(&body).ok().filter(|_| is_whole);
            visit(resource.ok_or(Fault::Unsound("a resource does not match its checksum"))?);
        }
        Ok(())
    }

    pub(super) fn select(&self, kind: Kind, scope: Scope<'_>) -> Result<Vec<Value>, Fault> {
        let mut found = Vec::new();
        self.each(kind, scope, |resource| found.push(resource))?;
        Ok(found)
    }

    pub(super) fn count(&self, kind: Kind) -> Result<usize, Fault> {
        let select = "SELECT count(*) FROM resources WHERE kind = ?";
        let count: u32 = (self.connection).query_row(select, [kind.name()], |row| row.get(0))?;
        Ok(count as usize)
    }

    /// All that `change` does is durable when this returns, or none of it is done.
    pub(super) fn write<T, E: From<Fault>>(
        &self,
        change: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        // What went into a file that no run reads any more would be acknowledged and lost.
        if !self.path.metadata().is_ok_and(|it| it.ino() == self.inode) {
            return Err(Fault::Unsound("it was removed or replaced while `serve` ran").into());
        }
        let transaction =
            Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate);
        let transaction = transaction.map_err(Fault::from)?;
        let outcome = change()?;
        transaction.commit().map_err(Fault::from)?;
        Ok(outcome)
    }

    /// Grows with each row that this connection writes.
    pub(super) fn changes(&self) -> u64 {
        self.connection.total_changes()
    }

    /// `body` is the resource as JSON.
    pub(super) fn put(&self, kind: Kind, resource: &Resource, body: &str) -> Result<(), Fault> {
        let field = |key| json::text_or_empty(resource.body(), key);
        self.connection.execute(
            "INSERT INTO resources (kind, id, folded_name, external_id, body, checksum)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (kind, id)
             DO UPDATE SET folded_name = ?3, external_id = ?4, body = ?5, checksum = ?6",
            params![
                kind.name(),
                field("id"),
                field(kind.naming_attribute()).to_lowercase(),
                resource.body()["externalId"].as_str(),
                body,
                crc32fast::hash(body.as_bytes()),
            ],
        )?;
        Ok(())
    }

    /// Gives whether it was there.
    pub(super) fn delete(&self, kind: Kind, id: &str) -> Result<bool, Fault> {
        let delete = "DELETE FROM resources WHERE kind = ? AND id = ?";
        Ok(self.connection.execute(delete, [kind.name(), id])? > 0)
    }
}

/// For writing, so that a killed server's log is played back.
fn connect(path: &Path) -> Result<Connection, Fault> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(Duration::from_secs(10))?;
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
    // With a write-ahead log a run reads while pushes arrive, and a commit costs one sync.
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.close().map_err(|(_, cause)| cause)?;
    fs::rename(draft, path)?;
    Ok(sync_folder(folder)?)
}
