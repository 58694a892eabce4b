//! The netgroup database. `innetgr` takes no lock, so all state lives in the caller's structure:
//! a private copy of the netgroup's members, after the scope of the cache that they came from, and
//! a position among them.

use core::ffi::{c_char, c_int, c_uint};
use core::{mem, ptr, slice};

use sup_cache::NetgroupMember;

use crate::current::with_finding;
use crate::reply::{Buffer, Reply, key, reply};
use crate::status::{Failure, Status};
use crate::sys::Region;
use crate::trust::Scope;

/// The start of glibc's `struct __netgrent`. It is private, but the same from 2.28 to 2.41.
#[repr(C)]
pub struct NetgroupWalk {
    member: Member,
    /// From `Region::into_raw`. glibc asserts that it is null whenever no walk is open.
    data: *mut u8,
    data_size: usize,
    position: usize,
}

#[repr(C)]
struct Member {
    kind: c_uint,
    /// Host, user and domain, or first the name of a netgroup.
    strings: [*const c_char; 3],
}

const TRIPLE: c_uint = 0;
const NETGROUP: c_uint = 1;

fn pack(member: NetgroupMember<'_>, buffer: &mut Buffer) -> Result<Member, Failure> {
    // glibc's wildcard is a null pointer.
    let mut field = |text: &[u8]| match text {
        [] => Ok(ptr::null()),
        text => buffer.push_string(text).map(<*mut c_char>::cast_const),
    };
    let (kind, strings) = match member {
        NetgroupMember::Triple([host, user, domain]) => {
            (TRIPLE, [field(host)?, field(user)?, field(domain)?])
        }
        NetgroupMember::Netgroup([]) => return Err(Failure::Damaged),
        NetgroupMember::Netgroup(name) => (NETGROUP, [field(name)?, ptr::null(), ptr::null()]),
    };
    Ok(Member { kind, strings })
}

/// Opens the netgroup `name`. The walk finishes on the version that it began with.
///
/// # Safety
/// `name` is a C string, and `walk` is the caller's own `struct __netgrent`, with no walk open.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_setnetgrent(
    name: *const c_char,
    walk: *mut NetgroupWalk,
) -> Status {
    // SAFETY: the caller passes a C string, and a structure that nobody else is using.
    let (name, walk) = unsafe { (key(name), &mut *walk) };
    (walk.data, walk.data_size, walk.position) = (ptr::null_mut(), 0, 0);
    let opened = with_finding(|finding| {
        let netgroup = finding.cache()?.netgroups().by_hashed_name(name)?;
        let members = netgroup.ok_or(Failure::NotFound)?.encoded_members();
        if !members.is_empty() {
            let copy = Region::copy_of(&finding.scope.to_bytes(), members)?;
            (walk.data, walk.data_size) = copy.into_raw();
        }
        Ok(())
    });
    opened.map_or_else(|failure| failure.status_and_errno().0, |()| Status::Success)
}

/// Puts the next triple, or the name of a nested netgroup, in `walk`. `RETURN` follows the last.
///
/// # Safety
/// `walk` is as `_nss_sup_setnetgrent` left it. `errnop` and `len` bytes at `buffer` are writable;
/// the strings are put there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_getnetgrent_r(
    walk: *mut NetgroupWalk,
    buffer: *mut c_char,
    len: usize,
    errnop: *mut c_int,
) -> Status {
    // SAFETY: the caller passes a structure that nobody else is using.
    let walk = unsafe { &mut *walk };
    if walk.data.is_null() {
        return Status::Return;
    }
    // SAFETY: this is the copy that `_nss_sup_setnetgrent` made, and it lives until the walk ends.
    let copy = unsafe { slice::from_raw_parts(walk.data, walk.data_size) };
    let Some((&scope, members)) = copy.split_first_chunk() else {
        return Status::Return;
    };
    let unread = members.get(walk.position..).unwrap_or_default();
    let Some(taken) = NetgroupMember::take(unread).transpose() else {
        return Status::Return;
    };
    let answer = |reply: Reply<Member>| {
        if !Scope::from_bytes(scope).covers_caller() {
            return Err(Failure::Untrusted);
        }
        let (member, rest) = taken?;
        reply.fill(|buffer| pack(member, buffer))?;
        walk.position = members.len() - rest.len();
        Ok(())
    };
    // SAFETY: `walk.member` is writable, and the rest is as this function requires of its caller.
    unsafe { reply(&raw mut walk.member, buffer, len, errnop, answer) }
}

/// Ends the walk, if one is open, and releases its memory.
///
/// # Safety
/// `walk` is as `_nss_sup_setnetgrent` left it, whether or not that succeeded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn _nss_sup_endnetgrent(walk: *mut NetgroupWalk) -> Status {
    // SAFETY: the caller passes a structure that nobody else is using.
    let walk = unsafe { &mut *walk };
    let (data, size) = (mem::take(&mut walk.data), mem::take(&mut walk.data_size));
    walk.position = 0;
    // SAFETY: they are null or come from `into_raw`, and are now gone from `walk`.
    drop(unsafe { Region::from_raw(data, size) });
    Status::Success
}
