//! `state.db` on disk: one row for each entry, with a checksum.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use rusqlite::{Connection, ErrorCode, params};
use sup_io::atomic_file::Draft;

use crate::key::Key;
use crate::sqlite::{install, open};

pub const FILE_NAME: &str = "state.db";
const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE entries (key TEXT PRIMARY KEY, value BLOB, checksum INTEGER) STRICT, WITHOUT ROWID;
    PRAGMA user_version = 1;
";

#[derive(Clone, PartialEq)]
pub enum Value {
    Json(Vec<u8>),
    Damaged,
}

pub type Rows = BTreeMap<Key, Value>;
/// `None` removes an entry.
pub type Changes = BTreeMap<Key, Option<Value>>;

#[derive(Clone)]
pub enum Fault {
    Damaged,
    Later,
    Unavailable(io::ErrorKind, String),
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::Unavailable(cause.kind(), cause.to_string())
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        let kind = match error.sqlite_error_code() {
            Some(DiskFull) => io::ErrorKind::StorageFull,
            Some(PermissionDenied | ReadOnly) => io::ErrorKind::PermissionDenied,
            Some(SystemIoFailure | CannotOpen | DatabaseBusy | OutOfMemory) => io::ErrorKind::Other,
            _ => return Self::Damaged,
        };
        Self::Unavailable(kind, error.to_string())
    }
}

/// Lets a transaction on another database cover this one too.
pub fn attach(connection: &Connection, path: &Path) -> rusqlite::Result<()> {
    let path = path.as_os_str().as_encoded_bytes();
    connection.execute("ATTACH CAST(? AS TEXT) AS state", [path])?;
    connection.pragma_update(Some("state"), "synchronous", "EXTRA")
}

#[derive(Clone, Copy, PartialEq)]
pub enum Condition {
    Sound,
    /// Its header forbids a write.
    ReadOnly,
    Damaged,
}

/// What can be read of it. In a damaged one no entry is known to be absent, so each that cannot be
/// read counts as damaged.
pub fn load(path: &Path) -> Result<(Rows, Condition), Fault> {
    let mut rows = Rows::new();
    match read(path, &mut rows) {
        Err(Fault::Damaged) => {
            for key in Key::ALL {
                rows.entry(key).or_insert(Value::Damaged);
            }
            Ok((rows, Condition::Damaged))
        }
        condition => Ok((rows, condition?)),
    }
}

fn read(path: &Path, found: &mut Rows) -> Result<Condition, Fault> {
    let mut connection = open(path)?;
    let transaction = connection.transaction()?;
    match transaction.pragma_query_value(None, "user_version", |row| row.get(0))? {
        VERSION => {}
        0 => return Err(Fault::Damaged),
        _ => return Err(Fault::Later),
    }
    let mut select = transaction.prepare("SELECT key, value, checksum FROM entries")?;
    let (mut rows, mut is_whole) = (select.query([])?, true);
    while let Some(row) = rows.next()? {
        let value = match (row.get::<_, Vec<u8>>(1), row.get::<_, u32>(2)) {
            (Ok(json), Ok(sum)) if crc32fast::hash(&json) == sum => Value::Json(json),
            _ => Value::Damaged,
        };
        match row
            .get::<_, String>(0)
            .ok()
            .and_then(|name| Key::named(&name))
        {
            Some(key) => _ = found.insert(key, value),
            None => is_whole = false,
        }
    }
    // A row that has dropped out of its page has no checksum to fail.
    let verdict: String = transaction.pragma_query_value(None, "quick_check", |row| row.get(0))?;
    match (
        is_whole && verdict == "ok",
        transaction.is_readonly("main")?,
    ) {
        (false, _) => Err(Fault::Damaged),
        (true, true) => Ok(Condition::ReadOnly),
        (true, false) => Ok(Condition::Sound),
    }
}

/// Within a transaction of the caller's.
pub fn write(connection: &Connection, changes: &Changes) -> rusqlite::Result<()> {
    for (key, value) in changes {
        let json = match value {
            Some(Value::Json(json)) => Some(json),
            Some(Value::Damaged) => None,
            None => {
                connection.execute("DELETE FROM entries WHERE key = ?", [key.name()])?;
                continue;
            }
        };
        let row = params![key.name(), json, json.map(|it| crc32fast::hash(it))];
        connection.execute("REPLACE INTO entries VALUES (?, ?, ?)", row)?;
    }
    Ok(())
}

pub fn save(path: &Path, changes: &Changes) -> rusqlite::Result<()> {
    let mut connection = open(path)?;
    let transaction = connection.transaction()?;
    write(&transaction, changes)?;
    transaction.commit()
}

/// Under another name at first, so that a database without its table can only be a damaged one.
pub fn create(path: &Path, entries: &Changes) -> Result<(), Fault> {
    let draft = Draft::write(path, &[], 0o600)?;
    let mut connection = open(draft.path())?;
    connection.pragma_update(None, "journal_mode", "OFF")?;
    let transaction = connection.transaction()?;
    transaction.execute_batch(SCHEMA)?;
    write(&transaction, entries)?;
    transaction.commit()?;
    Ok(install(draft)?)
}
