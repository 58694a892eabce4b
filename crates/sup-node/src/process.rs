//! Finding and signalling this host's processes.
//!
//! A process is examined and signalled through one descriptor of its folder in /proc. That stays
//! tied to the process, so a signal cannot reach another that has since got its pid.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, readlinkat, stat, statat};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, pidfd_send_signal};
use sup_io::text::{Printable, lossy};

use crate::error::{NodeError, failed};

const KILL_BIT: u64 = 1 << 8;

pub struct Process {
    pub pid: u32,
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
    pub fn open(pid: u32) -> Option<Self> {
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

    pub fn control_groups(&self) -> Option<String> {
        Some(lossy(&read(&self.folder, "cgroup")?).into())
    }

    pub fn command_line(&self) -> Option<String> {
        Some(lossy(&read(&self.folder, "cmdline")?).into())
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name
    }

    /// Whether root runs that program in it, and not in a container. Only root can tell.
    pub fn is_daemon(&self, program: &str) -> bool {
        let runs_it = || {
            let file = readlinkat(&self.folder, "exe", []).ok()?;
            let roots = [statat(&self.folder, "root", AtFlags::empty()), stat("/")];
            let [its, ours] = roots.map(|it| it.ok().map(|it| (it.st_dev, it.st_ino)));
            let file = file.to_string_lossy();
            Some(its == ours && Path::new(file.trim_end_matches(" (deleted)")).ends_with(program))
        };
        self.uid == 0 && self.is_named(program) && runs_it() == Some(true)
    }

    /// For whom sudo started it, or an ancestor of it, as root.
    pub fn sudoer(&self) -> Option<u32> {
        (self.uid == 0 && !self.is_in_the_kernel).then_some(())?;
        let variables = read(&self.folder, "environ")?;
        let mut variables = variables.split(|&byte| byte == 0);
        let uid = variables.find_map(|it| it.strip_prefix(b"SUDO_UID="))?;
        lossy(uid).parse().ok()
    }

    pub fn send(&self, signal: Signal) -> io::Result<()> {
        let sent = match pidfd_send_signal(&self.folder, signal) {
            // Linux before 5.1 lacks that call, and an old seccomp filter refuses it.
            Err(Errno::NOSYS | Errno::PERM) if is_our_proc() => self.send_by_pid(signal),
            sent => sent,
        };
        match sent {
            Ok(()) | Err(Errno::SRCH) => Ok(()),
            Err(cause) => Err(cause.into()),
        }
    }

    /// The pid is still its own while its folder answers, so only the instant between two calls is left.
    fn send_by_pid(&self, signal: Signal) -> Result<(), Errno> {
        let pid = i32::try_from(self.pid).ok().and_then(Pid::from_raw);
        match statat(&self.folder, "stat", AtFlags::empty()) {
            Ok(_) => kill_process(pid.ok_or(Errno::SRCH)?, signal),
            Err(Errno::NOENT) => Err(Errno::SRCH),
            Err(cause) => Err(cause),
        }
    }
}

/// That of another namespace gives the same numbers to other processes.
fn is_our_proc() -> bool {
    fs::read_link("/proc/self").is_ok_and(|it| it == Path::new(&std::process::id().to_string()))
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
