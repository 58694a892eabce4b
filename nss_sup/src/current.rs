//! The version of the cache that keyed lookups share, and the lease that keeps it fresh.
//!
//! A version lives in one of a few static slots and goes FREE → OWNED → SHARED → RETIRED → OWNED
//! → FREE. A thread that cannot get a slot or a pin maps the file for that one call, so there is
//! no state in which a thread, or the child of a `fork`, has to wait.

use core::cell::UnsafeCell;
use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicU8, AtomicU64};

use sup_cache::Cache;
use sup_cache::file::{CACHE_NAME, LEASE_NANOS};

use crate::mapping::{self, Finding};
use crate::pins::{self, Pin};
use crate::status::Failure;
use crate::{location, sys};

const FREE: u8 = 0;
/// One thread is filling or emptying it.
const OWNED: u8 = 1;
const SHARED: u8 = 2;
/// No longer current, but perhaps still pinned.
const RETIRED: u8 = 3;

struct Version {
    state: AtomicU8,
    /// A time no later than the last look at the path that found this version there.
    stamp: AtomicU64,
    finding: UnsafeCell<MaybeUninit<Finding>>,
}

// SAFETY: `finding` is written or dropped only by the thread that made the slot OWNED, and only
// while no valid pin holds it. Otherwise it is only read.
unsafe impl Sync for Version {}

static VERSIONS: [Version; 8] = [const {
    Version {
        state: AtomicU8::new(FREE),
        stamp: AtomicU64::new(0),
        finding: UnsafeCell::new(MaybeUninit::uninit()),
    }
}; _];

/// Null, or a filled element of `VERSIONS`.
static CURRENT: AtomicPtr<Version> = AtomicPtr::new(ptr::null_mut());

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
    let now = sys::coarse_now();
    let mut private = MaybeUninit::uninit();
    let held = match Pinned::current() {
        Some(pinned) if is_within_lease(pinned.version.stamp.load(Relaxed), now) => {
            Held::Shared(pinned)
        }
        expired => renew(expired, now, &mut private)?,
    };
    match &held.finding().mapping {
        Ok(mapping) => answer(mapping.cache()),
        Err(failure) => Err(*failure),
    }
}

/// A version that cannot be released while this value lives.
struct Pinned {
    version: &'static Version,
    _pin: Pin,
}

impl Pinned {
    #[inline(always)]
    fn current() -> Option<Self> {
        let current = CURRENT.load(Relaxed);
        // SAFETY: it is null or points into the static `VERSIONS`.
        let version = unsafe { current.as_ref() }?;
        let _pin = Pin::new(current.addr())?;
        // Still current after the pin is visible, so whoever retires it will see the pin.
        (CURRENT.load(SeqCst) == current).then_some(Self { version, _pin })
    }

    #[inline(always)]
    fn finding(&self) -> &Finding {
        // SAFETY: the slot was filled before it became current, and the pin keeps it so.
        unsafe { (*self.version.finding.get()).assume_init_ref() }
    }
}

/// What one lookup reads from.
enum Held<'a> {
    Shared(Pinned),
    /// Mapped for this call alone, and unmapped on drop.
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

impl Held<'_> {
    #[inline(always)]
    fn finding(&self) -> &Finding {
        match self {
            Self::Shared(pinned) => pinned.finding(),
            Self::Private(private) => private.0,
        }
    }
}

/// Looks at the path again. `now` was read before that look, so a file that replaces the one seen
/// here is never hidden for longer than a lease.
#[cold]
#[inline(never)]
fn renew(
    expired: Option<Pinned>,
    now: u64,
    room: &mut MaybeUninit<Finding>,
) -> Result<Held<'_>, Failure> {
    let held = location::with_path(CACHE_NAME, |path| match expired {
        Some(pinned) if is_still_live(pinned.finding(), path) => {
            pinned.version.stamp.store(now, Relaxed);
            Ok(Held::Shared(pinned))
        }
        _ => Ok(share(mapping::open(path)?, now, room)),
    });
    VERSIONS.iter().for_each(Version::release_if_unused);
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

/// Makes `finding` the current version if there is a slot and a pin for it.
///
/// It may displace a newer one from a faster thread. That is harmless: its stamp is older too.
fn share(finding: Finding, stamp: u64, room: &mut MaybeUninit<Finding>) -> Held<'_> {
    let Some(version) = VERSIONS.iter().find(|version| version.claim(FREE)) else {
        return Held::Private(Private(room.write(finding)));
    };
    let Some(_pin) = Pin::new(version.address()) else {
        version.state.store(FREE, Release);
        return Held::Private(Private(room.write(finding)));
    };
    // SAFETY: this thread owns the slot, and no pin on it is valid until it is current.
    unsafe { (*version.finding.get()).write(finding) };
    version.stamp.store(stamp, Relaxed);
    version.state.store(SHARED, Relaxed);
    let displaced = CURRENT.swap(ptr::from_ref(version).cast_mut(), SeqCst);
    // SAFETY: it is null or points into the static `VERSIONS`.
    if let Some(displaced) = unsafe { displaced.as_ref() } {
        displaced.state.store(RETIRED, SeqCst);
    }
    Held::Shared(Pinned { version, _pin })
}

impl Version {
    fn address(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    fn claim(&self, from: u8) -> bool {
        self.state.load(Relaxed) == from
            && (self.state.compare_exchange(from, OWNED, Acquire, Relaxed)).is_ok()
    }

    /// One that is still pinned is left for the next renewal.
    fn release_if_unused(&self) {
        // Claimed before the pins are read, or the slot could be reused in between.
        if !self.claim(RETIRED) {
            return;
        }
        if pins::is_pinned(self.address()) {
            self.state.store(RETIRED, Release);
            return;
        }
        // SAFETY: a retired slot is filled. It is not current, so no new pin on it is valid, and
        // there is no old one.
        unsafe { (*self.finding.get()).assume_init_drop() };
        self.state.store(FREE, Release);
    }
}
