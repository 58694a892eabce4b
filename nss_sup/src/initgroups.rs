//! A user's groups, from the index, for `initgroups` and `getgrouplist`.

use core::ffi::{c_char, c_int, c_long};

use libc::gid_t;

use crate::current::with_cache;
use crate::reply::key;
use crate::status::{self, Failure, Status};

/// glibc's growing array of gids. `gids` comes from malloc, with room for `size`.
struct GroupList<'a> {
    gids: &'a mut *mut gid_t,
    used: &'a mut c_long,
    size: &'a mut c_long,
    limit: c_long,
}

impl GroupList<'_> {
    /// Appends `gid`, or quietly drops it at the limit. `expected` is how many may still come,
    /// this one included, so that the array grows only once.
    fn push(&mut self, gid: gid_t, expected: usize) -> Result<(), Failure> {
        if *self.used >= self.limit {
            return Ok(());
        }
        if *self.used >= *self.size {
            let expected = c_long::try_from(expected).map_err(|_| Failure::OutOfMemory)?;
            self.grow(self.used.saturating_add(expected).min(self.limit))?;
        }
        let index = usize::try_from(*self.used).map_err(|_| Failure::System(libc::EINVAL))?;
        // SAFETY: `index` is below `size`, which the array has room for.
        unsafe { self.gids.add(index).write(gid) };
        *self.used += 1;
        Ok(())
    }

    fn grow(&mut self, size: c_long) -> Result<(), Failure> {
        let count = usize::try_from(size).map_err(|_| Failure::OutOfMemory)?;
        let bytes = (count.checked_mul(size_of::<gid_t>())).ok_or(Failure::OutOfMemory)?;
        // SAFETY: the array comes from malloc. On failure it stays as it is.
        let grown = unsafe { libc::realloc(self.gids.cast(), bytes) };
        if grown.is_null() {
            return Err(Failure::OutOfMemory);
        }
        *self.gids = grown.cast();
        *self.size = size;
        Ok(())
    }
}

/// Appends the gids of the groups that list `name`, apart from `primary`, at `(*groups)[*start]`.
/// The array grows with `realloc`, to no more than `limit` entries if that is above 0.
///
/// # Safety
/// `name` is a C string. `start`, `size`, `groups` and `errnop` are distinct and writable.
/// `*groups` comes from malloc and has room for `*size` gids; none is written past that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_initgroups_dyn(
    name: *const c_char,
    primary: gid_t,
    start: *mut c_long,
    size: *mut c_long,
    groups: *mut *mut gid_t,
    limit: c_long,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: the caller passes a C string, and three distinct, writable pointers.
    let (name, gids, used, size) = unsafe { (key(name), &mut *groups, &mut *start, &mut *size) };
    let limit = if limit > 0 { limit } else { c_long::MAX };
    let mut list = GroupList {
        gids,
        used,
        size,
        limit,
    };
    let outcome = with_cache(|cache| {
        let user = cache
            .users()
            .by_hashed_name(name)?
            .ok_or(Failure::NotFound)?;
        let mut gids = cache.gids(&user)?;
        let mut outcome = Err(Failure::NotFound);
        while let Some(gid) = gids.next() {
            if gid != primary {
                list.push(gid, gids.len() + 1)?;
                outcome = Ok(());
            }
        }
        outcome
    });
    // SAFETY: the caller vouches for `errnop`.
    unsafe { status::report(outcome, errnop) }
}
