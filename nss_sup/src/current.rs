//! The version of the cache that keyed lookups share, and the lease that keeps it fresh.

use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::ptr;

use sup_cache::Cache;
use sup_cache::file::{CACHE_NAME, LEASE_NANOS};

use crate::mapping::{self, Finding};
use crate::status::Failure;
use crate::sync::shared;
use crate::versions::{Pinned, Versions};
use crate::{location, sys};

// A version's stamp is a time no later than the last look at the path that found it there.
shared!(VERSIONS: Versions<Finding, 8, 128> = Versions::new());

/// Whether a look at the path that was taken at `stamp` still counts. The difference is unsigned,
/// so a clock that jumps back, as on entering a time namespace, ends the lease.
#[inline(always)]
pub(crate) fn is_within_lease(stamp: u64, now: u64) -> bool {
    now.wrapping_sub(stamp) < LEASE_NANOS
}

/// Runs `answer` on a cache that was the live one no longer than a lease ago.
#[inline(always)]
pub(crate) fn with_cache(
    answer: impl FnOnce(&Cache<'_>) -> Result<(), Failure>,
) -> Result<(), Failure> {
    with_finding(|finding| answer(finding.cache()?))
}

/// Runs `answer` on what was at the path no longer than a lease ago, as judged for this caller.
#[inline(always)]
pub(crate) fn with_finding(
    answer: impl FnOnce(&Finding) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let now = sys::coarse_now();
    let mut private = MaybeUninit::uninit();
    let current = VERSIONS.pin_current();
    let held = match current.filter(|pinned| pinned.value().scope.covers_caller()) {
        Some(pinned) if is_within_lease(pinned.stamp(), now) => Held::Shared(pinned),
        expired => renew(expired, now, &mut private)?,
    };
    answer(match &held {
        Held::Shared(pinned) => pinned.value(),
        Held::Private(private) => private.0,
    })
}

/// What one lookup reads from.
enum Held<'a> {
    Shared(Pinned<'static, Finding>),
    /// Mapped for this call alone, for want of a slot or a pin.
    Private(Private<'a>),
}

/// Owns a finding that lies in the caller's frame, which keeps `Held` two words small.
struct Private<'a>(&'a mut Finding);

impl Drop for Private<'_> {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: it lies in a `MaybeUninit`, so nothing else drops it or reads it afterwards.
        unsafe { ptr::drop_in_place(self.0) };
    }
}

/// Looks at the path again. `now` was read before that look, so a file that replaces the one seen
/// here is never hidden for longer than a lease.
#[cold]
#[inline(never)]
fn renew<'a>(
    expired: Option<Pinned<'static, Finding>>,
    now: u64,
    room: &'a mut MaybeUninit<Finding>,
) -> Result<Held<'a>, Failure> {
    let held = location::with_path(CACHE_NAME, |path| match expired {
        Some(pinned) if is_still_live(pinned.value(), path) => {
            pinned.set_stamp(now);
            Ok(Held::Shared(pinned))
        }
        // It may displace a newer one from a faster thread. That is harmless: its stamp is older.
        _ => Ok(match VERSIONS.replace(mapping::open(path)?, now) {
            Ok(pinned) => Held::Shared(pinned),
            Err(finding) => Held::Private(Private(room.write(finding))),
        }),
    });
    VERSIONS.release_unused();
    held
}

fn is_still_live(finding: &Finding, path: &CStr) -> bool {
    match sys::stat(path) {
        Ok(metadata) => finding.metadata == Some(metadata),
        Err(Failure::NotFound) => finding.metadata.is_none(),
        // A sandbox or a failing disk is no reason to forget everyone.
        Err(_) => true,
    }
}
