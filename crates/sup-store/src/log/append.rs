//! Appending, and making room.

use std::fs;
use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use super::file::{FILES, open_to_append, path};
use super::kept::drop_file;

const FILE_SIZE: u64 = 8 << 20;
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
        let is_last = lines.fill_buf()?.is_empty();
        append_batch(state, &batch, is_last, file_size, &mut rotations)?;
        if is_last {
            return Ok(());
        }
    }
}

fn append_batch(
    state: &Path,
    mut lines: &[u8],
    is_last: bool,
    file_size: u64,
    rotations: &mut usize,
) -> io::Result<()> {
    while !lines.is_empty() {
        let (mut file, size) = open_to_append(&path(state, 0))?;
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
        if is_last || !later.is_empty() {
            file.sync_data()?;
        }
        if !later.is_empty() {
            rotate(state)?;
            *rotations += 1;
        }
        lines = later;
    }
    Ok(())
}

fn rotate(state: &Path) -> io::Result<()> {
    if path(state, FILES - 1).exists() && path(state, FILES - 2).exists() {
        drop_file(state, FILES - 1)?;
    }
    let present = (0..FILES - 1)
        .rev()
        .filter(|&age| path(state, age).exists());
    present
        .into_iter()
        .try_for_each(|age| fs::rename(path(state, age), path(state, age + 1)))
}
