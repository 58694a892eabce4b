//! The passwd database.

use core::ffi::{c_char, c_int};

use libc::{passwd, uid_t};
use sup_cache::{Cache, User};

use crate::current::with_cache;
use crate::cursor::Cursor;
use crate::reply::{Reply, key, reply};
use crate::status::{Failure, Status};

static CURSOR: Cursor = Cursor::new();

#[inline(always)]
fn pack(user: &User<'_>, reply: Reply<passwd>) -> Result<(), Failure> {
    reply.fill(|buffer| {
        let text = buffer.push(user.text())?;
        let at = user.offsets();
        Ok(passwd {
            pw_name: text.wrapping_add(at.name),
            pw_passwd: text.wrapping_add(at.password),
            pw_uid: user.uid(),
            pw_gid: user.gid(),
            pw_gecos: text.wrapping_add(at.gecos),
            pw_dir: text.wrapping_add(at.home),
            pw_shell: text.wrapping_add(at.shell),
        })
    })
}

/// Finds a user by name.
///
/// # Safety
/// `name` is a C string. `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else
/// is written, and the entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getpwnam_r(
    name: *const c_char,
    result: *mut passwd,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: the caller passes a C string.
    let name = unsafe { key(name) };
    let answer = |reply| {
        with_cache(|cache| {
            let user = cache
                .users()
                .by_hashed_name(name)?
                .ok_or(Failure::NotFound)?;
            pack(&user, reply)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Finds a user by uid.
///
/// # Safety
/// `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else is written, and the
/// entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getpwuid_r(
    uid: uid_t,
    result: *mut passwd,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    let answer = |reply| {
        with_cache(|cache| {
            let user = cache.user_by_uid(uid)?.ok_or(Failure::NotFound)?;
            pack(&user, reply)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Starts a walk over all users. Sound for any caller: it takes no pointer.
#[unsafe(no_mangle)]
pub extern "C" fn _nss_sup_setpwent(_stay_open: c_int) -> Status {
    CURSOR.rewind()
}

/// Gives the walk's next entry. After `ERANGE` it gives the same one again.
///
/// # Safety
/// `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else is written, and the
/// entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getpwent_r(
    result: *mut passwd,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    let answer = |reply| {
        CURSOR.advance(|cache: &Cache<'_>, position| {
            let (user, next) = cache.users().next(position)?.ok_or(Failure::NotFound)?;
            pack(&user, reply).map(|()| next)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Ends the walk and releases its mapping. Sound for any caller: it takes no pointer.
#[unsafe(no_mangle)]
pub extern "C" fn _nss_sup_endpwent() -> Status {
    CURSOR.close()
}
