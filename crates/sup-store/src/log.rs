//! The files of the log: lines are appended to `state/log`, which moves to `log.1` when full.

use std::fs::{self, File};
use std::io::{self, BufRead, Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

pub const FILES: usize = 4;
const FILE_SIZE: u64 = 8 << 20;

pub fn path(state: &Path, age: usize) -> PathBuf {
    match age {
        0 => state.join("log"),
        _ => state.join(format!("log.{age}")),
    }
}

/// So that no run pushes out its own start, or all that came before it. Its last file takes the rest.
const MOST_ROTATIONS: usize = FILES - 2;

/// Takes the lines of one run.
pub(crate) fn append(state: &Path, lines: impl BufRead) -> io::Result<()> {
    append_within(state, lines, FILE_SIZE)
}

pub fn append_within(state: &Path, mut lines: impl BufRead, file_size: u64) -> io::Result<()> {
    let (mut batch, mut rotations) = (Vec::new(), 0);
    loop {
        batch.clear();
        (&mut lines).take(FILE_SIZE / 8).read_to_end(&mut batch)?;
        lines.read_until(b'\n', &mut batch)?;
        if batch.is_empty() {
            return Ok(());
        }
        append_batch(state, &batch, file_size, &mut rotations)?;
    }
}

fn append_batch(
    state: &Path,
    mut lines: &[u8],
    file_size: u64,
    rotations: &mut usize,
) -> io::Result<()> {
    while !lines.is_empty() {
        let mut options = File::options();
        let options = options.read(true).append(true).create(true).mode(0o600);
        let mut file = options.open(path(state, 0))?;
        let size = end_torn_line(&mut file)?;
        let room = usize::try_from(file_size.saturating_sub(size)).unwrap_or(usize::MAX);
        let fitting = lines[..room.min(lines.len())]
            .iter()
            .rposition(|&byte| byte == b'\n');
        let length = match fitting {
            _ if *rotations == MOST_ROTATIONS => lines.len(),
            Some(last) => last + 1,
            // A line longer than a whole file has one to itself.
            None if size == 0 => (lines.split_inclusive(|&byte| byte == b'\n').next())
                .map_or(lines.len(), <[u8]>::len),
            None => 0,
        };
        let (now, later) = lines.split_at(length);
        file.write_all(now)?;
        file.sync_data()?;
        if !later.is_empty() {
            rotate(state)?;
            *rotations += 1;
        }
        lines = later;
    }
    Ok(())
}

/// Keeps half a line from spoiling the next one. Returns the file's size.
fn end_torn_line(file: &mut File) -> io::Result<u64> {
    let (size, mut last) = (file.metadata()?.len(), [b'\n']);
    if size > 0 {
        file.read_exact_at(&mut last, size - 1)?;
    }
    if last == [b'\n'] {
        return Ok(size);
    }
    file.write_all(b"\n").map(|()| size + 1)
}

fn rotate(state: &Path) -> io::Result<()> {
    let present = (0..FILES - 1)
        .rev()
        .filter(|&age| path(state, age).exists());
    present
        .into_iter()
        .try_for_each(|age| fs::rename(path(state, age), path(state, age + 1)))
}
