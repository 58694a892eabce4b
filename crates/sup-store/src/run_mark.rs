//! Tells of the syncs that `last-run.json` cannot: one that is stuck, was killed, or had no room.
//!
//! The length of `state/lock` counts the syncs that have begun since the last one on record, and its
//! mtime is when the latest began. Neither needs a free block. While that sync lives it holds a
//! POSIX lock on the file, which unlike `flock` can be asked about without being taken.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{Flock, FlockType, fcntl_getlk};

use crate::folder::Store;
use crate::writer::{LOCK, Writer};

/// So that a backup of the file stays small.
const MOST_COUNTED: u64 = 4096;

/// A sync that has begun. Unless it is ended or withdrawn, it counts as failed.
#[derive(Clone)]
pub struct RunMark {
    lock: Arc<File>,
    began: SystemTime,
    /// The syncs before it that are not on record.
    pub earlier_failures: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Unrecorded {
    /// The syncs that have ended without a record.
    pub failures: u64,
    /// When the sync that is running began, in seconds since 1970.
    pub running_since: Option<i64>,
}

impl Unrecorded {
    pub(crate) fn read(
        lock: impl Fn() -> io::Result<Metadata>,
        is_locked: impl FnOnce() -> io::Result<bool>,
    ) -> io::Result<Self> {
        let mark = || lock().map(|it| (it.len(), it.mtime(), it.mtime_nsec()));
        let (before, is_locked) = (mark()?, is_locked()?);
        let after @ (count, began, _) = mark()?;
        // A mark that has changed meanwhile belongs to a run that was alive.
        let is_running = count > 0 && (is_locked || before != after);
        Ok(Self {
            failures: count - u64::from(is_running),
            running_since: is_running.then_some(began),
        })
    }
}

impl Writer {
    /// A mark that cannot be made must not cost the sync.
    pub fn mark_run(&self) -> RunMark {
        let (lock, began) = (Arc::clone(&self.lock), SystemTime::now());
        // NFS refuses it, since there the `flock` is such a lock already.
        let _ = fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive);
        let earlier_failures = count_one_more(&lock).unwrap_or(0);
        let _ = lock.set_modified(began);
        let _ = self.link_mark();
        RunMark {
            lock,
            began,
            earlier_failures,
        }
    }
}

impl RunMark {
    /// The run is on record, and so are the failures before it.
    pub fn end(self) {
        let _ = self.lock.set_len(0);
    }

    /// For a run that was asked to stop before it changed anything. One that was stuck stays counted.
    pub fn withdraw(self, stuck_after: Duration) {
        if !self.began.elapsed().is_ok_and(|took| took >= stuck_after) {
            let _ = self.lock.set_len(self.earlier_failures);
        }
    }
}

impl Store {
    /// Not for the process that runs the sync: closing the file would drop its POSIX lock.
    pub fn unrecorded(&self) -> io::Result<Unrecorded> {
        let lock = File::open(self.dir.join(LOCK))?;
        let is_locked = || Ok(fcntl_getlk(&lock, &Flock::from(FlockType::WriteLock))?.is_some());
        Unrecorded::read(|| lock.metadata(), is_locked)
    }

    /// Counts a sync that could not take the lock, unless that is another sync's, which will have
    /// its own record.
    pub fn count_locked_out(&self) -> io::Result<()> {
        if self.unrecorded()?.running_since.is_none() {
            count_one_more(&File::options().append(true).open(self.dir.join(LOCK))?)?;
        }
        Ok(())
    }
}

/// Gives the count before.
fn count_one_more(lock: &File) -> io::Result<u64> {
    let count = lock.metadata()?.len().min(MOST_COUNTED);
    lock.set_len(count + 1).map(|()| count)
}
