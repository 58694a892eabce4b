//! All that a run must have on disk before its cache goes live, in one SQLite transaction.
//!
//! The ledger and the state are two files, so that losing one does not cost the other, and so that
//! a `ledger.db` from any backup can be put back as it is. SQLite commits both or neither.

mod side_files;

use std::io;
use std::path::Path;

use serde::Serialize;
use sup_policy::ledger::Book;

use crate::error::{StoreError, failed};
use crate::key::Key;
use crate::ledger::{self, Ledger, Prepared};
use crate::sqlite;
use crate::state::database::{self, Changes, Value};
use crate::writer::Writer;

/// Nothing in it takes effect before [`Writer::commit`].
#[derive(Default)]
pub struct Transaction {
    ledger: Prepared,
    entries: Changes,
}

impl From<Prepared> for Transaction {
    fn from(ledger: Prepared) -> Self {
        let entries = Changes::new();
        Self { ledger, entries }
    }
}

impl Transaction {
    /// The default value removes the entry.
    pub fn set<T: Default + PartialEq + Serialize>(&mut self, key: Key, value: &T) {
        let encode = || serde_json::to_vec(value).map_or(Value::Damaged, Value::Json);
        self.entries
            .insert(key, (*value != T::default()).then(encode));
    }
}

impl Writer {
    /// A file that tells a floor that was reset from one that was lost, which a node makes up for.
    pub const FLOOR_RESET_MARK: &str = "serial-floor-reset";

    /// It is on disk when this returns, so it can announce a change.
    pub fn commit(&self, transaction: Transaction) -> Result<(), StoreError> {
        let _lock = self.lock_briefly()?;
        let committed = self.write(transaction);
        // A killed run's journal may have lain there until now.
        self.store.state.remove_leftovers();
        committed
    }

    fn write(&self, transaction: Transaction) -> Result<(), StoreError> {
        let state = &self.store.state;
        let changes = state.without_repeats(transaction.entries);
        if changes.is_empty() {
            return Ok(transaction.ledger.commit()?);
        }
        state.tidy()?;
        match transaction.ledger {
            Prepared::Save(path, book) => {
                state.save_with(&changes, || self.save_both(&path, *book, &changes))
            }
            // A first ledger is a whole new file. It may know more than the state, as it may know
            // more than the cache.
            other => other
                .commit()
                .map_err(StoreError::from)
                .and_then(|()| state.save(&changes)),
        }
    }

    fn save_both(&self, path: &Path, book: Book, changes: &Changes) -> Result<(), StoreError> {
        let state = &self.store.state;
        let in_state = |error: rusqlite::Error| state.blame("write", error.into());
        let in_ledger = |fault| StoreError::from(ledger::blame(path, fault));
        let mut connection = sqlite::open(path).map_err(|it| in_ledger(it.into()))?;
        database::attach(&connection, &state.path()).map_err(in_state)?;
        let transaction = connection
            .transaction()
            .map_err(|it| in_ledger(it.into()))?;
        ledger::database::write(&transaction, book, ledger::database::MIGRATIONS)
            .map_err(in_ledger)?;
        database::write(&transaction, changes).map_err(in_state)?;
        // Either file may be at fault.
        let in_folder = |error| failed("write in", &self.state_dir())(io::Error::other(error));
        transaction.commit().map_err(in_folder)
    }

    /// One entry, in a transaction of its own. The default value removes it.
    pub fn set<T>(&self, key: Key, value: &T) -> Result<(), StoreError>
    where
        T: Default + PartialEq + Serialize,
    {
        let mut transaction = Transaction::default();
        transaction.set(key, value);
        self.commit(transaction)
    }

    /// On the admin's word.
    pub fn remove(&self, key: Key) -> Result<(), StoreError> {
        let _lock = self.lock_briefly()?;
        if key == Key::SerialFloor {
            self.write_file(Self::FLOOR_RESET_MARK, b"")?;
        }
        self.remove_file(&key.copy_name())?;
        self.set(key, &())
    }

    /// Writes what has changed, if anything has. The turn to read must date from before it was opened.
    pub fn save_ledger(&self, ledger: Ledger) -> Result<(), StoreError> {
        self.commit(ledger.prepare(self)?.into())
    }
}
