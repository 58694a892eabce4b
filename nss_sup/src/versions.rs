//! A value that threads read while others replace it, without a lock or the heap.
//!
//! A version lives in one of a few slots and goes FREE → OWNED → SHARED → RETIRED → OWNED → FREE.
//! A call that cannot get a slot or a pin says so, so there is no state in which a thread, or the
//! child of a `fork`, has to wait. `model` checks this file and `pins` with loom.

use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use crate::pins::{NONE, Pin, Pins};
use crate::sync::{AtomicU8, AtomicU64, AtomicUsize, UnsafeCell, array_of, const_fn};

const FREE: u8 = 0;
/// One thread is filling or emptying it.
const OWNED: u8 = 1;
const SHARED: u8 = 2;
/// Not current any more, but perhaps still pinned.
const RETIRED: u8 = 3;

struct Version<T> {
    state: AtomicU8,
    stamp: AtomicU64,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: `value` is written or dropped only by the thread that made the slot OWNED, and only
// while no valid pin holds it. Otherwise it is only read.
unsafe impl<T: Send + Sync> Sync for Version<T> {}

impl<T> Version<T> {
    fn claim(&self, from: u8) -> bool {
        self.state.load(Relaxed) == from
            && (self.state.compare_exchange(from, OWNED, Acquire, Relaxed)).is_ok()
    }
}

/// Meant for a static: dropping it drops no value.
pub(crate) struct Versions<T, const SLOTS: usize, const PINS: usize> {
    /// `NONE`, or the number of a filled slot. They count from 1.
    current: AtomicUsize,
    slots: [Version<T>; SLOTS],
    pins: Pins<PINS>,
}

impl<T, const SLOTS: usize, const PINS: usize> Versions<T, SLOTS, PINS> {
    const_fn! {
        pub(crate) fn new() -> Self {
            Self {
                current: AtomicUsize::new(NONE),
                slots: array_of!(Version {
                    state: AtomicU8::new(FREE),
                    stamp: AtomicU64::new(0),
                    value: UnsafeCell::new(MaybeUninit::uninit()),
                }),
                pins: Pins::new(),
            }
        }
    }

    /// `None` if there is no version yet or no free pin, or if it is just being replaced.
    #[inline(always)]
    pub(crate) fn pin_current(&self) -> Option<Pinned<'_, T>> {
        let number = self.current.load(Relaxed);
        let version = self.slot(number)?;
        let _pin = self.pins.pin(number)?;
        // Still current after the pin is visible, so whoever retires it will see the pin.
        (self.current.load(SeqCst) == number).then_some(Pinned { version, _pin })
    }

    /// Makes `value` the current version, or gives it back if there is no slot or no pin for it.
    pub(crate) fn replace(&self, value: T, stamp: u64) -> Result<Pinned<'_, T>, T> {
        let Some((version, number)) = self.numbered().find(|(slot, _)| slot.claim(FREE)) else {
            return Err(value);
        };
        let Some(_pin) = self.pins.pin(number) else {
            version.state.store(FREE, Release);
            return Err(value);
        };
        // SAFETY: this thread owns the slot, and no pin on it is valid until it is current.
        (version.value).with_mut(|room| unsafe { room.write(MaybeUninit::new(value)) });
        version.stamp.store(stamp, Relaxed);
        version.state.store(SHARED, Relaxed);
        if let Some(displaced) = self.slot(self.current.swap(number, SeqCst)) {
            displaced.state.store(RETIRED, SeqCst);
        }
        Ok(Pinned { version, _pin })
    }

    /// Drops the versions that have been replaced. One that is still pinned is left for next time.
    pub(crate) fn release_unused(&self) {
        // Claimed before the pins are read, or the slot could be reused in between.
        for (version, number) in self.numbered().filter(|(slot, _)| slot.claim(RETIRED)) {
            if self.pins.hold(number) {
                version.state.store(RETIRED, Release);
                continue;
            }
            // SAFETY: a retired slot is filled. It is not current, so no new pin on it is valid,
            // and there is no old one.
            (version.value).with_mut(|value| unsafe { (*value).assume_init_drop() });
            version.state.store(FREE, Release);
        }
    }

    #[inline(always)]
    fn slot(&self, number: usize) -> Option<&Version<T>> {
        self.slots.get(number.wrapping_sub(1))
    }

    fn numbered(&self) -> impl Iterator<Item = (&Version<T>, usize)> {
        self.slots.iter().zip(1..=SLOTS)
    }
}

/// A version that cannot be released while this value lives.
pub(crate) struct Pinned<'a, T> {
    version: &'a Version<T>,
    _pin: Pin<'a>,
}

impl<T> Pinned<'_, T> {
    #[inline(always)]
    pub(crate) fn value(&self) -> &T {
        // SAFETY: the slot was filled before it became current, and the pin keeps it so.
        (self.version.value).with(|value| unsafe { (*value).assume_init_ref() })
    }

    /// One that was given for this version, though perhaps not the last.
    #[inline(always)]
    pub(crate) fn stamp(&self) -> u64 {
        self.version.stamp.load(Relaxed)
    }

    pub(crate) fn set_stamp(&self, stamp: u64) {
        self.version.stamp.store(stamp, Relaxed);
    }
}
