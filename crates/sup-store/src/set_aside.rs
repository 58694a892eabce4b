//! Starting a database afresh without destroying it.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sup_io::atomic_file::{if_there, sync_folder};

use crate::error::{StoreError, failed};
use crate::sqlite::ENDINGS;
use crate::writer::Writer;

impl Writer {
    /// Renames an SQLite database with its journals. Gives its new path, or `None` if there is none.
    pub fn set_aside(&self, database: &Path) -> Result<Option<PathBuf>, StoreError> {
        let with = |path: &Path, ending: &str| {
            let mut name = path.as_os_str().to_owned();
            name.push(ending);
            PathBuf::from(name)
        };
        if database.symlink_metadata().is_err() {
            return Ok(None);
        }
        let now = Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ").to_string();
        let aside = with(database, &format!(".{now}"));
        for ending in ENDINGS {
            let from = with(database, ending);
            if_there(fs::rename(&from, with(&aside, ending))).map_err(failed("move", &from))?;
        }
        let state = self.state_dir();
        sync_folder(&state).map_err(failed("write", &state))?;
        Ok(Some(aside))
    }
}
