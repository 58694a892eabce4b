//! One file of the log.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Those that rotate.
pub const FILES: usize = 4;
pub const KEPT: &str = "log.kept";

pub fn path(state: &Path, age: usize) -> PathBuf {
    match age {
        0 => state.join("log"),
        _ => state.join(format!("log.{age}")),
    }
}

/// With its size. Half a line at its end is ended, so that it does not spoil the next.
pub fn open_to_append(path: &Path) -> io::Result<(File, u64)> {
    let mut options = File::options();
    let options = options.read(true).append(true).create(true).mode(0o600);
    let mut file = options.open(path)?;
    let (size, mut last) = (file.metadata()?.len(), [b'\n']);
    if size > 0 {
        file.read_exact_at(&mut last, size - 1)?;
    }
    if last == [b'\n'] {
        return Ok((file, size));
    }
    file.write_all(b"\n").map(|()| (file, size + 1))
}
