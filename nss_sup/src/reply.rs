//! The caller's side of a call: its key, its buffer, its structure and its errno.

use core::ffi::{CStr, c_char, c_int};
use core::ptr;

use sup_cache::HashedName;

use crate::status::{self, Failure, Status};

/// The bytes of a name that the caller asks for. A null pointer reads as the empty name.
///
/// # Safety
/// `name` is null, or a C string that stays as it is until the record has been found. (It may lie
/// in the buffer that the answer then overwrites, as in `getpwnam(getpwuid(uid)->pw_name)`.)
#[inline(always)]
pub(crate) unsafe fn key<'a>(name: *const c_char) -> HashedName<'a> {
    if name.is_null() {
        return HashedName::new(&[]);
    }
    // SAFETY: the caller vouches for it.
    HashedName::new(unsafe { CStr::from_ptr(name) }.to_bytes())
}

/// Runs `answer`, and hands its entry or its failure to the caller.
///
/// # Safety
/// `result` and `errnop` are writable, and so are `len` bytes at `buffer`.
#[inline(always)]
pub(crate) unsafe fn reply<T>(
    result: *mut T,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
    answer: impl FnOnce(Reply<T>) -> Result<(), Failure>,
) -> Status {
    let buffer = Buffer { next: buffer, len };
    let outcome = answer(Reply { result, buffer });
    // SAFETY: the caller vouches for `errnop`.
    unsafe { status::report(outcome, errnop) }
}

/// Where an answer goes. Only `reply` makes one, so its pointers are valid.
pub(crate) struct Reply<T> {
    result: *mut T,
    buffer: Buffer,
}

impl<T> Reply<T> {
    /// Stores the entry that `pack` builds. On failure the caller's structure is untouched.
    #[inline(always)]
    pub(crate) fn fill(
        mut self,
        pack: impl FnOnce(&mut Buffer) -> Result<T, Failure>,
    ) -> Result<(), Failure> {
        let entry = pack(&mut self.buffer)?;
        // SAFETY: `result` is writable, by the contract of `reply`.
        unsafe { self.result.write(entry) };
        Ok(())
    }
}

/// The part of the caller's buffer that is still unused.
pub(crate) struct Buffer {
    next: *mut c_char,
    len: usize,
}

impl Buffer {
    #[inline(always)]
    fn take(&mut self, len: usize) -> Result<*mut c_char, Failure> {
        self.len = self.len.checked_sub(len).ok_or(Failure::BufferTooSmall)?;
        let start = self.next;
        self.next = start.wrapping_add(len);
        Ok(start)
    }

    /// Copies `bytes` in, and returns where they now are.
    #[inline(always)]
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Result<*mut c_char, Failure> {
        let start = self.take(bytes.len())?;
        // SAFETY: `take` found that much room, and `bytes` are the module's, not the caller's.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), start.cast(), bytes.len()) };
        Ok(start)
    }

    /// Copies `bytes` in as a C string.
    pub(crate) fn push_string(&mut self, bytes: &[u8]) -> Result<*mut c_char, Failure> {
        let start = self.push(bytes)?;
        self.push(b"\0")?;
        Ok(start)
    }

    /// Sets aside room for `count` pointers and the null after them. The buffer may start at any
    /// address, so it is the address that is aligned.
    #[inline(always)]
    pub(crate) fn reserve_list(&mut self, count: usize) -> Result<List, Failure> {
        self.take(self.next.addr().wrapping_neg() % align_of::<*mut c_char>())?;
        let len = (count.saturating_add(1)).saturating_mul(size_of::<*mut c_char>());
        let start = self.take(len)?.cast();
        Ok(List { start, count })
    }
}

/// Room for a list of strings in the caller's buffer.
pub(crate) struct List {
    start: *mut *mut c_char,
    count: usize,
}

impl List {
    /// Writes as many pointers as there is room for, and the null that ends them.
    #[inline(always)]
    pub(crate) fn fill(self, strings: impl Iterator<Item = *mut c_char>) -> *mut *mut c_char {
        let mut written = 0;
        for (index, string) in (0..self.count).zip(strings) {
            // SAFETY: there is aligned room for `count + 1` pointers.
            unsafe { self.start.add(index).write(string) };
            written = index + 1;
        }
        // SAFETY: as above; `written` is at most `count`.
        unsafe { self.start.add(written).write(ptr::null_mut()) };
        self.start
    }
}
