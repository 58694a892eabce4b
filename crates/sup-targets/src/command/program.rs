//! Running the admin's program. Its exit counts, whatever becomes of its output or its children.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, thread};

use humantime::format_duration;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use sup_io::bounded::CHUNK_BYTES;
use sup_io::text::{Printable, lossy};

/// The same under cron, systemd and sudo.
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
/// With these, it sees the same users as this process. The rest may hold the source's secrets.
const PASSED_ON: [&str; 2] = ["SUP_DIR", "LD_LIBRARY_PATH"];
/// Between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(10);
/// How much of the end of its output an error shows.
const TAIL_BYTES: usize = 280;

pub struct Program {
    pub path: PathBuf,
    pub args: Vec<String>,
    pub timeout: Duration,
}

/// Each completes the program's path.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be run: {0}")]
    Start(#[from] io::Error),
    #[error("is not an executable file")]
    NotExecutable,
    #[error("is not run, since others than root can change {}", .0.display())]
    Unsafe(PathBuf),
    #[error("failed with {0}{1}")]
    Failed(ExitStatus, String),
    #[error("did not finish within {}, and was ended{}", format_duration(*.0), .1)]
    TimedOut(Duration, String),
}

impl Fault {
    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Start(_) => "Check [target.command] program, and a script's #! line",
            Self::NotExecutable => "Check [target.command] program, and the file's mode",
            Self::Unsafe(_) => "Keep the program where only root can write",
            Self::Failed(..) => "Mend the program, and run `sup-builder sync`",
            Self::TimedOut(..) => "Raise [target.command] timeout, or lower batch_size",
        }
    }
}

impl Program {
    /// It runs with this process's rights, so nobody else may be able to replace it.
    pub fn check(&self) -> Result<(), Fault> {
        let real = self.path.canonicalize()?;
        let file = real.metadata()?;
        if !file.is_file() || file.mode() & 0o111 == 0 {
            return Err(Fault::NotExecutable);
        }
        for part in real.ancestors().chain(self.path.ancestors()) {
            let it = part.symlink_metadata()?;
            let is_sticky = it.is_dir() && it.mode() & 0o1000 != 0;
            let is_open = it.mode() & 0o022 != 0 && !is_sticky && !it.is_symlink();
            if is_open || ![0, geteuid().as_raw()].contains(&it.uid()) {
                return Err(Fault::Unsafe(part.into()));
            }
        }
        Ok(())
    }

    pub fn run(&self, input: &File) -> Result<(), Fault> {
        let (pipe, sink) = io::pipe()?;
        let passed_on = PASSED_ON.map(|name| Some((name, env::var_os(name)?)));
        let mut child = Command::new(&self.path)
            .args(&self.args)
            .env_clear()
            .envs(passed_on.into_iter().flatten())
            .env("PATH", PATH)
            .current_dir("/")
            .process_group(0)
            .stdin(input.try_clone()?)
            .stdout(sink.try_clone()?)
            .stderr(sink)
            .spawn()?;
        let mut output = Output {
            pipe: Some(pipe),
            tail: Vec::new(),
        };
        let ending = output.follow(&mut child, self.timeout);
        if matches!(ending, Ok(Some(status)) if status.success()) {
            return Ok(());
        }
        // Nothing of this try may run beside the next.
        let group = Pid::from_child(&child);
        let _ = kill_process_group(group, Signal::TERM);
        let _ = output.follow(&mut child, GRACE);
        let _ = kill_process_group(group, Signal::KILL);
        // One that is stuck in the kernel dies only later.
        let _ = thread::Builder::new().spawn(move || child.wait());
        Err(match ending? {
            Some(status) => Fault::Failed(status, output.last_words()),
            None => Fault::TimedOut(self.timeout, output.last_words()),
        })
    }
}

/// Both streams, of which only the end is kept.
struct Output {
    pipe: Option<PipeReader>,
    tail: Vec<u8>,
}

impl Output {
    /// `None` if the program still runs after `limit`.
    fn follow(&mut self, child: &mut Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
        let (began, mut chunk) = (Instant::now(), vec![0; CHUNK_BYTES]);
        loop {
            let status = child.try_wait()?;
            self.read(&mut chunk, status.map_or(LOOK_EVERY, |_| Duration::ZERO))?;
            if status.is_some() || began.elapsed() >= limit {
                return Ok(status);
            }
        }
    }

    fn read(&mut self, chunk: &mut [u8], patience: Duration) -> io::Result<()> {
        let Some(pipe) = &mut self.pipe else {
            thread::sleep(patience);
            return Ok(());
        };
        let patience = Timespec::try_from(patience).map_err(io::Error::other)?;
        if poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&patience)) == Ok(1) {
            match pipe.read(chunk)? {
                0 => self.pipe = None,
                len => self.tail.extend(&chunk[..len]),
            }
            self.tail
                .drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        }
        Ok(())
    }

    fn last_words(&self) -> String {
        match Vec::from_iter(lossy(&self.tail).split_whitespace()).join(" ") {
            words if words.is_empty() => words,
            words => format!(", after it printed \"{}\"", Printable(&words)),
        }
    }
}
