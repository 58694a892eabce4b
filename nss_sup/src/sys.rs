//! The system calls: those that glibc's `files` makes, plus mmap and munmap, so that a seccomp
//! filter which allows one module allows the other. (geteuid, for a cache that is not root's.)
//!
//! Files are reached through `syscall`. It is no cancellation point, so a cancelled thread never
//! unwinds through the module, and it needs no symbol that is newer than glibc 2.28.

use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::mem::{ManuallyDrop, MaybeUninit};
use core::ops::{Deref, DerefMut};
use core::ptr::{self, NonNull};

use crate::status::Failure;

#[cfg(target_pointer_width = "32")]
use libc::SYS_fstatat64 as SYS_FSTATAT;
#[cfg(target_pointer_width = "64")]
use libc::SYS_newfstatat as SYS_FSTATAT;

// Without std, nothing else asks the linker for libc.
#[link(name = "c")]
unsafe extern "C" {
    fn secure_getenv(name: *const c_char) -> *const c_char;
}

/// Makes a call that returns -1 on failure, and leaves errno as the host had it.
#[inline(always)]
fn checked(call: impl FnOnce() -> c_long) -> Result<c_long, Failure> {
    // SAFETY: no arguments; it returns the address of this thread's errno.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: that address is valid for as long as the thread lives.
    let before = unsafe { errno.read() };
    match call() {
        // SAFETY: as above.
        -1 => Err(match unsafe { errno.replace(before) } {
            libc::ENOENT | libc::ENOTDIR => Failure::NotFound,
            cause => Failure::System(cause),
        }),
        result => Ok(result),
    }
}

/// Nanoseconds on the coarse monotonic clock, which is read without entering the kernel.
#[inline(always)]
#[expect(clippy::cast_sign_loss, reason = "only differences are used")]
pub(crate) fn coarse_now() -> u64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `now` is writable. The call cannot fail: Linux has had this clock since 2.6.32.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_COARSE, &raw mut now) };
    ((now.tv_sec as u64).wrapping_mul(1_000_000_000)).wrapping_add(now.tv_nsec as u64)
}

/// Seconds since 1970.
#[allow(
    clippy::useless_conversion,
    reason = "time_t has 32 bits on some systems"
)]
pub(crate) fn wall_clock() -> i64 {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: `now` is writable. The call cannot fail: every system has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME, &raw mut now) };
    now.tv_sec.into()
}

pub(crate) fn effective_uid() -> u32 {
    // SAFETY: no arguments, and it cannot fail.
    unsafe { libc::geteuid() }
}

/// Lends an environment variable. It reads as empty if it is unset or the process is setuid.
pub(crate) fn with_variable<T>(name: &CStr, read: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: `name` ends in NUL.
    let value = unsafe { secure_getenv(name.as_ptr()) };
    if value.is_null() {
        return read(&[]);
    }
    // SAFETY: getenv returns a C string, and glibc does not free those that it has handed out.
    read(unsafe { CStr::from_ptr(value) }.to_bytes())
}

/// What tells one version of a file from another, and whether it can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Metadata {
    /// Device and inode.
    pub(crate) file: (u64, u64),
    pub(crate) size: i64,
    pub(crate) modified: (i64, i64),
    pub(crate) changed: (i64, i64),
    pub(crate) mode: u32,
    pub(crate) owner: u32,
}

impl Metadata {
    pub(crate) fn is_regular(&self) -> bool {
        self.mode & libc::S_IFMT == libc::S_IFREG
    }
}

pub(crate) fn stat(path: &CStr) -> Result<Metadata, Failure> {
    stat_at(libc::AT_FDCWD.into(), path, 0)
}

#[allow(clippy::useless_conversion, reason = "times are narrower on 32 bits")]
fn stat_at(folder: c_long, path: &CStr, flags: c_long) -> Result<Metadata, Failure> {
    let mut stat = MaybeUninit::<libc::stat64>::zeroed();
    let (path, out) = (path.as_ptr(), stat.as_mut_ptr());
    // SAFETY: `path` ends in NUL, and `out` has room for the kernel's structure.
    checked(|| unsafe { libc::syscall(SYS_FSTATAT, folder, path, out, flags) })?;
    // SAFETY: it holds only integers, and was zeroed.
    let stat = unsafe { stat.assume_init_ref() };
    Ok(Metadata {
        file: (stat.st_dev, stat.st_ino),
        size: stat.st_size,
        modified: (stat.st_mtime.into(), stat.st_mtime_nsec.into()),
        changed: (stat.st_ctime.into(), stat.st_ctime_nsec.into()),
        mode: stat.st_mode,
        owner: stat.st_uid,
    })
}

/// A descriptor that never outlives the call which opened it.
pub(crate) struct File(c_long);

impl File {
    pub(crate) fn open(path: &CStr) -> Result<Self, Failure> {
        // Non-blocking, in case somebody has put a FIFO there.
        const FLAGS: c_int = libc::O_RDONLY | libc::O_CLOEXEC | libc::O_NONBLOCK | libc::O_NOCTTY;
        let (folder, flags) = (c_long::from(libc::AT_FDCWD), c_long::from(FLAGS));
        // SAFETY: `path` ends in NUL.
        checked(|| unsafe { libc::syscall(libc::SYS_openat, folder, path.as_ptr(), flags) })
            .map(Self)
    }

    pub(crate) fn metadata(&self) -> Result<Metadata, Failure> {
        stat_at(self.0, c"", libc::AT_EMPTY_PATH.into())
    }

    /// Reads once into the front of `buffer`, and says how much.
    pub(crate) fn read(&self, buffer: &mut [u8]) -> Result<usize, Failure> {
        let (start, len) = (buffer.as_mut_ptr(), buffer.len());
        // SAFETY: the kernel writes at most `len` bytes at `start`.
        let read = checked(|| unsafe { libc::syscall(libc::SYS_read, self.0, start, len) })?;
        Ok(usize::try_from(read).unwrap_or_default())
    }

    pub(crate) fn map(&self, len: usize) -> Result<Region, Failure> {
        let descriptor = c_int::try_from(self.0).map_err(|_| Failure::System(libc::EBADF))?;
        Region::map(len, libc::PROT_READ, libc::MAP_PRIVATE, descriptor)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's own. Linux closes it even on failure.
        let _ = checked(|| unsafe { libc::syscall(libc::SYS_close, self.0) });
    }
}

/// Mapped memory, unmapped on drop.
pub(crate) struct Region {
    start: NonNull<c_void>,
    len: usize,
}

// SAFETY: a mapping belongs to the process, so any thread may unmap it.
unsafe impl Send for Region {}
// SAFETY: a shared `Region` gives out nothing but its address.
unsafe impl Sync for Region {}

impl Region {
    /// Writable, page-aligned memory that does not come from the host's heap.
    pub(crate) fn anonymous(len: usize) -> Result<Self, Failure> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        Self::map(len, libc::PROT_READ | libc::PROT_WRITE, flags, -1)
    }

    fn map(len: usize, access: c_int, flags: c_int, descriptor: c_int) -> Result<Self, Failure> {
        let mut start = ptr::null_mut();
        checked(|| {
            // SAFETY: the kernel chooses the address, so nothing in use is overlaid.
            start = unsafe { libc::mmap(ptr::null_mut(), len, access, flags, descriptor, 0) };
            -c_long::from(start == libc::MAP_FAILED)
        })?;
        let start = NonNull::new(start).ok_or(Failure::OutOfMemory)?;
        Ok(Self { start, len })
    }

    /// Memory that starts as a copy of `head` and then `body`, which are not both empty.
    pub(crate) fn copy_of(head: &[u8], body: &[u8]) -> Result<Self, Failure> {
        let region = Self::anonymous(head.len() + body.len())?;
        let start = region.start.as_ptr().cast::<u8>();
        // SAFETY: the region is fresh, writable and as long as both together.
        unsafe {
            ptr::copy_nonoverlapping(head.as_ptr(), start, head.len());
            ptr::copy_nonoverlapping(body.as_ptr(), start.add(head.len()), body.len());
        }
        Ok(region)
    }

    /// Keeps the memory mapped, for a structure of glibc's to hold.
    pub(crate) fn into_raw(self) -> (*mut u8, usize) {
        let region = ManuallyDrop::new(self);
        (region.start.as_ptr().cast(), region.len)
    }

    /// # Safety
    /// `start` is null, or both come from one `into_raw` and are not used again.
    pub(crate) unsafe fn from_raw(start: *mut u8, len: usize) -> Option<Self> {
        NonNull::new(start.cast()).map(|start| Self { start, len })
    }

    pub(crate) fn bytes(&self) -> NonNull<[u8]> {
        NonNull::slice_from_raw_parts(self.start.cast(), self.len)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: this is exactly what mmap returned, and it has no other owner.
        let _ = checked(|| unsafe { libc::munmap(self.start.as_ptr(), self.len) }.into());
    }
}

/// Zeroed bytes that only this value reaches.
pub(crate) struct Memory(Region);

impl Memory {
    pub(crate) fn new(len: usize) -> Result<Self, Failure> {
        Region::anonymous(len).map(Self)
    }
}

impl Deref for Memory {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the region is private, initialised, and mapped while `self` is borrowed.
        unsafe { self.0.bytes().as_ref() }
    }
}

impl DerefMut for Memory {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above; it is also writable, and this borrow is the only one.
        unsafe { self.0.bytes().as_mut() }
    }
}
