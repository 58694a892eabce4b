//! The lock on the folder, and the tidying up after a run that was killed.

use std::fs::{self, File, Permissions, TryLockError};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::fs::{FlockOperation, fcntl_lock};
use sup_cache::file::{CACHE_NAME, PASSWORDS_NAME};
use sup_io::atomic_file::{Draft, make_dir, remove_if_there};
use tracing::warn;

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::settle::{UNSETTLED, settle};
use crate::staging;

pub(crate) const LOCK: &str = "state/lock";

/// The one process that may change the folder.
pub struct Writer {
    pub(crate) store: Store,
    /// The kernel releases it however the process ends.
    pub(crate) lock: Arc<File>,
}

impl Store {
    /// Takes the right to publish, and tidies up after a run that was killed.
    pub fn lock(&self) -> Result<Writer, StoreError> {
        Writer::new(self, |lock| lock.try_lock())
    }

    /// For a `sync` that may wait for the lock, so that a second one still fails at once. Until
    /// there is a state folder, there is no `serve` to wait for.
    pub fn take_turn(&self) -> Result<Option<File>, StoreError> {
        let folder = File::open(self.state_dir()).ok();
        match folder.as_ref().map(File::try_lock) {
            Some(Err(TryLockError::WouldBlock)) => Err(StoreError::Busy(self.dir.clone())),
            _ => Ok(folder),
        }
    }

    /// As `lock`, but it keeps trying for a while, in silence.
    pub fn lock_within(&self, patience: Duration) -> Result<Writer, StoreError> {
        let began = Instant::now();
        Writer::new(self, |lock| {
            loop {
                match lock.try_lock() {
                    Err(TryLockError::WouldBlock) if began.elapsed() < patience => {
                        thread::sleep(Duration::from_millis(20));
                    }
                    outcome => return outcome,
                }
            }
        })
    }

    /// As `lock`, but it waits for a run that is under way.
    pub fn wait_for_lock(&self) -> Result<Writer, StoreError> {
        Writer::new(self, |lock| match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                warn!("waiting for the sync that is running to end");
                lock.lock().map_err(TryLockError::Error)
            }
            taken => taken,
        })
    }
}

impl Writer {
    fn new(
        store: &Store,
        take: impl FnOnce(&File) -> Result<(), TryLockError>,
    ) -> Result<Self, StoreError> {
        let (dir, state, lock_path) = (&store.dir, store.state_dir(), store.dir.join(LOCK));
        make_dir(dir, 0o755).map_err(failed("create", dir))?;
        make_dir(&state, 0o700)
            .and_then(|()| set_mode(&state, 0o700))
            .map_err(failed("create", &state))?;
        let mut options = File::options();
        let lock = options
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&lock_path);
        let lock = lock.map_err(failed("open", &lock_path))?;
        take(&lock).map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Busy(dir.into()),
            TryLockError::Error(cause) => failed("lock", &lock_path)(cause),
        })?;
        store.state.expire();
        let writer = Self {
            store: store.clone(),
            lock: lock.into(),
        };
        writer.tidy().map(|()| writer)
    }

    fn tidy(&self) -> Result<(), StoreError> {
        let dir = &self.store.dir;
        self.warn_if_unfiled(staging::finish(dir));
        for name in [CACHE_NAME, PASSWORDS_NAME] {
            let draft = Draft::path_for(&dir.join(name));
            remove_if_there(&draft).map_err(failed("remove", &draft))?;
        }
        if dir.join(UNSETTLED).exists() {
            settle(dir);
        }
        // Each entry can still be read, and a run that must change one tries again.
        self.store
            .state
            .tidy()
            .unwrap_or_else(|error| warn!("{error}"));
        Ok(())
    }

    pub(crate) fn state_dir(&self) -> PathBuf {
        self.store.state_dir()
    }

    /// For what is too large for an entry, or must outlive damage to the database.
    pub fn write_file(&self, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
        let path = self.state_dir().join(name);
        if fs::read(&path).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        Draft::write(&path, bytes, 0o600)
            .and_then(Draft::commit)
            .map_err(failed("write", &path))
    }

    pub fn remove_file(&self, name: &str) -> Result<(), StoreError> {
        let path = self.state_dir().join(name);
        remove_if_there(&path).map_err(failed("remove", &path))
    }

    pub(crate) fn warn_if_unfiled(&self, filed: io::Result<()>) {
        if let Err(cause) = filed {
            let state = self.state_dir();
            warn!(
                "the log or the previous generation in {} may be behind: {cause}",
                state.display()
            );
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.store.state.close();
        // A copy of the run's mark may keep the file open.
        let _ = fcntl_lock(&self.lock, FlockOperation::Unlock);
        let _ = self.lock.unlock();
    }
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    if fs::metadata(path)?.permissions().mode() & 0o777 == mode {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode))
}
