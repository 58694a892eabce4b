//! A user's groups, from the index, for `initgroups` and `getgrouplist`.

use core::ffi::{c_char, c_int, c_long};

use libc::gid_t;
use sup_cache::HashedName;

use crate::current::with_cache;
use crate::reply::key;
use crate::status::{self, Failure, Status};

/// glibc's growing array of gids. `gids` comes from malloc, with room for `size`.
pub(crate) struct GroupList<'a> {
    gids: &'a mut *mut gid_t,
    used: &'a mut c_long,
    size: &'a mut c_long,
    limit: c_long,
}

impl GroupList<'_> {
    /// # Safety
    /// The pointers are as `_nss_sup_initgroups_dyn` requires, for as long as the list lives.
    #[inline(always)]
    pub(crate) unsafe fn new(
        start: *mut c_long,
        size: *mut c_long,
        groups: *mut *mut gid_t,
        limit: c_long,
    ) -> Self {
        // SAFETY: the caller passes three distinct, writable pointers.
        let (gids, used, size) = unsafe { (&mut *groups, &mut *start, &mut *size) };
        Self {
            gids,
            used,
            size,
            limit: if limit > 0 { limit } else { c_long::MAX },
        }
    }

    /// Says whether the user has any group but `primary`. It fails if there is no such user.
    #[inline(always)]
    pub(crate) fn add_groups_of(
        &mut self,
        name: HashedName<'_>,
        primary: gid_t,
    ) -> Result<bool, Failure> {
        with_cache(|cache| {
            let user = cache.users().by_hashed_name(name)?;
            let mut gids = cache.gids(&user.ok_or(Failure::NotFound)?)?;
            let mut has_any = false;
            while let Some(gid) = gids.next() {
                if gid != primary {
                    self.push(gid, gids.len() + 1)?;
                    has_any = true;
                }
            }
            Ok(has_any)
        })
    }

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
    // SAFETY: the caller passes a C string, and the pointers that the list requires.
    let (name, mut list) = unsafe { (key(name), GroupList::new(start, size, groups, limit)) };
    let has_any = list.add_groups_of(name, primary);
    let outcome = has_any.and_then(|has_any| has_any.then_some(()).ok_or(Failure::NotFound));
    // SAFETY: the caller vouches for `errnop`.
    unsafe { status::report(outcome, errnop) }
}
