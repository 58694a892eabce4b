//! nscd answers before any module, so it must forget what it knows when the cache changes.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use sup_io::subprocess::{Program, ProgramError};

const SOCKET: &str = "/var/run/nscd/socket";
const TABLES: [&str; 3] = ["passwd", "group", "netgroup"];
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
#[error(
    "nscd may go on giving old answers: `nscd -i {table}` failed: {cause}. The next run tries again"
)]
pub struct NscdError {
    table: &'static str,
    cause: ProgramError,
}

pub fn is_running() -> bool {
    UnixStream::connect(SOCKET).is_ok()
}

/// Does nothing unless nscd runs, and this is root, whom alone it obeys.
pub fn invalidate() -> Result<(), NscdError> {
    if !sup_io::host::is_root() || !is_running() {
        return Ok(());
    }
    (TABLES.into_iter())
        .try_for_each(|table| forget(table).map_err(|cause| NscdError { table, cause }))
}

fn forget(table: &str) -> Result<(), ProgramError> {
    let nscd = Program::new("nscd")?.args(["-i", table]);
    nscd.patience(PATIENCE).output().map(drop)
}
