//! Tells a process that makes many lookups from one that makes a few.
//!
//! A few gain nothing from an early answer, and could lose by it. `chroot --userspec` looks a name up
//! on both sides of the chroot, well within a lease. And glibc before 2.34 loads `files` at its first
//! use, which must come before any chroot.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

use crate::lease::is_within_lease;
use crate::sys;

/// So many questions in the length of a lease are still a few.
const A_FEW: u32 = 8;

/// Threads may miscount, which costs only time. Once the process is busy, they only read it.
pub(crate) struct Pace {
    since: AtomicU64,
    questions: AtomicU32,
}

impl Pace {
    pub(crate) const fn new() -> Self {
        Self {
            since: AtomicU64::new(0),
            questions: AtomicU32::new(0),
        }
    }

    /// Counts a question.
    #[inline(always)]
    pub(crate) fn is_busy(&self) -> bool {
        let (now, mut earlier) = (sys::coarse_now(), self.questions.load(Relaxed));
        if !is_within_lease(self.since.load(Relaxed), now) {
            self.since.store(now, Relaxed);
            earlier = 0;
        }
        if earlier < A_FEW {
            self.questions.store(earlier + 1, Relaxed);
        }
        earlier >= A_FEW
    }
}
