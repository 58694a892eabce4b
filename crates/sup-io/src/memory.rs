//! Keeps glibc's allocator from holding on to what one stage has freed while the next one grows.
#![expect(unsafe_code, reason = "only calls into the allocator")]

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
