//! What only one may do at a time. Each is a byte of `state/turns`, which the kernel releases
//! however the process ends.

use std::fs::{File, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{io, thread};

use sup_io::byte_lock::{self, Bytes};
use tracing::warn;

use crate::error::{StoreError, failed};
use crate::folder::Store;

pub(crate) const TURNS: &str = "state/turns";
/// A second name for it, beside the cache. Others can see its length, its time and its locks, but
/// cannot open it, and so cannot hold up a sync.
pub(crate) const PUBLIC_TURNS: &str = "sync-mark";
/// `sync --watch` has its first byte. It cannot have one of `TURNS`, which `setup` takes whole.
const WATCHING: &str = "state/watching";

#[derive(Clone, Copy)]
pub(crate) enum Job<'a> {
    /// Being the sync that the run mark counts last.
    Mark,
    /// Having `state/lock`. Whoever gets this and not that knows that another program has it.
    Write,
    /// Reading the upstream and the ledger, until that is published.
    Read,
    Target(&'a str),
    /// `Read`, and every target.
    Everything,
}

impl Job<'_> {
    fn byte(self) -> i32 {
        match self {
            Self::Mark => 0,
            Self::Write => 1,
            Self::Read | Self::Everything => 2,
            Self::Target(name) => 3 + (crc32fast::hash(name.as_bytes()) >> 2).cast_signed(),
        }
    }

    fn bytes(self) -> Bytes {
        match self {
            Self::Everything => Bytes::From(self.byte()),
            _ => Bytes::One(self.byte()),
        }
    }
}

/// Lasts until it is dropped.
pub struct Turn {
    pub(crate) file: File,
    bytes: Bytes,
}

impl Drop for Turn {
    fn drop(&mut self) {
        // A child that another thread is starting has the file open for a moment.
        let _ = byte_lock::unlock(&self.file, self.bytes);
    }
}

impl Store {
    /// `Busy` if another sync is still reading after so long.
    pub fn turn_to_read(&self, patience: Duration) -> Result<Turn, StoreError> {
        self.make_folders()?;
        self.within(patience, || self.try_turn(Job::Read))
    }

    pub fn wait_for_turn_to_read(&self) -> Result<Turn, StoreError> {
        self.make_folders()?;
        if let Some(turn) = self.try_turn(Job::Read)? {
            return Ok(turn);
        }
        warn_of_waiting();
        self.wait_for_turn(Job::Read)
    }

    /// For a `sync` that may wait for its turn, so that a second one still fails at once. Until
    /// there is a state folder, there is no `serve` to wait for.
    pub fn place_in_line(&self) -> Result<Option<File>, StoreError> {
        let folder = File::open(self.state_dir()).ok();
        match folder.as_ref().map(File::try_lock) {
            Some(Err(TryLockError::WouldBlock)) => Err(StoreError::Busy(self.dir.clone())),
            _ => Ok(folder),
        }
    }

    /// `None` if another `sync --watch` is running.
    pub fn begin_watching(&self) -> Result<Option<Turn>, StoreError> {
        self.make_folders()?;
        let (file, bytes) = (self.open_to_lock(WATCHING)?, Bytes::One(0));
        let is_taken = byte_lock::try_lock(&file, bytes);
        let is_taken = is_taken.map_err(failed("lock", &self.dir.join(WATCHING)))?;
        Ok(is_taken.then(|| Turn { file, bytes }))
    }

    /// Whether a `sync --watch` is running.
    pub fn is_watched(&self) -> bool {
        let file = File::open(self.dir.join(WATCHING));
        (file.and_then(|it| byte_lock::is_locked(&it, Bytes::One(0)))).unwrap_or(false)
    }

    /// It syncs when the time of this file is set.
    pub fn watchers_bell(&self) -> PathBuf {
        self.dir.join(WATCHING)
    }

    /// Whether one has ever run.
    pub fn was_watched(&self) -> bool {
        self.dir.join(WATCHING).exists()
    }

    /// Keeps trying for a while, in silence.
    pub(crate) fn within<T>(
        &self,
        patience: Duration,
        take: impl Fn() -> Result<Option<T>, StoreError>,
    ) -> Result<T, StoreError> {
        let began = Instant::now();
        loop {
            match take()? {
                Some(taken) => return Ok(taken),
                None if began.elapsed() < patience => thread::sleep(Duration::from_millis(20)),
                None => return Err(StoreError::Busy(self.dir.clone())),
            }
        }
    }

    pub(crate) fn try_turn(&self, job: Job<'_>) -> Result<Option<Turn>, StoreError> {
        let turn = self.untaken(job)?;
        let is_taken = byte_lock::try_lock(&turn.file, turn.bytes);
        Ok((is_taken.map_err(failed("lock", &self.dir.join(TURNS)))?).then_some(turn))
    }

    pub(crate) fn wait_for_turn(&self, job: Job<'_>) -> Result<Turn, StoreError> {
        let turn = self.untaken(job)?;
        byte_lock::lock(&turn.file, turn.bytes).map_err(failed("lock", &self.dir.join(TURNS)))?;
        Ok(turn)
    }

    fn untaken(&self, job: Job<'_>) -> Result<Turn, StoreError> {
        let (file, bytes) = (self.open_to_lock(TURNS)?, job.bytes());
        Ok(Turn { file, bytes })
    }

    pub(crate) fn open_to_lock(&self, name: &str) -> Result<File, StoreError> {
        let (path, mut options) = (self.dir.join(name), File::options());
        let file = options.append(true).create(true).mode(0o600).open(&path);
        file.map_err(failed("open", &path))
    }

    pub(crate) fn is_taken(&self, job: Job<'_>) -> io::Result<bool> {
        byte_lock::is_locked(&File::open(self.dir.join(TURNS))?, job.bytes())
    }

    /// For those who may not enter the state folder. True where the kernel does not list the locks.
    pub(crate) fn seems_taken(&self, job: Job<'_>) -> io::Result<bool> {
        let inode = self.dir.join(PUBLIC_TURNS).metadata()?.ino();
        byte_lock::is_listed(inode, job.byte()).or(Ok(true))
    }
}

pub(crate) fn warn_of_waiting() {
    warn!("waiting for the sync that is running to end");
}
