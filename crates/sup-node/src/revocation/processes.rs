//! Finding and signalling a user's processes.
//!
//! A process is examined and signalled through one descriptor of its folder in /proc. That stays
//! tied to the process, so a signal cannot reach another that has since got its pid.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Signal, pidfd_send_signal};
use sup_io::text::{Printable, lossy};

use super::systemd::Place;
use crate::error::{NodeError, failed};

const POLL: Duration = Duration::from_millis(20);
/// For the last of them to be found and to go, once KILL is sent.
const PATIENCE: Duration = Duration::from_secs(5);
/// One scan can miss a process that forks and exits while it is under way.
const CLEAN_SCANS: usize = 3;
const KILL_BIT: u64 = 1 << 8;

/// By uid, why some processes still run.
pub type Faults = BTreeMap<u32, String>;

pub struct Process {
    pid: u32,
    /// The real one. A daemon of root's may take on a user's effective uid for a while.
    pub uid: u32,
    /// Its holder may signal the process too.
    pub saved_uid: u32,
    name: String,
    /// KILL has reached it, though it may linger in the kernel, as on a dead NFS server.
    pub is_doomed: bool,
    /// Reading its memory could hang too.
    is_in_the_kernel: bool,
    folder: OwnedFd,
}

impl Process {
    /// `None` for one that has ended.
    fn open(pid: u32) -> Option<Self> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let folder = rustix::fs::open(format!("/proc/{pid}"), flags, Mode::empty()).ok()?;
        let bytes = read(&folder, "status")?;
        let status = lossy(&bytes);
        let field = |name| {
            let mut lines = status.split('\n');
            lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(":\t"))
        };
        // A first thread that has exited shows as a zombie while the others run on.
        if field("State")?.starts_with(['Z', 'X']) && field("Threads")? == "1" {
            return None;
        }
        let uid = |place| field("Uid")?.split('\t').nth(place)?.parse().ok();
        Some(Self {
            pid,
            uid: uid(0)?,
            saved_uid: uid(2)?,
            name: field("Name")?.into(),
            // A TERM that it does not catch shows as a KILL for each thread.
            is_doomed: ["ShdPnd", "SigPnd"]
                .into_iter()
                .filter_map(field)
                .any(|pending| u64::from_str_radix(pending, 16).is_ok_and(|it| it & KILL_BIT != 0)),
            is_in_the_kernel: field("State")?.starts_with('D'),
            folder,
        })
    }

    pub fn this() -> Option<Self> {
        Self::open(std::process::id())
    }

    /// Whose login it, or an ancestor of it, began in. Unlike a variable, sudo and `env -i` keep it.
    pub fn login_uid(&self) -> Option<u32> {
        lossy(&read(&self.folder, "loginuid")?).parse().ok()
    }

    pub fn place(&self) -> Option<Place> {
        Place::of(&lossy(&read(&self.folder, "cgroup")?))
    }

    /// For whom sudo started it, or an ancestor of it, as root.
    pub fn sudoer(&self) -> Option<u32> {
        (self.uid == 0 && !self.is_in_the_kernel).then_some(())?;
        let variables = read(&self.folder, "environ")?;
        let mut variables = variables.split(|&byte| byte == 0);
        let uid = variables.find_map(|it| it.strip_prefix(b"SUDO_UID="))?;
        lossy(uid).parse().ok()
    }

    fn send(&self, signal: Signal) -> io::Result<()> {
        match pidfd_send_signal(&self.folder, signal) {
            Ok(()) | Err(Errno::SRCH) => Ok(()),
            Err(cause) => Err(cause.into()),
        }
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.pid, Printable(&self.name))
    }
}

fn read(folder: &OwnedFd, name: &str) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let file = rustix::fs::openat(folder, name, flags, Mode::empty()).ok()?;
    let mut bytes = Vec::with_capacity(2048);
    File::from(file).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// But for this one.
pub fn all() -> Result<impl Iterator<Item = Process>, NodeError> {
    let entries = fs::read_dir("/proc").map_err(failed("read", "/proc"))?;
    let pids = (entries.flatten()).filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let others = pids.filter(|&pid| pid != std::process::id());
    Ok(others.filter_map(Process::open))
}

fn among(is_meant: impl Fn(u32) -> bool) -> Result<impl Iterator<Item = Process>, NodeError> {
    Ok(all()?.filter(move |it| it.uid != 0 && is_meant(it.uid)))
}

/// TERM, and KILL for what is left after `grace`.
pub fn end(is_meant: impl Fn(u32) -> bool, grace: Duration) -> Result<Faults, NodeError> {
    let meant = || among(&is_meant);
    let mut is_heard = false;
    for process in meant()? {
        // A stopped process acts on TERM only once it runs.
        is_heard |= (process.send(Signal::TERM).and(process.send(Signal::CONT))).is_ok();
    }
    let started = Instant::now();
    while is_heard && started.elapsed() < grace && meant()?.next().is_some() {
        thread::sleep(POLL);
    }
    kill(&is_meant)
}

pub fn kill(is_meant: impl Fn(u32) -> bool) -> Result<Faults, NodeError> {
    let (started, mut clean_scans, mut faults) = (Instant::now(), 0, Faults::new());
    while clean_scans < CLEAN_SCANS {
        let (mut is_clean, mut survivors) = (true, Vec::new());
        for process in among(&is_meant)? {
            if let Err(cause) = process.send(Signal::KILL) {
                let why = format!(
                    "cannot signal process {process}: {cause}. That takes root, and Linux 5.1 or later"
                );
                faults.insert(process.uid, why);
                continue;
            }
            is_clean = false;
            survivors.extend((!process.is_doomed).then_some(process.uid));
        }
        clean_scans = if is_clean { clean_scans + 1 } else { 0 };
        if started.elapsed() > PATIENCE {
            let why = "they keep starting new processes. Find what starts them, and stop it";
            faults.extend(survivors.into_iter().map(|uid| (uid, why.into())));
            break;
        }
        if survivors.is_empty() {
            thread::sleep(POLL);
        }
    }
    Ok(faults)
}
