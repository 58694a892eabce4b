//! Keeps glibc's allocator from holding on to what one stage has freed while the next one grows.
#![expect(unsafe_code, reason = "only calls into the allocator")]

/// By default the threshold rises with each large block that is freed, and later ones stay in the heap.
pub fn map_large_blocks() {
    // SAFETY: it takes no pointer, and may be called at any time.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10) };
}

pub fn give_back() {
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe { libc::malloc_trim(0) };
}
