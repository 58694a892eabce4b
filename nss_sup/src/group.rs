//! The group database.

use core::ffi::{c_char, c_int};

use libc::{gid_t, group};
use sup_cache::{Cache, Group, Record};

use crate::current::with_cache;
use crate::cursor::Cursor;
use crate::reply::{Reply, key, reply};
use crate::status::{Failure, Status};

static CURSOR: Cursor = Cursor::new();

#[inline(always)]
fn pack(cache: &Cache<'_>, found: &Group<'_>, reply: Reply<group>) -> Result<(), Failure> {
    if cache.hides_members() {
        return pack_without_members(found, reply);
    }
    reply.fill(|buffer| {
        // All room is claimed before any member is read, so ERANGE is cheap for a large group.
        let members = buffer.reserve_list(found.member_count())?;
        let text = buffer.push(found.text())?;
        Ok(group {
            gr_name: text.wrapping_add(Group::NAME_AT),
            gr_passwd: text.wrapping_add(Group::PASSWORD_AT),
            gr_gid: found.gid(),
            gr_mem: members.fill(found.member_offsets()?.map(|at| text.wrapping_add(at))),
        })
    })
}

#[cold]
fn pack_without_members(found: &Group<'_>, reply: Reply<group>) -> Result<(), Failure> {
    reply.fill(|buffer| {
        Ok(group {
            gr_mem: buffer.reserve_list(0)?.fill(core::iter::empty()),
            gr_name: buffer.push_string(found.name())?,
            gr_passwd: buffer.push_string(b"x")?,
            gr_gid: found.gid(),
        })
    })
}

/// Finds a group by name.
///
/// # Safety
/// `name` is a C string. `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else
/// is written, and the entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getgrnam_r(
    name: *const c_char,
    result: *mut group,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: the caller passes a C string.
    let name = unsafe { key(name) };
    let answer = |reply| {
        with_cache(|cache| {
            let found = cache
                .groups()
                .by_hashed_name(name)?
                .ok_or(Failure::NotFound)?;
            pack(cache, &found, reply)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Finds a group by gid. Of several that share it, the lowest name answers.
///
/// # Safety
/// `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else is written, and the
/// entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getgrgid_r(
    gid: gid_t,
    result: *mut group,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    let answer = |reply| {
        with_cache(|cache| {
            let found = cache.group_by_gid(gid)?.ok_or(Failure::NotFound)?;
            pack(cache, &found, reply)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Starts a walk over all groups. Sound for any caller: it takes no pointer.
#[unsafe(no_mangle)]
pub extern "C" fn _nss_sup_setgrent(_stay_open: c_int) -> Status {
    CURSOR.rewind()
}

/// Gives the walk's next entry. After `ERANGE` it gives the same one again.
///
/// # Safety
/// `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else is written, and the
/// entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getgrent_r(
    result: *mut group,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    let answer = |reply| {
        CURSOR.advance(|cache: &Cache<'_>, position| {
            let (found, next) = cache.groups().next(position)?.ok_or(Failure::NotFound)?;
            pack(cache, &found, reply).map(|()| next)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Ends the walk and releases its mapping. Sound for any caller: it takes no pointer.
#[unsafe(no_mangle)]
pub extern "C" fn _nss_sup_endgrent() -> Status {
    CURSOR.close()
}
