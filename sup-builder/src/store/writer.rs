//! Publishing. Whenever the process dies, the live cache is the whole old one or the whole new
//! one, and the next run finishes the job.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::fs::Mode;
use rustix::process::umask;
use rustix::time::{ClockId, clock_gettime};
use sup_cache::file::{CACHE_NAME, LEASE_NANOS};

use super::{StoreError, failed, nscd};
use crate::console::Console;

const STATE: &str = "state";
const LOCK: &str = "state/lock";
/// Exists from before the rename until every reader is sure to see the new cache.
const UNSETTLED: &str = "state/unsettled";
/// The lock makes one name enough, so drafts cannot pile up.
const DRAFT: &str = ".cache.db.new";

/// The one process that may change the folder.
pub struct Writer {
    dir: PathBuf,
    console: Console,
    /// The kernel releases it however the process ends.
    _lock: File,
}

impl Writer {
    pub(super) fn new(dir: &Path, console: Console) -> Result<Self, StoreError> {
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
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => StoreError::Busy(dir.into()),
            TryLockError::Error(cause) => failed("lock", &lock_path)(cause),
        })?;

        let writer = Self {
            dir: dir.into(),
            console,
            _lock: lock,
        };
        let draft = dir.join(DRAFT);
        remove_if_there(&draft).map_err(failed("remove", &draft))?;
        if dir.join(UNSETTLED).exists() {
            writer.settle();
        }
        Ok(writer)
    }

    /// When this returns, every lookup that reaches the module sees `cache`.
    pub fn publish(&self, cache: &[u8]) -> Result<(), StoreError> {
        let [draft, unsettled, live] =
            [DRAFT, UNSETTLED, CACHE_NAME].map(|name| self.dir.join(name));
        let was_settled = !unsettled.exists();
        let replaced = write_new(&draft, cache, 0o644)
            .map_err(failed("write", &draft))
            .and_then(|()| fs::write(&unsettled, "").map_err(failed("write", &unsettled)))
            .and_then(|()| fs::rename(&draft, &live).map_err(failed("replace", &live)));
        if replaced.is_err() {
            let _ = fs::remove_file(&draft);
            if was_settled {
                let _ = fs::remove_file(&unsettled);
            }
            return replaced;
        }
        self.settle();
        Ok(())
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
fn make_dir(dir: &Path, mode: u32) -> io::Result<()> {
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

fn write_new(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    file.write_all(bytes)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    file.sync_all()
}

fn remove_if_there(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}
