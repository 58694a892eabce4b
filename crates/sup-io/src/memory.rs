//! glibc's allocator: what happens when it runs out, and keeping it from holding on to what one stage
//! has freed while the next one grows.
#![expect(unsafe_code, reason = "only calls into the allocator")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::TryReserveError;

const EXHAUSTED: &str = "error: out of memory: the input needs more than this process may use. \
    Check that it is the right input, or raise the limit (ulimit -v, or the service's)\n";

thread_local! {
    static MAY_FAIL: Cell<bool> = const { Cell::new(false) };
}

/// The system's, except that running out is an error message and status 1 in place of an abort.
/// No limit on an input can rule that out, since the host decides how much memory there is.
pub struct Allocator;

// SAFETY: each call is passed on to `System` as it came, and `granted` does not unwind.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        granted(unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's duties are the same, and the block is from `System`.
        granted(unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's duties are the same, and the block is from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() && !MAY_FAIL.get() {
        // SAFETY: the pointer and the length are those of one string. Neither call allocates.
        unsafe {
            libc::write(
                libc::STDERR_FILENO,
                EXHAUSTED.as_ptr().cast(),
                EXHAUSTED.len(),
            );
            libc::_exit(1);
        }
    }
    block
}

/// `Vec::try_reserve_exact`, for a caller that can name the input. [`Allocator`] lets it fail.
pub fn try_reserve(bytes: &mut Vec<u8>, more: usize) -> Result<(), TryReserveError> {
    MAY_FAIL.set(true);
    let outcome = bytes.try_reserve_exact(more);
    MAY_FAIL.set(false);
    outcome
}

pub fn tune() {
    // By default the threshold rises with each large block that is freed, and later ones stay in the heap.
    set(libc::M_MMAP_THRESHOLD, 512 << 10);
    // Small blocks that are kept apart must each be visited again to merge them.
    set(libc::M_MXFAST, 0);
}

fn set(option: libc::c_int, value: libc::c_int) {
    // SAFETY: it takes no pointer, and may be called at any time.
    unsafe { libc::mallopt(option, value) };
}

pub fn give_back() {
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe { libc::malloc_trim(0) };
}
