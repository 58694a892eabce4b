//! `state/lock`. Whoever changes anything in the folder has it, and nobody keeps it while they wait
//! for something outside.

use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::time::Duration;

use tracing::warn;

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::turn::{Job, Turn};

pub(crate) const LOCK: &str = "state/lock";

/// Nobody else changes the folder until the last copy of it is dropped.
#[derive(Clone)]
pub struct Locked(pub(crate) Arc<Held>);

pub(crate) struct Held {
    file: File,
    _turn: Turn,
}

impl Drop for Held {
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}

impl Store {
    /// A moment in which nothing changes. It tidies nothing, and waits for no source and no target.
    pub fn freeze(&self) -> Result<Locked, StoreError> {
        self.take_lock(None)
    }

    /// `patience` is for another program. SUP itself is always waited for.
    pub(crate) fn take_lock(&self, patience: Option<Duration>) -> Result<Locked, StoreError> {
        let _turn = self.wait_for_turn(Job::Write)?;
        let (file, path) = (self.open_to_lock(LOCK)?, self.dir.join(LOCK));
        let take = || match file.try_lock() {
            Ok(()) => Ok(Some(())),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(failed("lock", &path)(cause)),
        };
        if let Some(patience) = patience {
            self.within(patience, take)?;
        } else if take()?.is_none() {
            let shown = path.display();
            warn!("waiting for the sync or other program that has locked {shown}");
            file.lock().map_err(failed("lock", &path))?;
        }
        self.state.expire();
        Ok(Locked(Held { file, _turn }.into()))
    }
}
