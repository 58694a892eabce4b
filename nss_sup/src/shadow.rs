//! The shadow database. Every user has an entry, since PAM refuses one who has none.

use core::ffi::{c_char, c_int, c_long, c_ulong};

use libc::spwd;
use sup_cache::{Cache, Record, User};

use crate::current::with_cache;
use crate::cursor::Cursor;
use crate::reply::{Reply, key, reply};
use crate::status::{Failure, Status};

static CURSOR: Cursor = Cursor::new();

/// How glibc represents an empty field. 0 would mean "expired" or "must change".
const EMPTY: c_long = -1;

fn pack<'a>(cache: &Cache<'a>, user: &User<'a>, reply: Reply<spwd>) -> Result<(), Failure> {
    let account = cache.account(user)?;
    reply.fill(|buffer| {
        Ok(spwd {
            sp_namp: buffer.push_string(user.name())?,
            // Matches no password, and unlike `!` still lets sshd accept a key.
            sp_pwdp: buffer.push_string(b"*")?,
            sp_lstchg: EMPTY,
            sp_min: EMPTY,
            sp_max: EMPTY,
            sp_warn: EMPTY,
            sp_inact: EMPTY,
            sp_expire: account.expiry.map_or(EMPTY, c_long::from),
            sp_flag: c_ulong::MAX,
        })
    })
}

/// Finds a user's shadow entry by name.
///
/// # Safety
/// `name` is a C string. `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else
/// is written, and the entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getspnam_r(
    name: *const c_char,
    result: *mut spwd,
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
            pack(cache, &user, reply)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Starts a walk over all shadow entries. Sound for any caller: it takes no pointer.
#[unsafe(no_mangle)]
pub extern "C" fn _nss_sup_setspent(_stay_open: c_int) -> Status {
    CURSOR.rewind()
}

/// Gives the walk's next entry. After `ERANGE` it gives the same one again.
///
/// # Safety
/// `result`, `errnop` and `len` bytes at `buffer` are writable; nothing else is written, and the
/// entry points only into `buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getspent_r(
    result: *mut spwd,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    let answer = |reply| {
        CURSOR.advance(|cache: &Cache<'_>, position| {
            let (user, next) = cache.users().next(position)?.ok_or(Failure::NotFound)?;
            pack(cache, &user, reply).map(|()| next)
        })
    };
    // SAFETY: the pointers are as this function requires of its caller.
    unsafe { reply(result, buffer, len, errnop, answer) }
}

/// Ends the walk and releases its mapping. Sound for any caller: it takes no pointer.
#[unsafe(no_mangle)]
pub extern "C" fn _nss_sup_endspent() -> Status {
    CURSOR.close()
}
