//! The database's own count of its changes and sum of its rows, by which a loss shows.

use rusqlite::{Connection, Result, params};

/// Release 0.1.0 takes no notice of the table, and the triggers keep it right for that release too.
/// So it needs no new version.
const SCHEMA: &str = "
    CREATE TABLE tally (
        changes INTEGER NOT NULL,
        checksums INTEGER NOT NULL,
        has_gap INTEGER NOT NULL
    ) STRICT;
    INSERT INTO tally SELECT 0, coalesce(sum(checksum), 0), 0 FROM resources;
    CREATE TRIGGER tally_insert AFTER INSERT ON resources BEGIN
        UPDATE tally SET changes = changes + 1, checksums = checksums + new.checksum;
    END;
    CREATE TRIGGER tally_update AFTER UPDATE ON resources BEGIN
        UPDATE tally SET changes = changes + 1, checksums = checksums + new.checksum - old.checksum;
    END;
    CREATE TRIGGER tally_delete AFTER DELETE ON resources BEGIN
        UPDATE tally SET changes = changes + 1, checksums = checksums - old.checksum;
    END;
";

#[derive(Default)]
pub struct Tally {
    pub changes: i64,
    /// The sum of all rows' checksums. It is wrong where a log has met a file of another time.
    checksums: Option<i64>,
    /// Changes were lost, and `changes` has been raised past them.
    has_gap: bool,
}

fn exists(connection: &Connection) -> Result<bool> {
    connection.table_exists(None, "tally")
}

impl Tally {
    /// Within a transaction.
    pub fn add_to(connection: &Connection) -> Result<()> {
        match exists(connection)? {
            true => Ok(()),
            false => connection.execute_batch(SCHEMA),
        }
    }

    pub fn read(connection: &Connection) -> Result<Self> {
        if !exists(connection)? {
            return Ok(Self::default());
        }
        connection.query_row("SELECT changes, checksums, has_gap FROM tally", [], |row| {
            Ok(Self {
                changes: row.get(0)?,
                checksums: row.get(1)?,
                has_gap: row.get(2)?,
            })
        })
    }

    /// `checksums` is the sum over the rows that are there.
    pub fn is_whole(&self, acknowledged: i64, checksums: i64) -> bool {
        !self.has_gap
            && self.changes >= acknowledged
            && self.checksums.is_none_or(|it| it == checksums)
    }

    /// The number of the last change, once any gap is noted. The next would otherwise take the
    /// number of a lost one, and hide it.
    pub fn catch_up(connection: &Connection, acknowledged: i64) -> Result<i64> {
        let changes: i64 =
            connection.query_row("SELECT changes FROM tally", [], |row| row.get(0))?;
        if changes < acknowledged {
            connection.execute("UPDATE tally SET changes = ?, has_gap = 1", [acknowledged])?;
        }
        Ok(changes.max(acknowledged))
    }

    /// Takes the rows as they are for whole.
    pub fn accept(connection: &Connection, acknowledged: i64) -> Result<()> {
        let update = "UPDATE tally SET changes = max(changes, ?), has_gap = 0,
            checksums = (SELECT coalesce(sum(checksum), 0) FROM resources)";
        connection.execute(update, params![acknowledged]).map(drop)
    }
}
