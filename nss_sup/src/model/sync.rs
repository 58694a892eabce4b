//! The names of `../sync.rs`, on loom.

use core::sync::atomic::Ordering::{self, Release, SeqCst};

pub(crate) use loom::cell::UnsafeCell;
pub(crate) use loom::sync::atomic::{AtomicU8, AtomicU64};

/// In Rust a `SeqCst` load sees nothing older than the last `SeqCst` write. Loom rules out only
/// those older values that were themselves written with `SeqCst`, and so would report races that
/// cannot happen. Hence the first value and `Release` stores are marked `SeqCst` here, which to
/// loom orders no other memory. Loads, swaps and exchanges keep the ordering that they are given.
pub(crate) struct AtomicUsize(loom::sync::atomic::AtomicUsize);

impl AtomicUsize {
    pub(crate) fn new(value: usize) -> Self {
        let atomic = loom::sync::atomic::AtomicUsize::new(value);
        atomic.store(value, SeqCst);
        Self(atomic)
    }

    pub(crate) fn store(&self, value: usize, order: Ordering) {
        let order = if order == Release { SeqCst } else { order };
        self.0.store(value, order);
    }
}

impl core::ops::Deref for AtomicUsize {
    type Target = loom::sync::atomic::AtomicUsize;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// Every run must repeat exactly, and threads that all want the same slot are the hardest case.
pub(crate) fn thread_mark() -> u64 {
    0
}

macro_rules! const_fn {
    ($function:item) => {
        $function
    };
}

macro_rules! array_of {
    ($value:expr) => {
        core::array::from_fn(|_| $value)
    };
}

macro_rules! shared {
    ($name:ident: $kind:ty = $value:expr) => {
        loom::lazy_static! { static ref $name: $kind = $value; }
    };
}

pub(crate) use {array_of, const_fn, shared};
