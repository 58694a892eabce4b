//! What follows the rename of a cache, until every reader is sure to see the new one.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use rustix::time::{ClockId, clock_gettime};
use sup_cache::file::LEASE_NANOS;
use sup_io::atomic_file::sync_folder;
use tracing::warn;

use crate::nscd;

/// Exists from before the rename until then.
pub const UNSETTLED: &str = "state/unsettled";

/// The new cache is live by now, so nothing here fails the run.
pub fn settle(dir: &Path) {
    if let Err(cause) = sync_folder(dir) {
        warn!(
            "a power cut may bring the old cache back: {}: {cause}",
            dir.display()
        );
    }
    wait_out_lease();
    // After the lease, or nscd could fill up again from its own old mapping.
    match nscd::invalidate() {
        Ok(()) => _ = fs::remove_file(dir.join(UNSETTLED)),
        Err(error) => warn!("{error}"),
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
