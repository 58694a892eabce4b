//! What each of several sources keeps for itself, in `state/sources/NAME`: its mirror, its entries,
//! and the records that stand in for it while it is down.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use sup_io::atomic_file::{if_there, make_dir};
use sup_model::records::RawRecords;

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::writer::Writer;

const FOLDER: &str = "sources";
const LAST_GOOD: &str = "last-good.json";

/// A source's records, as the guard has let them through. They may hold password hashes.
#[derive(Default, Serialize, Deserialize)]
pub struct LastGood {
    pub records: RawRecords,
    /// Who has been disabled in them since, while the guard refused the source.
    pub parked: BTreeSet<String>,
}

impl LastGood {
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        Ok(serde_json::to_vec(self)?)
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }
}

impl Store {
    fn folder_of_source(&self, name: &str) -> PathBuf {
        self.state_dir().join(FOLDER).join(name)
    }

    /// The same folder, with that source's entries and mirror in place of the host's.
    pub fn of_source(&self, name: &str) -> Self {
        self.with_entries_in(self.folder_of_source(name))
    }

    pub fn last_good(&self, source: &str) -> Option<Vec<u8>> {
        fs::read(self.folder_of_source(source).join(LAST_GOOD)).ok()
    }
}

impl Writer {
    /// It shares the lock, if this one has it now.
    pub fn of_source(&self, name: &str) -> Result<Self, StoreError> {
        let own = self.store.folder_of_source(name);
        for folder in [&self.state_dir().join(FOLDER), &own] {
            make_dir(folder, 0o700).map_err(failed("create", folder))?;
        }
        Ok(self.writing_to(self.store.of_source(name)))
    }

    pub fn keep_last_good(&self, source: &str, encoded: &[u8]) -> Result<(), StoreError> {
        self.write_file(&format!("{FOLDER}/{source}/{LAST_GOOD}"), encoded)
    }

    /// Removes what any other source has kept, since that may hold hashes.
    pub fn keep_only_sources(&self, names: &[&str]) -> Result<(), StoreError> {
        let all = self.state_dir().join(FOLDER);
        let folders = if_there(fs::read_dir(&all)).map_err(failed("read", &all))?;
        for folder in folders.into_iter().flatten().flatten() {
            if !names.iter().any(|it| folder.file_name() == **it) {
                fs::remove_dir_all(folder.path()).map_err(failed("remove", &folder.path()))?;
            }
        }
        Ok(())
    }
}
