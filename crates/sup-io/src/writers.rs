//! Whether some program has a file open for writing, and so may not have finished it.
#![expect(unsafe_code, reason = "no crate wraps leases")]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// Those on which only a writer prevents a lease: ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS.
/// NFS and SMB refuse one for reasons of their own.
const LOCAL_FILE_SYSTEMS: [u32; 7] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0x0102_1994,
    0x794c_7630,
    0x2fc1_2fc1,
    0xf2f5_2010,
];
/// From fcntl(2). The libc crate lacks it.
const F_SETSIG: libc::c_int = 10;

/// False also where the kernel does not tell: on a network file system, or to one who is neither
/// root nor the file's owner.
pub fn is_open_for_writing(file: &File) -> bool {
    is_local(file)
        && lease_briefly(file).is_err_and(|cause| cause.kind() == io::ErrorKind::WouldBlock)
}

/// Whether this kernel knows of every writer.
pub fn is_local(file: &File) -> bool {
    #[allow(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "32 bits, in a type that varies"
    )]
    let is_local = |it: rustix::fs::StatFs| LOCAL_FILE_SYSTEMS.contains(&(it.f_type as u32));
    rustix::fs::fstatfs(file).is_ok_and(is_local)
}

fn lease_briefly(file: &File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and each of these commands takes an integer.
    let control = |command, value: libc::c_int| match unsafe {
        libc::fcntl(file.as_raw_fd(), command, value)
    } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    };
    // A writer who comes just now is announced by a signal. The usual one would end this process.
    control(F_SETSIG, libc::SIGURG)?;
    control(libc::F_SETLEASE, libc::F_RDLCK)?;
    control(libc::F_SETLEASE, libc::F_UNLCK)
}
