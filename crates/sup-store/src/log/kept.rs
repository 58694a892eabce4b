//! `log.kept`: the locks, grants and commands of files that have been dropped.

use std::cell::Cell;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use sup_policy::audit::{Entry, with_serials};

use super::file::{KEPT, open_to_append, path};
use super::read::Reader;

/// Removes the oldest file, which has that `age`, once its lasting entries are safe.
pub fn drop_file(state: &Path, age: usize) -> io::Result<()> {
    let lines = lasting_lines(state, age)?;
    match keep(state, &lines) {
        // The file's own room is what they need.
        Err(cause) if cause.kind() == io::ErrorKind::StorageFull => {
            fs::remove_file(path(state, age))?;
            keep(state, &lines)
        }
        kept => kept.and_then(|()| fs::remove_file(path(state, age))),
    }
}

fn lasting_lines(state: &Path, age: usize) -> io::Result<Vec<u8>> {
    let failure = Cell::new(None);
    let entries = |reader: Reader, is_dropped: bool| {
        let lines = reader.map_while(|line| line.map_err(|cause| failure.set(Some(cause))).ok());
        lines.filter_map(move |line| Some((is_dropped, Entry::parse(&line.bytes)?)))
    };
    // The serial of its last entries may be in a newer file.
    let all = entries(Reader::open(state, age..age + 1, false)?, true)
        .chain(entries(Reader::open(state, 0..age, false)?, false));
    let (mut lines, mut last_change) = (Vec::new(), None);
    for (_, entry) in with_serials(all).take_while(|it| it.0) {
        match entry.kind().is_lasting() {
            true => entry.write(&mut lines)?,
            false => last_change = Some(entry),
        }
    }
    (last_change.iter()).try_for_each(|it| it.last_dropped().write(&mut lines))?;
    failure.take().map_or(Ok(lines), Err)
}

fn keep(state: &Path, lines: &[u8]) -> io::Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let (mut file, _) = open_to_append(&state.join(KEPT))?;
    file.write_all(lines)?;
    file.sync_data()
}
