//! The service `sup_first`, which stands before `files sup` and gives their answer without the cost
//! of `files`. Where it cannot be sure of that, it finds nothing, and glibc goes on to them.
//!
//! It has no enumeration, so local accounts are still listed first, and everybody once.

use core::ffi::{c_char, c_int, c_long};

use libc::{gid_t, group, passwd, uid_t};
use sup_cache::early::Key;

use crate::group::{_nss_sup_getgrgid_r, _nss_sup_getgrnam_r};
use crate::initgroups::GroupList;
use crate::local::{Question, leaves_to_sup};
use crate::passwd::{_nss_sup_getpwnam_r, _nss_sup_getpwuid_r};
use crate::reply::key;
use crate::status::{self, Failure, Status};

/// A miss or a failure is for `sup` to report, in its own place on the line.
///
/// # Safety
/// `errnop` is writable.
#[inline(always)]
unsafe fn early(
    question: Question,
    key: Key,
    errnop: *mut c_int,
    ask_sup: impl FnOnce() -> Status,
) -> Status {
    match leaves_to_sup(question, key).then(ask_sup) {
        Some(status @ (Status::Success | Status::TryAgain | Status::Return)) => status,
        // SAFETY: the caller vouches for `errnop`.
        _ => unsafe { status::report(Err(Failure::NotFound), errnop) },
    }
}

/// Finds a user by name, unless `files` might.
///
/// # Safety
/// As for `_nss_sup_getpwnam_r`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_first_getpwnam_r(
    name: *const c_char,
    result: *mut passwd,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: each asks of its caller what this function does.
    unsafe {
        early(Question::User, key(name).key(), errnop, || {
            _nss_sup_getpwnam_r(name, result, buffer, len, errnop)
        })
    }
}

/// Finds a user by uid, unless `files` might.
///
/// # Safety
/// As for `_nss_sup_getpwuid_r`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_first_getpwuid_r(
    uid: uid_t,
    result: *mut passwd,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: each asks of its caller what this function does.
    unsafe {
        early(Question::User, Key::of_id(uid), errnop, || {
            _nss_sup_getpwuid_r(uid, result, buffer, len, errnop)
        })
    }
}

/// Finds a group by name, unless `files` might.
///
/// # Safety
/// As for `_nss_sup_getgrnam_r`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_first_getgrnam_r(
    name: *const c_char,
    result: *mut group,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: each asks of its caller what this function does.
    unsafe {
        early(Question::Group, key(name).key(), errnop, || {
            _nss_sup_getgrnam_r(name, result, buffer, len, errnop)
        })
    }
}

/// Finds a group by gid, unless `files` might.
///
/// # Safety
/// As for `_nss_sup_getgrgid_r`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_first_getgrgid_r(
    gid: gid_t,
    result: *mut group,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: each asks of its caller what this function does.
    unsafe {
        early(Question::Group, Key::of_id(gid), errnop, || {
            _nss_sup_getgrgid_r(gid, result, buffer, len, errnop)
        })
    }
}

/// Appends the groups of a user to whom no other service could give any, and returns
/// `NSS_STATUS_RETURN`, since after a success glibc would go on to `files`.
///
/// # Safety
/// As for `_nss_sup_initgroups_dyn`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_first_initgroups_dyn(
    name: *const c_char,
    primary: gid_t,
    start: *mut c_long,
    size: *mut c_long,
    groups: *mut *mut gid_t,
    limit: c_long,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: each asks of its caller what this function does.
    let (name, mut list) = unsafe { (key(name), GroupList::new(start, size, groups, limit)) };
    // nscd passes this gid, and would take any status but success for a user without groups.
    let may_be_nscd = primary == gid_t::MAX;
    let ask_sup = || match may_be_nscd || list.add_groups_of(name, primary).is_err() {
        true => Status::NotFound,
        false => Status::Return,
    };
    // SAFETY: the caller vouches for `errnop`.
    unsafe { early(Question::GroupsOfUser, name.key(), errnop, ask_sup) }
}
