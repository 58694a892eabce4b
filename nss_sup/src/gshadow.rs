//! The gshadow database, which `newgrp` and `sg` consult. It repeats the groups, with no password
//! and no administrators.

use core::ffi::{c_char, c_int};

use sup_cache::{Cache, Group};

use crate::current::with_cache;
use crate::cursor::Cursor;
use crate::reply::{Reply, key, reply};
use crate::status::{Failure, Status};

static CURSOR: Cursor = Cursor::new();

/// `struct sgrp` of `<gshadow.h>`, which the libc crate lacks.
#[repr(C)]
pub struct ShadowGroup {
    name: *mut c_char,
    password: *mut c_char,
    administrators: *mut *mut c_char,
    members: *mut *mut c_char,
}

fn pack(group: &Group<'_>, reply: Reply<ShadowGroup>) -> Result<(), Failure> {
    reply.fill(|buffer| {
        let administrators = buffer.reserve_list(0)?;
        let members = buffer.reserve_list(group.member_count())?;
        let password = buffer.push_string(b"!")?;
        let text = buffer.push(group.text())?;
        Ok(ShadowGroup {
            name: text.wrapping_add(Group::NAME_AT),
            password,
            administrators: administrators.fill(core::iter::empty()),
            members: members.fill(group.member_offsets()?.map(|at| text.wrapping_add(at))),
        })
    })
}

/// Finds a group's gshadow entry by name.
///
/// # Safety
/// `name` is a C string. `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else
/// is written, and the entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getsgnam_r(
    name: *const c_char,
    result: *mut ShadowGroup,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: the caller passes a C string.
    let name = unsafe { key(name) };
    let answer = |reply| {
        with_cache(|cache| {
            let found = cache.groups().by_hashed_name(name)?;
            pack(&found.ok_or(Failure::NotFound)?, reply)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Starts a walk over all gshadow entries. Sound for any caller: it takes no pointer.
#[unsafe(no_mangle)]
pub extern "C" fn _nss_sup_setsgent(_stay_open: c_int) -> Status {
    CURSOR.rewind()
}

/// Gives the walk's next entry. After `ERANGE` it gives the same one again.
///
/// # Safety
/// `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else is written, and the
/// entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getsgent_r(
    result: *mut ShadowGroup,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    let answer = |reply| {
        CURSOR.advance(|cache: &Cache<'_>, position| {
            let (group, next) = cache.groups().next(position)?.ok_or(Failure::NotFound)?;
            pack(&group, reply).map(|()| next)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Ends the walk and releases its mapping. Sound for any caller: it takes no pointer.
#[unsafe(no_mangle)]
pub extern "C" fn _nss_sup_endsgent() -> Status {
    CURSOR.close()
}
