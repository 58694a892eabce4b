//! Finding and signalling a user's processes.
//!
//! A process is examined and signalled through one descriptor of its folder in /proc. That stays
//! tied to the process, so a signal cannot reach another that has since got its pid.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Signal, pidfd_send_signal};
use sup_io::text::lossy;

use crate::error::{NodeError, failed};

const POLL: Duration = Duration::from_millis(20);
/// For the last of them to be found and to go, once KILL is sent.
const PATIENCE: Duration = Duration::from_secs(5);
/// One scan can miss a process that forks and exits while it is under way.
const CLEAN_SCANS: usize = 3;
const KILL_BIT: u64 = 1 << 8;

pub struct Process {
    pub pid: u32,
    /// The real one. A daemon of root's may take on a user's effective uid for a while.
    pub uid: u32,
    pub name: String,
    /// KILL has reached it, though it may linger in the kernel, as on a dead NFS server.
    is_doomed: bool,
    folder: OwnedFd,
}

impl Process {
    /// `None` for one that has ended.
    fn open(pid: u32) -> Option<Self> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let folder = rustix::fs::open(format!("/proc/{pid}"), flags, Mode::empty()).ok()?;
        let status = rustix::fs::openat(&folder, "status", flags, Mode::empty()).ok()?;
        let mut bytes = Vec::with_capacity(2048);
        File::from(status).read_to_end(&mut bytes).ok()?;
        let status = lossy(&bytes);
        let field = |name| {
            let mut lines = status.split('\n');
            lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(":\t"))
        };
        // A first thread that has exited shows as a zombie while the others run on.
        if field("State")?.starts_with(['Z', 'X']) && field("Threads")? == "1" {
            return None;
        }
        Some(Self {
            pid,
            uid: field("Uid")?.split('\t').next()?.parse().ok()?,
            name: field("Name")?.into(),
            is_doomed: u64::from_str_radix(field("ShdPnd").unwrap_or_default(), 16)
                .is_ok_and(|pending| pending & KILL_BIT != 0),
            folder,
        })
    }

    fn send(&self, signal: Signal) -> Result<(), NodeError> {
        match pidfd_send_signal(&self.folder, signal) {
            Ok(()) | Err(Errno::SRCH) => Ok(()),
            Err(cause) => Err(NodeError::Signal {
                pid: self.pid,
                cause: io::Error::from(cause),
            }),
        }
    }
}

/// Visits the processes of some uids, and says how many there were.
pub fn each(
    is_meant: impl Fn(u32) -> bool,
    mut visit: impl FnMut(&Process) -> Result<(), NodeError>,
) -> Result<usize, NodeError> {
    let entries = fs::read_dir("/proc").map_err(failed("read", "/proc"))?;
    let pids = (entries.flatten()).filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let others = pids.filter(|&pid| pid != std::process::id());
    let mut meant = (others.filter_map(Process::open)).filter(|it| it.uid != 0 && is_meant(it.uid));
    meant.try_fold(0, |count, process| visit(&process).map(|()| count + 1))
}

/// TERM, and KILL for what is left after `grace`.
pub fn end(is_meant: impl Fn(u32) -> bool + Copy, grace: Duration) -> Result<(), NodeError> {
    // A stopped process acts on TERM only once it runs.
    each(is_meant, |it| {
        it.send(Signal::TERM).and(it.send(Signal::CONT))
    })?;
    let started = Instant::now();
    while started.elapsed() < grace && each(is_meant, |_| Ok(()))? > 0 {
        thread::sleep(POLL);
    }

    let (started, mut clean_scans) = (Instant::now(), 0);
    while clean_scans < CLEAN_SCANS {
        let mut survivor = None;
        let left = each(is_meant, |process| {
            survivor = survivor.or((!process.is_doomed).then_some(process.uid));
            process.send(Signal::KILL)
        })?;
        clean_scans = if left == 0 { clean_scans + 1 } else { 0 };
        if started.elapsed() > PATIENCE {
            return survivor.map_or(Ok(()), |uid| Err(NodeError::Survivors(uid)));
        }
        if survivor.is_none() {
            thread::sleep(POLL);
        }
    }
    Ok(())
}
