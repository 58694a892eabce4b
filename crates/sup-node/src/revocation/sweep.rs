//! KILL for all of a user's processes in one step.
//!
//! A search of /proc misses a process that forks and exits faster than it is read. The kernel's own
//! `kill(-1)` does not, since no fork completes while it goes through the processes. It reaches
//! whatever the sender may signal, so a thread sends it that has the user's rights and no others.
//! Those rights also cover the user's rootless containers, which run under subordinate uids.

use std::{io, thread};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, Uid, geteuid, getuid, kill_process_group, test_kill_process};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities, set_thread_res_uid};

/// The thread's real uid. With the user's they could kill this process, and with root's it would kill
/// root's. The second is for a container that has only 65,536 ids.
pub const SPARE_UIDS: [u32; 2] = [u32::MAX - 2, 65_533];

/// No process may run under any of `spare_uids`, since it could be killed too.
pub fn kill_all_of(uid: u32, spare_uids: &[u32]) -> io::Result<()> {
    thread::scope(|scope| {
        let sender = thread::Builder::new().spawn_scoped(scope, || {
            become_only(uid, spare_uids)?;
            // To the kernel, the group of process 1 means every process.
            match kill_process_group(Pid::INIT, Signal::KILL) {
                Ok(()) | Err(Errno::SRCH | Errno::PERM) => Ok(()),
                Err(cause) => Err(cause.into()),
            }
        })?;
        (sender.join()).unwrap_or_else(|_| Err(io::ErrorKind::Other.into()))
    })
}

/// For the rest of this thread's life.
fn become_only(uid: u32, spare_uids: &[u32]) -> io::Result<()> {
    let take = |&spare: &u32| {
        let spare = Uid::from_raw(spare);
        set_thread_res_uid(spare, Uid::from_raw(uid), spare).is_ok()
    };
    if uid == 0 || uid == u32::MAX || !spare_uids.iter().any(take) {
        return Err(io::Error::other("their uid cannot be taken on"));
    }
    // A change of uid drops these too, unless a securebit says otherwise.
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    set_capabilities(None, none)?;
    // A thread may always signal its own process, which in a container may be the first.
    let is_confined = geteuid().as_raw() == uid
        && spare_uids.contains(&getuid().as_raw())
        && (std::process::id() == 1 || test_kill_process(Pid::INIT).is_err());
    match is_confined {
        true => Ok(()),
        false => Err(io::Error::other("the signal might reach others")),
    }
}
