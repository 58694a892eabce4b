//! Running another program: never through a shell, never for ever, and without this process's
//! environment, which may hold the source's secrets.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;
use std::{env, io};

use futures_util::future::try_join3;
use sup_io::bounded;
use sup_io::size::ByteSize;
use sup_io::text::{Printable, lossy};
use tokio::io::{AsyncRead, AsyncReadExt};

const PATIENCE: Duration = Duration::from_secs(30);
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
    command: tokio::process::Command,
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
        let mut command = tokio::process::Command::new(file);
        let variables = PASSED_ON.map(|name| Some((name, env::var_os(name)?)));
        command.env_clear().envs(variables.into_iter().flatten());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.stdin(Stdio::null()).kill_on_drop(true);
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
        let failed = |cause| ProgramError::Start(self.name.clone(), cause);
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().build().map_err(failed)?;
        let run = async {
            let mut child = self.command.spawn().map_err(failed)?;
            let stdout = drain(child.stdout.take(), &self.name);
            let stderr = drain(child.stderr.take(), &self.name);
            let status = async { child.wait().await.map_err(failed) };
            tokio::time::timeout(self.patience, try_join3(status, stdout, stderr))
                .await
                .map_err(|_| ProgramError::TimedOut(self.name.clone(), self.patience))?
        };
        let (status, stdout, stderr) = runtime.block_on(run)?;
        Ok(Reply {
            status,
            stdout,
            stderr,
        })
    }

    /// Its standard output, if it succeeds.
    pub fn output(mut self) -> Result<String, ProgramError> {
        match self.reply()? {
            reply if reply.status.success() => Ok(reply.stdout),
            reply => Err(ProgramError::Failed(self.name, reply.complaint())),
        }
    }
}

async fn drain(stream: Option<impl AsyncRead + Unpin>, name: &str) -> Result<String, ProgramError> {
    let (mut bytes, mut chunk) = (Vec::new(), vec![0; bounded::CHUNK_BYTES]);
    let failed = |cause| ProgramError::Start(name.into(), cause);
    if let Some(mut stream) = stream {
        while let len @ 1.. = stream.read(&mut chunk).await.map_err(failed)? {
            if !bounded::append(&mut bytes, &chunk[..len], MOST_OUTPUT) {
                return Err(ProgramError::Endless(name.into()));
            }
        }
    }
    Ok(String::from_utf8(bytes).unwrap_or_else(|mixed| lossy(mixed.as_bytes()).into()))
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
