//! Running another program: never through a shell, never for ever, and without this process's
//! environment, which may hold the source's secrets.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use crate::bounded;
use crate::size::ByteSize;
use crate::text::{Printable, lossy};

const PATIENCE: Duration = Duration::from_secs(30);
/// Between two looks at a program that has closed its output, and so is about to end.
const SHORTEST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// Of each stream. A million associations of Slurm's take about a fifth of it.
const MOST_OUTPUT: ByteSize = ByteSize::mebibytes(512);
/// Searched after `PATH`, since cron's has no sbin.
const USUAL_FOLDERS: [&str; 6] = [
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
];
/// With the last two, a child sees the same users as this process's caller.
const PASSED_ON: [&str; 3] = ["PATH", "SUP_DIR", "LD_LIBRARY_PATH"];

pub struct Program {
    name: String,
    command: Command,
    patience: Duration,
}

pub struct Reply {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ProgramError {
    #[error("{0} is not installed")]
    Missing(String),
    #[error("cannot run {0}: {1}")]
    Start(String, io::Error),
    #[error("{} did not finish within {}", .0, humantime::format_duration(*.1))]
    TimedOut(String, Duration),
    #[error("{0} printed more than {MOST_OUTPUT}, and was stopped. Run it by hand to see why")]
    Endless(String),
    #[error("{} failed: {}", .0, Printable(.1))]
    Failed(String, String),
}

/// `name` may be an absolute path.
pub fn find(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(USUAL_FOLDERS.map(PathBuf::from));
    let mut files = folders
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(&name));
    files.find(|file| file.is_file())
}

impl Program {
    pub fn new(name: impl AsRef<Path>) -> Result<Self, ProgramError> {
        let shown = name.as_ref().display().to_string();
        let Some(file) = find(name) else {
            return Err(ProgramError::Missing(shown));
        };
        let mut command = Command::new(file);
        let variables = PASSED_ON.map(|name| Some((name, env::var_os(name)?)));
        command.env_clear().envs(variables.into_iter().flatten());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.stdin(Stdio::null());
        Ok(Self {
            name: shown,
            command,
            patience: PATIENCE,
        })
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// Whatever its exit status.
    pub fn reply(&mut self) -> Result<Reply, ProgramError> {
        let mut child = self.command.spawn().map_err(|cause| self.failed(cause))?;
        let started = Instant::now();
        let reply = self
            .drain(&mut child, started)
            .and_then(|[stdout, stderr]| {
                Ok(Reply {
                    status: self.wait(&mut child, started)?,
                    stdout,
                    stderr,
                })
            });
        if reply.is_err() {
            _ = child.kill();
            // One that is stuck in the kernel dies only later.
            _ = thread::Builder::new().spawn(move || child.wait());
        }
        reply
    }

    /// Its standard output, if it succeeds.
    pub fn output(mut self) -> Result<String, ProgramError> {
        match self.reply()? {
            reply if reply.status.success() => Ok(reply.stdout),
            reply => Err(ProgramError::Failed(self.name, reply.complaint())),
        }
    }

    /// Standard output and standard error, read side by side so that neither pipe fills up.
    fn drain(&self, child: &mut Child, started: Instant) -> Result<[String; 2], ProgramError> {
        let stdout = child.stdout.take().map(OwnedFd::from);
        let stderr = child.stderr.take().map(OwnedFd::from);
        let mut streams = [stdout, stderr].map(|pipe| (pipe.map(File::from), Vec::new()));
        let mut chunk = vec![0; bounded::CHUNK_BYTES];
        while streams.iter().any(|(pipe, _)| pipe.is_some()) {
            let pipes = streams.iter().filter_map(|(pipe, _)| pipe.as_ref());
            let ready = readable(pipes, self.time_left(started)?).map_err(|it| self.failed(it))?;
            let open = streams.iter_mut().filter(|(pipe, _)| pipe.is_some());
            for ((pipe, bytes), _) in open.zip(ready).filter(|(_, is_ready)| *is_ready) {
                let read = pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk));
                match read.map_err(|cause| self.failed(cause))? {
                    0 => *pipe = None,
                    len if bounded::append(bytes, &chunk[..len], MOST_OUTPUT) => {}
                    _ => return Err(ProgramError::Endless(self.name.clone())),
                }
            }
        }
        Ok(streams.map(|(_, bytes)| {
            String::from_utf8(bytes).unwrap_or_else(|mixed| lossy(mixed.as_bytes()).into())
        }))
    }

    fn wait(&self, child: &mut Child, started: Instant) -> Result<ExitStatus, ProgramError> {
        loop {
            if let Some(status) = child.try_wait().map_err(|cause| self.failed(cause))? {
                return Ok(status);
            }
            let pause = (started.elapsed() / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            thread::sleep(pause.min(self.time_left(started)?));
        }
    }

    fn time_left(&self, started: Instant) -> Result<Duration, ProgramError> {
        (self.patience.checked_sub(started.elapsed()))
            .ok_or_else(|| ProgramError::TimedOut(self.name.clone(), self.patience))
    }

    fn failed(&self, cause: io::Error) -> ProgramError {
        ProgramError::Start(self.name.clone(), cause)
    }
}

/// Waits for any of `pipes`, and says of each whether a read would return at once.
fn readable<'a>(pipes: impl Iterator<Item = &'a File>, limit: Duration) -> io::Result<Vec<bool>> {
    // Some systems take no timeout beyond 24 days, and the caller asks again.
    let limit = Timespec::try_from(limit.min(PATIENCE)).map_err(io::Error::other)?;
    let mut watched = Vec::from_iter(pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)));
    match poll(&mut watched, Some(&limit)) {
        Ok(_) | Err(Errno::INTR) => Ok(watched.iter().map(|it| !it.revents().is_empty()).collect()),
        Err(cause) => Err(cause.into()),
    }
}

impl Reply {
    /// On one line.
    pub fn complaint(&self) -> String {
        const MOST_WORDS: usize = 10_000;
        let mut streams = [&self.stderr, &self.stdout].into_iter();
        match streams.find(|text| !text.trim().is_empty()) {
            Some(text) => Vec::from_iter(text.split_whitespace().take(MOST_WORDS)).join(" "),
            None => self.status.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Program {
        Program::new("sh").unwrap().args(["-c", script])
    }

    #[test]
    fn both_streams_are_read_however_much_each_holds() {
        let script = "head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero; exit 3";
        let reply = shell(script).reply().unwrap();
        let sizes = (reply.stdout.len(), reply.stderr.len());
        assert_eq!((sizes, reply.status.code()), ((200_000, 300_000), Some(3)));
    }

    #[test]
    fn a_program_that_does_not_end_is_stopped_even_with_its_output_closed() {
        for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
            let reply = shell(script).patience(Duration::from_millis(50)).reply();
            assert!(matches!(reply, Err(ProgramError::TimedOut(..))), "{script}");
        }
    }
}
