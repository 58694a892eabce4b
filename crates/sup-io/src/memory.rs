//! glibc's allocator: what happens when it runs out, and keeping it from holding on to what one stage
//! has freed while the next one grows.
#![expect(unsafe_code, reason = "only calls into the allocator")]

use std::alloc::{GlobalAlloc, Layout, System};

const EXHAUSTED: &str = "error: out of memory: the input needs more than this process may use. \
    Check that it is the right input, or raise the limit (ulimit -v, or the service's)\n";

/// Two huge pages, so that a whole one lies within it.
const LARGE_BLOCK: usize = 4 << 20;

/// The system's, except that running out is an error message and status 1 in place of an abort.
/// No limit on an input can rule that out, since the host decides how much memory there is.
pub struct Allocator;

// SAFETY: each call is passed on to `System` as it came, and `granted` does not unwind.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        granted(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        granted(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's duties are the same, and the block is from `System`.
        granted(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's duties are the same, and the block is from `System`.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The caller may cope with a refusal, as `try_reserve` does. If it does not, Rust aborts.
#[inline]
fn granted(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        let handler: extern "C" fn(libc::c_int) = exit_for_lack_of_memory;
        // SAFETY: the handler makes only calls that are safe in a handler.
        unsafe { libc::signal(libc::SIGABRT, handler as libc::sighandler_t) };
    } else if size >= LARGE_BLOCK {
        prefer_huge_pages(block, size);
    }
    block
}

/// A run fills some large blocks once and reads them at random. In small pages, the faults and the
/// misses of the TLB take a fifth of its time. The advice covers the block's whole mapping, since
/// `mremap` cannot grow one that is split.
#[cold]
fn prefer_huge_pages(block: *mut u8, size: usize) {
    let lead = block.addr() % page_size();
    // SAFETY: this advice changes nothing that is in any page.
    unsafe {
        libc::madvise(
            block.wrapping_sub(lead).cast(),
            lead + size + size_of::<usize>(),
            libc::MADV_HUGEPAGE,
        )
    };
}

extern "C" fn exit_for_lack_of_memory(_signal: libc::c_int) {
    // SAFETY: the pointer and the length are those of one string.
    unsafe {
        libc::write(
            libc::STDERR_FILENO,
            EXHAUSTED.as_ptr().cast(),
            EXHAUSTED.len(),
        );
        libc::_exit(1);
    }
}

fn page_size() -> usize {
    // SAFETY: it takes no pointer.
    let size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    usize::try_from(size).unwrap_or(1).max(1)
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
