//! Locks on single bytes of a file. As with `flock`, one belongs to an open file, so threads exclude
//! each other too. Unlike `flock`, one can be asked about without being taken.
//! They need Linux 3.15.
#![expect(unsafe_code, reason = "rustix does not wrap them")]

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;

use libc::{F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW, F_UNLCK, F_WRLCK, c_int, c_short};

#[derive(Clone, Copy)]
pub enum Bytes {
    One(i32),
    /// This one and all after it.
    From(i32),
}

/// False if another has one of them.
pub fn try_lock(file: &File, bytes: Bytes) -> io::Result<bool> {
    match control(file, F_OFD_SETLK, F_WRLCK, bytes) {
        Err(cause) if matches!(cause.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => {
            Ok(false)
        }
        outcome => outcome.map(|_| true),
    }
}

pub fn lock(file: &File, bytes: Bytes) -> io::Result<()> {
    loop {
        match control(file, F_OFD_SETLKW, F_WRLCK, bytes) {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome.map(drop),
        }
    }
}

pub fn unlock(file: &File, bytes: Bytes) -> io::Result<()> {
    control(file, F_OFD_SETLK, F_UNLCK, bytes).map(drop)
}

/// By another open file.
pub fn is_locked(file: &File, bytes: Bytes) -> io::Result<bool> {
    Ok(control(file, F_OFD_GETLK, F_WRLCK, bytes)? != F_UNLCK)
}

/// As `is_locked`, for whoever may not open the file.
pub fn is_listed(inode: u64, byte: i32) -> io::Result<bool> {
    let (inode, byte) = (format!(":{inode}"), byte.to_string());
    Ok(fs::read_to_string("/proc/locks")?.lines().any(|line| {
        let words = Vec::from_iter(line.split_ascii_whitespace());
        matches!(words[..], [_, "OFDLCK", .., file, first, _] if file.ends_with(&inode) && first == byte)
    }))
}

/// Gives the kind of lock that the kernel has answered with.
fn control(file: &File, command: c_int, kind: c_int, bytes: Bytes) -> io::Result<c_int> {
    let (start, length): (i32, i32) = match bytes {
        Bytes::One(byte) => (byte, 1),
        Bytes::From(byte) => (byte, 0),
    };
    // SAFETY: it holds only integers. Zero also means "from the start of the file", and "no pid".
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    lock.l_type = c_short::try_from(kind).map_err(io::Error::other)?;
    (lock.l_start, lock.l_len) = (start.into(), length.into());
    // SAFETY: the descriptor is open, and each of these commands takes a pointer to a `flock`.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock.l_type.into()),
    }
}
