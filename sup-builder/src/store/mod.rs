//! SUP's folder: the live cache, and the one way to replace it.

mod expiry;
mod handover;
mod hold;
mod live;
mod log;
mod notes;
pub mod nscd;
mod record;
mod writer;

use std::ffi::OsStr;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

pub use handover::{Handover, Succession};
pub use live::LiveCache;
pub use record::{LastRun, RunRecord};
use sup_cache::file::{CACHE_NAME, DEFAULT_DIR, DIR_VARIABLE, PASSWORDS_NAME};
use sup_cache::{Counts, Flaw};
pub use writer::{Writer, make_dir};

use crate::console::Console;

const STATE: &str = "state";

pub struct Store {
    dir: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another sync is already running on {}. Wait for it to end", .0.display())]
    Busy(PathBuf),
    #[error("cannot {action} {}: {cause}{}", .path.display(), remedy(.cause))]
    Io {
        action: &'static str,
        path: PathBuf,
        cause: io::Error,
    },
    #[error("there is no cache at {}. Run `sup-builder sync`", .0.display())]
    NoCache(PathBuf),
    #[error("{} is unusable: {flaw}. Run `sup-builder sync` to replace it", .path.display())]
    Flawed { path: PathBuf, flaw: Flaw },
    #[error("{} is not as it should be: {why}. Run `sup-builder sync` to replace it", .path.display())]
    NotServed { path: PathBuf, why: &'static str },
    #[error("{} is damaged, so there is no going back to it: {flaw}", .path.display())]
    KeptIsFlawed { path: PathBuf, flaw: Flaw },
    #[error("{} is damaged, or of a later release. The next sync replaces it", .0.display())]
    BadRecord(PathBuf),
    #[error("{} is damaged, or of a later release", .0.display())]
    BadNote(PathBuf),
}

fn remedy(cause: &io::Error) -> &'static str {
    use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    match cause.kind() {
        StorageFull | QuotaExceeded => ". The cache is unchanged. Free some space and run again",
        PermissionDenied => ". Run as root, or set SUP_DIR to a folder of yours",
        ReadOnlyFilesystem => ". Mount it writable, or set SUP_DIR to another folder",
        _ => "",
    }
}

/// For `map_err`.
fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    let path = path.into();
    move |cause| StoreError::Io {
        action,
        path,
        cause,
    }
}

impl Store {
    pub fn from_environment() -> Self {
        let dir = std::env::var_os(OsStr::from_bytes(DIR_VARIABLE.to_bytes()));
        let dir = dir
            .filter(|dir| !dir.is_empty())
            .unwrap_or(DEFAULT_DIR.into());
        Self { dir: dir.into() }
    }

    /// As a full path.
    pub fn folder(&self) -> PathBuf {
        let full = std::path::absolute(&self.dir).unwrap_or_else(|_| self.dir.clone());
        full.components().collect()
    }

    pub fn is_the_default(&self) -> bool {
        self.folder() == Path::new(DEFAULT_DIR)
    }

    pub fn cache_path(&self) -> PathBuf {
        self.dir.join(CACHE_NAME)
    }

    /// The builder's own files. It exists, with mode 0700, once the lock has been taken.
    pub fn state_dir(&self) -> PathBuf {
        self.dir.join(STATE)
    }

    pub fn is_closed_to_others(&self) -> bool {
        (self.dir.metadata()).is_ok_and(|folder| folder.mode() & 0o001 == 0)
    }

    /// The cache as it is, whatever its mode and owner, or `None` if there is none yet.
    pub fn live(&self) -> Result<Option<LiveCache>, StoreError> {
        LiveCache::open(self.cache_path())
    }

    /// The file of password hashes, and whether only its owner can read it.
    pub fn live_passwords(&self) -> Option<(Vec<u8>, bool)> {
        let path = self.dir.join(PASSWORDS_NAME);
        let metadata = path.metadata().ok().filter(|file| file.is_file())?;
        Some((std::fs::read(path).ok()?, metadata.mode() & 0o777 == 0o600))
    }

    /// For a cache that has hashes. Only root, or whoever published them, can check them.
    fn verify_passwords(&self) -> Result<(), StoreError> {
        let path = self.dir.join(PASSWORDS_NAME);
        let why = match self.live_passwords() {
            Some((bytes, true)) => {
                return sup_cache::verify_passwords(&bytes)
                    .map_err(|flaw| StoreError::Flawed { path, flaw });
            }
            Some((_, false)) => "its mode is not 0600",
            None if path.is_file() => return Ok(()),
            None => "it is missing",
        };
        Err(StoreError::NotServed { path, why })
    }

    /// The cache, if the module would answer from it.
    pub fn served(&self) -> Result<LiveCache, StoreError> {
        let live = self
            .live()?
            .ok_or_else(|| StoreError::NoCache(self.cache_path()))?;
        live.check_trust().map(|()| live)
    }

    /// Checks all that is live: mode, owner, checksum, records and indexes.
    pub fn check(&self) -> Result<Counts, StoreError> {
        let live = self.served()?;
        live.check_access()?;
        if live.cache()?.has_passwords() {
            self.verify_passwords()?;
        }
        live.verify()
    }

    /// Takes the right to publish, and tidies up after a run that was killed.
    pub fn lock(&self, console: Console) -> Result<Writer, StoreError> {
        Writer::new(&self.dir, console, |lock| lock.try_lock())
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
    pub fn lock_within(&self, patience: Duration, console: Console) -> Result<Writer, StoreError> {
        let began = Instant::now();
        Writer::new(&self.dir, console, |lock| {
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
    pub fn wait_for_lock(&self, console: Console) -> Result<Writer, StoreError> {
        Writer::new(&self.dir, console, |lock| match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                console.warn("waiting for the sync that is running to end");
                lock.lock().map_err(TryLockError::Error)
            }
            taken => taken,
        })
    }
}
