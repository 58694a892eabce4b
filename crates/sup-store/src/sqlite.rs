//! What the ledger's database and the state's have in common.

use std::io;
use std::path::Path;

use rusqlite::{Connection, OpenFlags};
use sup_io::atomic_file::{Draft, remove_if_there};

/// Of a database and its journals. The database first: SQLite ignores a journal that has none, but a database without its journal
/// may be torn.
pub const ENDINGS: [&str; 4] = ["", "-journal", "-wal", "-shm"];

/// The file must exist. It is opened for writing, so that a killed run's journal is played back.
pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    // A commit is the journal's removal, which only EXTRA makes durable before the cache follows.
    connection.pragma_update(None, "synchronous", "EXTRA")?;
    Ok(connection)
}

/// Puts a whole new database in place.
pub fn install(draft: Draft) -> io::Result<()> {
    // SQLite would play the journal of an earlier database back into this one.
    remove_if_there(&draft.destination().with_extension("db-journal"))?;
    draft.commit_durably()
}
