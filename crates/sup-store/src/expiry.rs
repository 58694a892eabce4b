//! `keys-expire`: when `[source] max_age` runs out, in seconds since 1970. It lies beside the cache,
//! since `keys` reads neither the configuration nor the state folder.

use std::fs;

use jiff::Timestamp;
use sup_io::atomic_file::{Draft, if_there, remove_if_there};

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::writer::Writer;

const FILE: &str = "keys-expire";

impl Store {
    /// A file that cannot be read counts as expired.
    pub fn have_keys_expired(&self) -> bool {
        match if_there(fs::read_to_string(self.dir.join(FILE))) {
            Ok(None) => false,
            Ok(Some(time)) => !time
                .trim()
                .parse()
                .is_ok_and(|time: i64| Timestamp::now().as_second() <= time),
            Err(_) => true,
        }
    }

    pub fn set_keys_expiry(&self, time: Option<i64>, _lock: &Writer) -> Result<(), StoreError> {
        let path = self.dir.join(FILE);
        let written = match time.map(|time| format!("{time}\n")) {
            None => remove_if_there(&path),
            Some(text) if fs::read_to_string(&path).is_ok_and(|old| old == text) => Ok(()),
            Some(text) => Draft::write(&path, text.as_bytes(), 0o644).and_then(Draft::commit),
        };
        written.map_err(failed("write", &path))
    }
}
