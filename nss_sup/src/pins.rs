//! Hazard pointers: a thread pins the number of the version that it is about to read, and a
//! version is released only when no pin holds it.
//!
//! Each thread tends to a slot of its own, so lookups on different cores share no written cache
//! line. Nobody ever waits for a pin: one that a `fork` leaves behind in the child costs that
//! child one slot and one old mapping, and nothing else.

use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use crate::sync::{AtomicUsize, array_of, const_fn, thread_mark};

/// The number of no version.
pub(crate) const NONE: usize = 0;

/// Two cache lines, since processors fetch them in pairs.
#[repr(align(128))]
struct Slot(AtomicUsize);

/// `SLOTS` is a power of two, and at least 2.
pub(crate) struct Pins<const SLOTS: usize>([Slot; SLOTS]);

impl<const SLOTS: usize> Pins<SLOTS> {
    const_fn! {
        pub(crate) fn new() -> Self {
            Self(array_of!(Slot(AtomicUsize::new(NONE))))
        }
    }

    /// Pins `number`, unless every slot is taken. The caller must then check, with a `SeqCst`
    /// load, that the version had not been withdrawn first.
    #[inline(always)]
    pub(crate) fn pin(&self, number: usize) -> Option<Pin<'_>> {
        let first = Self::own_slot();
        (self.pin_at(first, number)).or_else(|| self.pin_elsewhere(first, number))
    }

    #[inline(always)]
    fn pin_at(&self, index: usize, number: usize) -> Option<Pin<'_>> {
        let slot = self.0.get(index % SLOTS)?;
        (slot.0.compare_exchange(NONE, number, SeqCst, Relaxed)).ok()?;
        Some(Pin(slot))
    }

    #[cold]
    #[inline(never)]
    fn pin_elsewhere(&self, first: usize, number: usize) -> Option<Pin<'_>> {
        (1..SLOTS).find_map(|step| self.pin_at(first + step, number))
    }

    pub(crate) fn hold(&self, number: usize) -> bool {
        self.0.iter().any(|slot| slot.0.load(SeqCst) == number)
    }

    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "it is below `SLOTS`")]
    fn own_slot() -> usize {
        let hash = thread_mark().wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash >> const { u64::BITS - SLOTS.ilog2() }) as usize
    }
}

pub(crate) struct Pin<'a>(&'a Slot);

impl Drop for Pin<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.0.store(NONE, Release);
    }
}
