//! nscd answers before any module, so it must forget what it knows when the cache changes.

use std::io;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const SOCKET: &str = "/var/run/nscd/socket";
const TABLES: [&str; 3] = ["passwd", "group", "netgroup"];
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
#[error(
    "nscd may go on giving old answers: `nscd -i {table}` failed: {cause}. The next run tries again"
)]
pub struct NscdError {
    table: &'static str,
    cause: io::Error,
}

/// Does nothing unless nscd runs, and this is root, whom alone it obeys.
pub fn invalidate() -> Result<(), NscdError> {
    if !rustix::process::geteuid().is_root() || UnixStream::connect(SOCKET).is_err() {
        return Ok(());
    }
    (TABLES.into_iter())
        .try_for_each(|table| forget(table).map_err(|cause| NscdError { table, cause }))
}

fn forget(table: &str) -> io::Result<()> {
    let start = |program| {
        let mut nscd = Command::new(program);
        nscd.args(["-i", table])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // The environment may hold the source's secrets.
        nscd.env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        nscd.spawn()
    };
    // cron's PATH has no sbin.
    let mut child = start("nscd").or_else(|_| start("/usr/sbin/nscd"))?;
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(io::Error::other(status.to_string())),
            None => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    child.kill()?;
    child.wait()?;
    Err(io::ErrorKind::TimedOut.into())
}
