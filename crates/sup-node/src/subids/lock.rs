//! The locks that `useradd` and shadow's other tools take before they rewrite a file.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{process, thread};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Pid, getpid, test_kill_process};
use sup_io::atomic_file::{Draft, if_there, remove_if_there};

use crate::error::{NodeError, failed};

/// glibc's `lckpwdf`. shadow waits for this one, but gives up at once on a `.lock` file.
const ALL_ACCOUNTS: &str = "/etc/.pwd.lock";
const PATIENCE: Duration = Duration::from_secs(3);

pub struct Lock {
    files: Vec<PathBuf>,
    _all_accounts: Option<File>,
}

impl Lock {
    pub fn take(files: [&'static str; 2]) -> Result<Self, NodeError> {
        let opened = if_there(File::options().write(true).open(ALL_ACCOUNTS));
        let all_accounts = opened.map_err(failed("lock", files[0]))?;
        if let Some(it) = &all_accounts {
            let mode = FlockOperation::NonBlockingLockExclusive;
            let is_free = || {
                Ok(!matches!(
                    fcntl_lock(it, mode),
                    Err(Errno::AGAIN | Errno::ACCESS)
                ))
            };
            wait_until(is_free, files[0], NodeError::AccountsBusy(files[0]))?;
        }
        let mut lock = Self {
            files: Vec::new(),
            _all_accounts: all_accounts,
        };
        for file in files {
            lock.files.push(make_lock_file(file)?);
        }
        Ok(lock)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.files.iter().for_each(|it| _ = fs::remove_file(it));
    }
}

/// It is linked into place, so that it is never there without its process id.
fn make_lock_file(file: &'static str) -> Result<PathBuf, NodeError> {
    let (path, pid) = (
        PathBuf::from(format!("{file}.lock")),
        format!("{}\0", process::id()),
    );
    let draft = Draft::write_shared(&path, pid.as_bytes(), 0o600).map_err(failed("lock", file))?;
    let link = || {
        if fs::read_to_string(&path).is_ok_and(|it| has_ended(&it)) {
            remove_if_there(&path)?;
        }
        match fs::hard_link(draft.path(), &path) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            linked => linked.map(|()| true),
        }
    };
    wait_until(link, file, NodeError::LockFile(file))?;
    Ok(path)
}

fn wait_until(
    is_taken: impl Fn() -> io::Result<bool>,
    file: &str,
    busy: NodeError,
) -> Result<(), NodeError> {
    let deadline = Instant::now() + PATIENCE;
    while !is_taken().map_err(failed("lock", file))? {
        if Instant::now() > deadline {
            return Err(busy);
        }
        thread::sleep(Duration::from_millis(50));
    }
    Ok(())
}

/// One with this process's own id is from before a reboot.
fn has_ended(holder: &str) -> bool {
    let number = holder.trim_matches(['\0', '\n']).parse().ok();
    let pid = number.filter(|&it| it > 0).and_then(Pid::from_raw);
    pid.is_some_and(|it| it == getpid() || test_kill_process(it) == Err(Errno::SRCH))
}
