//! What the module has read from a file, shared between lookups and looked at again after a lease.

use core::mem::MaybeUninit;
use core::ptr;

use sup_cache::file::LEASE_NANOS;

use crate::status::Failure;
use crate::sys;
use crate::versions::{Pinned, Versions};

/// A version's stamp is a time no later than the last look that found it to be live.
pub(crate) type Leased<T> = Versions<T, 8, 128>;

/// Where a leased value comes from.
pub(crate) trait Origin: Copy {
    type Value: 'static;

    /// An error says nothing about the files, so it is not kept.
    fn read(self) -> Result<Self::Value, Failure>;

    fn is_still_live(self, value: &Self::Value) -> bool;

    /// Asked on every call.
    #[inline(always)]
    fn covers_caller(_: &Self::Value) -> bool {
        true
    }
}

/// Whether a look that was taken at `stamp` still counts. The difference is unsigned, so a clock
/// that jumps back, as on entering a time namespace, ends the lease.
#[inline(always)]
pub(crate) fn is_within_lease(stamp: u64, now: u64) -> bool {
    now.wrapping_sub(stamp) < LEASE_NANOS
}

/// Runs `answer` on a value that was live no longer than a lease ago.
#[inline(always)]
pub(crate) fn with<O: Origin, T>(
    versions: &'static Leased<O::Value>,
    origin: O,
    answer: impl FnOnce(&O::Value) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let now = sys::coarse_now();
    let mut private = MaybeUninit::uninit();
    let current = versions.pin_current();
    let held = match current.filter(|pinned| O::covers_caller(pinned.value())) {
        Some(pinned) if is_within_lease(pinned.stamp(), now) => Held::Shared(pinned),
        expired => renew(versions, origin, expired, now, &mut private)?,
    };
    answer(match &held {
        Held::Shared(pinned) => pinned.value(),
        Held::Private(private) => private.0,
    })
}

/// What one lookup reads from.
enum Held<'a, T: 'static> {
    Shared(Pinned<'static, T>),
    /// Read for this call alone, for want of a slot or a pin.
    Private(Private<'a, T>),
}

/// Owns a value that lies in the caller's frame, which keeps `Held` two words small.
struct Private<'a, T>(&'a mut T);

impl<T> Drop for Private<'_, T> {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: it lies in a `MaybeUninit`, so nothing else drops it or reads it afterwards.
        unsafe { ptr::drop_in_place(self.0) };
    }
}

/// Looks again. `now` was read before that look, so a file that replaces the one seen here is
/// never hidden for longer than a lease.
#[cold]
#[inline(never)]
fn renew<'a, O: Origin>(
    versions: &'static Leased<O::Value>,
    origin: O,
    expired: Option<Pinned<'static, O::Value>>,
    now: u64,
    room: &'a mut MaybeUninit<O::Value>,
) -> Result<Held<'a, O::Value>, Failure> {
    let held = match expired.filter(|pinned| origin.is_still_live(pinned.value())) {
        Some(pinned) => {
            pinned.set_stamp(now);
            Ok(Held::Shared(pinned))
        }
        // It may displace a newer one from a faster thread. That is harmless: its stamp is older.
        None => origin.read().map(|it| match versions.replace(it, now) {
            Ok(pinned) => Held::Shared(pinned),
            Err(value) => Held::Private(Private(room.write(value))),
        }),
    };
    versions.release_unused();
    held
}
