//! Hazard pointers: a thread pins the address that it is about to read, and memory is released
//! only when no pin holds it.
//!
//! Each thread tends to a slot of its own, so lookups on different cores share no written cache
//! line. Nobody ever waits for a pin: one that a `fork` leaves behind in the child costs that
//! child one slot and one old mapping, and nothing else.

use core::ptr;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

const SLOT_BITS: u32 = 7;
const FREE: usize = 0;

/// Two cache lines, since processors fetch them in pairs.
#[repr(align(128))]
struct Slot(AtomicUsize);

static SLOTS: [Slot; 1 << SLOT_BITS] = [const { Slot(AtomicUsize::new(FREE)) }; _];

pub(crate) struct Pin(&'static Slot);

impl Pin {
    /// Pins `address`, unless every slot is taken. The caller must then check, with a `SeqCst`
    /// load, that the address had not been withdrawn first.
    #[inline(always)]
    pub(crate) fn new(address: usize) -> Option<Self> {
        let first = own_slot();
        Self::at(first, address).or_else(|| Self::elsewhere(first, address))
    }

    #[inline(always)]
    fn at(index: usize, address: usize) -> Option<Self> {
        let slot = SLOTS.get(index % SLOTS.len())?;
        (slot.0.compare_exchange(FREE, address, SeqCst, Relaxed)).ok()?;
        Some(Self(slot))
    }

    #[cold]
    #[inline(never)]
    fn elsewhere(first: usize, address: usize) -> Option<Self> {
        (1..SLOTS.len()).find_map(|step| Self::at(first + step, address))
    }
}

impl Drop for Pin {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.0.store(FREE, Release);
    }
}

pub(crate) fn is_pinned(address: usize) -> bool {
    SLOTS.iter().any(|slot| slot.0.load(SeqCst) == address)
}

/// Threads differ in where their stacks are, which tells them apart without a thread-local.
#[inline(always)]
fn own_slot() -> usize {
    let marker = 0u8;
    let stack = (ptr::from_ref(&marker).addr() >> 16) as u64;
    (stack.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SLOT_BITS)) as usize
}
