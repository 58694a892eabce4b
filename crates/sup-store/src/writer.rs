//! The right to change the folder, and the tidying up after a run that was killed.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};
use std::time::Duration;

use sup_cache::file::{CACHE_NAME, PASSWORDS_NAME};
use sup_io::atomic_file::{Draft, make_dir, remove_if_there};
use tracing::warn;

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::lock::{Held, Locked};
use crate::restoring;
use crate::settle::{UNSETTLED, settle};
use crate::staging;
use crate::turn::{Job, Turn, warn_of_waiting};

/// The one way to change the folder. Each change takes the lock for as long as it lasts. Whoever
/// publishes, or changes what others change too, keeps [`Writer::lock`] from their first read.
pub struct Writer {
    pub(crate) store: Store,
    held: Mutex<Weak<Held>>,
    settled: Once,
    /// Of a command that has the folder to itself.
    kept: Option<(Turn, Locked)>,
}

impl Store {
    /// It takes no lock yet.
    pub fn writer(&self) -> Result<Writer, StoreError> {
        self.make_folders()?;
        Ok(Writer {
            store: self.clone(),
            held: Mutex::default(),
            settled: Once::new(),
            kept: None,
        })
    }

    /// Waits until no sync reads and no target is being updated. Nothing else runs until it is dropped.
    pub fn wait_for_lock(&self) -> Result<Writer, StoreError> {
        let (mut writer, mut has_warned) = (self.writer()?, false);
        loop {
            // Under the lock, or a run might leave a backlog to one who will not see to it.
            let locked = writer.lock()?;
            if let Some(turn) = self.try_turn(Job::Everything)? {
                writer.kept = Some((turn, locked));
                return Ok(writer);
            }
            drop(locked);
            if !std::mem::replace(&mut has_warned, true) {
                warn_of_waiting();
            }
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    pub(crate) fn make_folders(&self) -> Result<(), StoreError> {
        let state = self.state_dir();
        make_dir(&self.dir, 0o755).map_err(failed("create", &self.dir))?;
        make_dir(&state, 0o700)
            .and_then(|()| set_mode(&state, 0o700))
            .map_err(failed("create", &state))
    }
}

impl Writer {
    pub(crate) fn writing_to(&self, store: Store) -> Self {
        let held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        Self {
            store,
            held: Mutex::new(held.clone()),
            settled: Once::new(),
            kept: None,
        }
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Takes the right to publish, and tidies up after a run that was killed.
    pub fn lock(&self) -> Result<Locked, StoreError> {
        self.take(None, Self::tidy)
    }

    /// As `lock`, but `Busy` if another program than SUP keeps the lock for longer.
    pub fn lock_within(&self, patience: Duration) -> Result<Locked, StoreError> {
        self.take(Some(patience), Self::tidy)
    }

    /// For a change that has nothing to do with the cache.
    pub fn lock_briefly(&self) -> Result<Locked, StoreError> {
        self.take(None, |_| Ok(()))
    }

    fn take(
        &self,
        patience: Option<Duration>,
        first: fn(&Self) -> Result<(), StoreError>,
    ) -> Result<Locked, StoreError> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(held) = held.upgrade() {
            return Ok(Locked(held));
        }
        let locked = self.store.take_lock(patience)?;
        *held = Arc::downgrade(&locked.0);
        drop(held);
        first(self).map(|()| locked)
    }

    fn tidy(&self) -> Result<(), StoreError> {
        restoring::finish(&self.store)?;
        let dir = &self.store.dir;
        self.warn_if_unfiled(staging::finish(dir));
        for name in [CACHE_NAME, PASSWORDS_NAME] {
            let draft = Draft::path_for(&dir.join(name));
            remove_if_there(&draft).map_err(failed("remove", &draft))?;
        }
        // It stays unsettled while nscd fails, which one warning says.
        self.settled.call_once(|| {
            if dir.join(UNSETTLED).exists() {
                settle(dir);
            }
        });
        // Each entry can still be read, and a run that must change one tries again.
        self.store
            .state
            .tidy()
            .unwrap_or_else(|error| warn!("{error}"));
        self.store.state.sweep();
        let _ = self.link_mark();
        Ok(())
    }

    pub(crate) fn state_dir(&self) -> PathBuf {
        self.store.state_dir()
    }

    /// For what is too large for an entry, or must outlive damage to the database.
    pub fn write_file(&self, name: &str, bytes: &[u8]) -> Result<(), StoreError> {
        let path = self.state_dir().join(name);
        let is_as_long = path
            .metadata()
            .is_ok_and(|it| it.len() == bytes.len() as u64);
        if is_as_long && fs::read(&path).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        let _lock = self.lock_briefly()?;
        Draft::write(&path, bytes, 0o600)
            .and_then(Draft::commit)
            .map_err(failed("write", &path))
    }

    pub fn remove_file(&self, name: &str) -> Result<(), StoreError> {
        let path = self.state_dir().join(name);
        if path
            .symlink_metadata()
            .is_err_and(|it| it.kind() == io::ErrorKind::NotFound)
        {
            return Ok(());
        }
        let _lock = self.lock_briefly()?;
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

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    if fs::metadata(path)?.permissions().mode() & 0o777 == mode {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode))
}
