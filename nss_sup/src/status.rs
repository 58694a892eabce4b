//! Outcomes, and the one place where they become glibc's status and errno.

use core::ffi::c_int;

/// glibc's `enum nss_status`.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Status {
    TryAgain = -2,
    Unavailable = -1,
    NotFound = 0,
    Success = 1,
    /// The end of a netgroup.
    Return = 2,
}

/// Why a call has no answer.
#[derive(Clone, Copy)]
pub(crate) enum Failure {
    /// No such key, the end of a list, or no cache yet.
    NotFound,
    BufferTooSmall,
    OutOfMemory,
    /// Not a cache, cut short, or holding impossible values.
    Damaged,
    LaterFormat,
    /// Somebody other than root could have written it.
    Untrusted,
    /// A system call failed with this errno.
    System(c_int),
}

impl From<sup_cache::Error> for Failure {
    #[inline(always)]
    fn from(error: sup_cache::Error) -> Self {
        match error {
            sup_cache::Error::LaterFormat => Self::LaterFormat,
            _ => Self::Damaged,
        }
    }
}

impl Failure {
    pub(crate) fn status_and_errno(self) -> (Status, c_int) {
        match self {
            Self::NotFound => (Status::NotFound, libc::ENOENT),
            Self::BufferTooSmall => (Status::TryAgain, libc::ERANGE),
            Self::OutOfMemory => (Status::TryAgain, libc::ENOMEM),
            Self::Damaged => (Status::Unavailable, libc::EIO),
            Self::LaterFormat => (Status::Unavailable, libc::ENOTSUP),
            Self::Untrusted => (Status::Unavailable, libc::EACCES),
            Self::System(errno) => (Status::Unavailable, errno),
        }
    }
}

/// Returns the status for `outcome`. On success errno is left alone.
///
/// # Safety
/// `errnop` is writable.
#[inline(always)]
pub(crate) unsafe fn report(outcome: Result<(), Failure>, errnop: *mut c_int) -> Status {
    match outcome {
        Ok(()) => Status::Success,
        // SAFETY: the caller vouches for `errnop`.
        Err(failure) => unsafe { report_failure(failure, errnop) },
    }
}

/// Out of line, so that success does not pass through a jump table.
///
/// # Safety
/// `errnop` is writable.
#[cold]
#[inline(never)]
unsafe fn report_failure(failure: Failure, errnop: *mut c_int) -> Status {
    let (status, errno) = failure.status_and_errno();
    // SAFETY: the caller vouches for `errnop`.
    unsafe { errnop.write(errno) };
    status
}
