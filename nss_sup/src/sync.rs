//! What `versions` and `pins` are built from. The unit tests put loom's types in its place, in
//! `model/sync.rs`.

use core::ptr;

pub(crate) use core::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

/// `core`'s cell, with the methods of loom's.
pub(crate) struct UnsafeCell<T>(core::cell::UnsafeCell<T>);

impl<T> UnsafeCell<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(core::cell::UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(crate) fn with<R>(&self, read: impl FnOnce(*const T) -> R) -> R {
        read(self.0.get())
    }

    pub(crate) fn with_mut<R>(&self, write: impl FnOnce(*mut T) -> R) -> R {
        write(self.0.get())
    }
}

/// Threads differ in where their stacks are, which tells them apart without a thread-local.
#[inline(always)]
pub(crate) fn thread_mark() -> u64 {
    let marker = 0u8;
    (ptr::from_ref(&marker).addr() >> 16) as u64
}

/// Makes a function `const`. Loom's types can only be made at run time.
macro_rules! const_fn {
    ($visibility:vis fn $($rest:tt)*) => { $visibility const fn $($rest)* };
}

/// An array with this value in each place.
macro_rules! array_of {
    ($value:expr) => {
        [const { $value }; _]
    };
}

/// Declares a static.
macro_rules! shared {
    ($name:ident: $kind:ty = $value:expr) => {
        static $name: $kind = $value;
    };
}

pub(crate) use {array_of, const_fn, shared};
