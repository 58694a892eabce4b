//! Publishing. Whenever the process dies, the live cache is the whole old one or the whole new
//! one, and the next run finishes the job.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::fs::Mode;
use rustix::process::umask;
use rustix::time::{ClockId, clock_gettime};
use sup_cache::file::{CACHE_NAME, LEASE_NANOS, PASSWORDS_NAME};

use super::handover::{self, Handover, Staged};
use super::{STATE, StoreError, failed, log, nscd};
use crate::console::Console;
use crate::draft::{Draft, remove_if_there};
use crate::generation::Generation;
use crate::history::News;

const LOCK: &str = "state/lock";
/// Exists from before the rename until every reader is sure to see the new cache.
const UNSETTLED: &str = "state/unsettled";

/// The one process that may change the folder.
pub struct Writer {
    dir: PathBuf,
    console: Console,
    /// The kernel releases it however the process ends.
    _lock: File,
}

/// A generation that is on disk but not yet live. Dropping it removes its files.
pub struct Drafts {
    cache: Draft,
    passwords: Option<Draft>,
    staged: Staged,
}

impl Writer {
    pub(super) fn new(
        dir: &Path,
        console: Console,
        take: impl FnOnce(&File) -> Result<(), TryLockError>,
    ) -> Result<Self, StoreError> {
        make_dir(dir, 0o755).map_err(failed("create", dir))?;
        let (state, lock_path) = (dir.join(STATE), dir.join(LOCK));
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

        let writer = Self {
            dir: dir.into(),
            console,
            _lock: lock,
        };
        writer.warn_if_unfiled(handover::finish(dir));
        for name in [CACHE_NAME, PASSWORDS_NAME] {
            let draft = Draft::path_for(&dir.join(name));
            remove_if_there(&draft).map_err(failed("remove", &draft))?;
        }
        if dir.join(UNSETTLED).exists() {
            writer.settle();
        }
        Ok(writer)
    }

    /// Writes `next` beside the live files. This is the step that fails on a full disk.
    pub fn write_drafts(
        &self,
        next: &Generation,
        handover: &Handover<'_>,
    ) -> Result<Drafts, StoreError> {
        let write = |name, bytes, mode| {
            let path = self.dir.join(name);
            Draft::write(&path, bytes, mode).map_err(failed("write", &Draft::path_for(&path)))
        };
        Ok(Drafts {
            cache: write(CACHE_NAME, &next.cache, 0o644)?,
            passwords: (next.passwords.as_ref())
                .map(|bytes| write(PASSWORDS_NAME, bytes, 0o600))
                .transpose()?,
            staged: Staged::write(&self.dir, handover)
                .map_err(failed("write in", &self.state_dir()))?,
        })
    }

    /// When this returns, every lookup that reaches the module sees what was drafted.
    pub fn put_in_place(&self, drafts: Drafts) -> Result<(), StoreError> {
        let [cache, passwords, unsettled] =
            [CACHE_NAME, PASSWORDS_NAME, UNSETTLED].map(|name| self.dir.join(name));
        let was_settled = !unsettled.exists();
        let replace = || {
            fs::write(&unsettled, "").map_err(failed("write", &unsettled))?;
            // Hashes first: they are tied to name and uid, so they are safe beside the old cache.
            let replaced = drafts
                .passwords
                .map_or_else(|| remove_if_there(&passwords), Draft::commit);
            replaced.map_err(failed("replace", &passwords))?;
            drafts.cache.commit().map_err(failed("replace", &cache))
        };
        replace().inspect_err(|_| {
            if was_settled {
                let _ = fs::remove_file(&unsettled);
            }
        })?;
        self.settle();
        self.warn_if_unfiled(drafts.staged.finish());
        Ok(())
    }

    /// For what is worth logging though nothing is published.
    pub fn log(&self, news: &News<'_>) {
        let mut lines = Vec::new();
        let written = news.write(&mut lines);
        self.warn_if_unfiled(written.and_then(|()| log::append(&self.state_dir(), &lines[..])));
    }

    pub(super) fn state_dir(&self) -> PathBuf {
        self.dir.join(STATE)
    }

    fn warn_if_unfiled(&self, filed: io::Result<()>) {
        if let Err(cause) = filed {
            self.console.warn(format_args!(
                "the log or the previous generation in {} may be behind: {cause}",
                self.state_dir().display()
            ));
        }
    }

    /// What follows the rename. The new cache is live by now, so nothing here fails the run.
    fn settle(&self) {
        if let Err(cause) = File::open(&self.dir).and_then(|dir| dir.sync_all()) {
            let dir = self.dir.display();
            (self.console).warn(format_args!(
                "a power cut may bring the old cache back: {dir}: {cause}"
            ));
        }
        wait_out_lease();
        // After the lease, or nscd could fill up again from its own old mapping.
        match nscd::invalidate() {
            Ok(()) => _ = fs::remove_file(self.dir.join(UNSETTLED)),
            Err(error) => self.console.warn(error),
        }
    }
}

/// Waits on the coarse clock itself, since that is the one that readers compare with.
fn wait_out_lease() {
    let now = || Duration::try_from(clock_gettime(ClockId::MonotonicCoarse)).unwrap_or_default();
    let end = now() + Duration::from_nanos(LEASE_NANOS);
    while now() < end {
        thread::sleep(Duration::from_millis(1));
    }
}

/// A strict umask would hide every user from all but root. It is lifted, since a run killed
/// between `mkdir` and a `chmod` would leave a folder that looks closed on purpose.
pub fn make_dir(dir: &Path, mode: u32) -> io::Result<()> {
    let usual = umask(Mode::from_raw_mode(0o022));
    let made = DirBuilder::new().recursive(true).mode(mode).create(dir);
    umask(usual);
    made
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    if fs::metadata(path)?.permissions().mode() & 0o777 == mode {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode))
}
