//! Reading the log, from its start or from a place in it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sup_io::atomic_file::if_there;

use super::file::{KEPT, path};

/// Between two lines. The default is the start of the log.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogPlace {
    /// The checksum of a rotating file's first line. Its name changes, and its inode is used again.
    file: Option<u32>,
    offset: u64,
}

pub struct Line {
    pub bytes: Vec<u8>,
    pub end: LogPlace,
}

/// Gives the lines, oldest first.
pub struct Reader {
    /// Newest first.
    files: Vec<(LogPlace, BufReader<File>)>,
}

impl Reader {
    /// Of the `ages` that are given, and with `log.kept` before them if `with_kept`.
    pub fn open(state: &Path, ages: Range<usize>, with_kept: bool) -> io::Result<Self> {
        let (mut files, mut inodes) = (Vec::new(), Vec::new());
        // Newest first, so that a rotation meanwhile shows a file twice and hides none.
        for age in ages {
            let Some(file) = if_there(File::open(path(state, age)))? else {
                continue;
            };
            let inode = file.metadata()?.ino();
            let (mut lines, mut first) = (BufReader::new(file), Vec::new());
            lines.read_until(b'\n', &mut first)?;
            lines.rewind()?;
            if !inodes.contains(&inode) {
                inodes.push(inode);
                let file = Some(crc32fast::hash(&first));
                files.push((LogPlace { file, offset: 0 }, lines));
            }
        }
        if with_kept && let Some(kept) = if_there(File::open(state.join(KEPT)))? {
            files.push((LogPlace::default(), BufReader::new(kept)));
        }
        Ok(Self { files })
    }

    /// False, and it stays at the start, if the log no longer has that place.
    pub fn skip_to(&mut self, place: LogPlace) -> io::Result<bool> {
        let Some(found) = self.files.iter().position(|it| it.0.file == place.file) else {
            return Ok(place == LogPlace::default());
        };
        let (start, lines) = &mut self.files[found];
        if lines.get_ref().metadata()?.len() < place.offset {
            return Ok(false);
        }
        lines.seek(SeekFrom::Start(place.offset))?;
        *start = place;
        self.files.truncate(found + 1);
        Ok(true)
    }
}

impl Iterator for Reader {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let ((end, lines), mut bytes) = (self.files.last_mut()?, Vec::new());
            if let Err(cause) = lines.read_until(b'\n', &mut bytes) {
                self.files.clear();
                return Some(Err(cause));
            }
            end.offset += bytes.len() as u64;
            // One without its end is being written, or was torn.
            if bytes.pop() == Some(b'\n') {
                return Some(Ok(Line { bytes, end: *end }));
            }
            self.files.pop();
        }
    }
}
