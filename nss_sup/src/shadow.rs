//! The shadow database. Every user has an entry, since PAM refuses one who has none.

use core::ffi::{c_char, c_int, c_long, c_ulong};

use libc::spwd;
use sup_cache::{Cache, Grant, Password, Record, User};

use crate::current::with_cache;
use crate::cursor::Cursor;
use crate::reply::{Reply, key, reply};
use crate::status::{Failure, Status};
use crate::{mapping, sys};

static CURSOR: Cursor = Cursor::new();

/// How glibc represents an empty field. 0 would mean "expired" or "must change".
const EMPTY: c_long = -1;

fn pack<'a>(cache: &Cache<'a>, user: &User<'a>, reply: Reply<spwd>) -> Result<(), Failure> {
    let is_parked = cache.account(user)?.grant == Grant::Parked;
    let expiry = cache.end(user)?.map(|end| end.shadow_day(sys::wall_clock));
    if !cache.has_passwords() || is_parked {
        return fill(user, expiry, None, reply);
    }
    // Without the hash, passwords fail and keys still work. Without the entry, nothing would.
    mapping::with_passwords(|passwords| {
        let password = passwords.and_then(|passwords| passwords.of(user).ok()?);
        fill(user, expiry, password, reply)
    })
}

fn fill(
    user: &User<'_>,
    expiry: Option<i32>,
    password: Option<Password<'_>>,
    reply: Reply<spwd>,
) -> Result<(), Failure> {
    let field = |days: Option<i32>| days.map_or(EMPTY, c_long::from);
    let ageing = password.map_or([None; 5], |password| password.ageing);
    let [sp_lstchg, sp_min, sp_max, sp_warn, sp_inact] = ageing.map(field);
    reply.fill(|buffer| {
        Ok(spwd {
            sp_namp: buffer.push_string(user.name())?,
            // `*` matches no password, and unlike `!` still lets sshd accept a key.
            sp_pwdp: buffer.push_string(password.map_or(b"*", |password| password.hash))?,
            sp_lstchg,
            sp_min,
            sp_max,
            sp_warn,
            sp_inact,
            sp_expire: field(expiry),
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
