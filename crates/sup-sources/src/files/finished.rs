//! Reads a file once the program that writes it has finished. Half a map looks like a whole one.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use humantime::format_duration;
use sup_io::bounded::Bound;
use sup_io::writers::is_open_for_writing;

const PATIENCE: Duration = Duration::from_secs(5);
/// How long a file must have stood still, for a writer that opens it anew for each line.
const REST: Duration = Duration::from_millis(25);
/// The same for one that is empty or ends in mid-line, as an editor may also have left it.
const LONG_REST: Duration = Duration::from_millis(500);

pub fn read(path: &Path, bound: Bound) -> io::Result<Vec<u8>> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(bytes) = read_unless_written(path, bound)? {
            return Ok(bytes);
        }
        if Instant::now() >= deadline {
            let why = format!(
                "another program is still writing it after {}, so it may be cut short. \
                 Have that program write to another name, close the file and rename it",
                format_duration(PATIENCE)
            );
            return Err(io::Error::new(ErrorKind::TimedOut, why));
        }
        sleep(REST);
    }
}

fn read_unless_written(path: &Path, bound: Bound) -> io::Result<Option<Vec<u8>>> {
    // It is the open file that is watched, since a rename over its name does it no harm.
    let file = File::open(path)?;
    let before = file.metadata()?;
    if is_open_for_writing(&file) {
        return Ok(None);
    }
    let bytes = bound.read_file(path)?;
    let rest = match bytes[..] {
        [.., b'\n' | b'\r'] | [.., b'\n', 0] => REST,
        _ => LONG_REST,
    };
    sleep(rest.saturating_sub(before.modified()?.elapsed().unwrap_or_default()));
    let state = |it: &Metadata| (it.len(), it.modified().ok());
    Ok((state(&file.metadata()?) == state(&before)).then_some(bytes))
}
