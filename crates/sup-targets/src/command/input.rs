//! The program's standard input. It is a file, which cannot arrive in part and need not be read. Its
//! lock passes to the program, and so shows one that has outlived a killed sync.

use std::fs::{self, File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process_group};
use sup_io::atomic_file::{if_there, remove_if_there};

const NAME: &str = "command-input";
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Input {
    pub file: File,
    path: PathBuf,
}

impl Input {
    pub fn write(folder: &Path, bytes: &[u8]) -> io::Result<Self> {
        let path = folder.canonicalize()?.join(NAME);
        end_earlier_program(&path)?;
        remove_if_there(&path)?;
        fs::write(&path, bytes)?;
        // For a program that changes its user and then opens /dev/stdin. The folder is root's alone.
        fs::set_permissions(&path, Permissions::from_mode(0o644))?;
        let file = File::open(&path)?;
        file.lock()?;
        Ok(Self { file, path })
    }
}

impl Drop for Input {
    /// Children that the program has left running then hold up nothing.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// It would otherwise work on the same events as the next.
fn end_earlier_program(path: &Path) -> io::Result<()> {
    let Some(file) = if_there(File::open(path))? else {
        return Ok(());
    };
    let began = Instant::now();
    while matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        if began.elapsed() > PATIENCE {
            return Err(io::Error::other(format!(
                "the program of a sync that was killed still runs, and `fuser {}` names it",
                path.display()
            )));
        }
        for process in fs::read_dir("/proc")?.flatten() {
            let reads_it = fs::read_link(process.path().join("fd/0")).is_ok_and(|it| it == path);
            let pid = || Pid::from_raw(process.file_name().to_str()?.parse().ok()?);
            let group = reads_it.then(|| getpgid(Some(pid()?)).ok()).flatten();
            if let Some(group) = group.filter(|it| *it != getpgrp() && *it != Pid::INIT) {
                let _ = kill_process_group(group, Signal::KILL);
            }
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
