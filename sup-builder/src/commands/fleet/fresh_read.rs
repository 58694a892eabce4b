//! `fleet --wait` follows a change to the source, of which the publisher may not have heard yet.

use std::fs::{File, FileTimes};
use std::time::SystemTime;

use sup_store::{Store, StoreError};

/// The sync that is under way and, where `sync --watch` can be asked for one, the next.
pub struct FreshRead {
    number: u64,
    /// How many had been when the watcher was last asked.
    asked_after: Option<u64>,
}

fn syncs(store: &Store) -> Result<u64, StoreError> {
    Ok(store.record()?.map_or(0, |it| it.syncs))
}

impl FreshRead {
    pub fn from_now(store: &Store) -> Result<Self, StoreError> {
        // First, so that one which ends meanwhile is never taken for a later one.
        let is_reading = store.unrecorded().unwrap_or_default().is_reading;
        Ok(Self {
            number: syncs(store)? + u64::from(is_reading) + u64::from(store.is_watched()),
            asked_after: None,
        })
    }

    pub fn is_to_come(&mut self, store: &Store) -> Result<bool, StoreError> {
        let is_reading = store.unrecorded().unwrap_or_default().is_reading;
        let done = syncs(store)?;
        if done >= self.number || !store.is_watched() {
            return Ok(done < self.number && is_reading);
        }
        if self.asked_after.replace(done) != Some(done) {
            // It syncs each minute in any case.
            _ = File::open(store.watchers_bell()).and_then(|it| it.set_times(now()));
        }
        Ok(true)
    }
}

/// inotify reports one time alone as a write or a read.
fn now() -> FileTimes {
    let now = SystemTime::now();
    FileTimes::new().set_accessed(now).set_modified(now)
}
