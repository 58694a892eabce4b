//! The number of the last change that was acknowledged, in a file apart from the database. Without
//! its write-ahead log a database is still sound, only older, so it cannot show that loss itself.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use sup_io::atomic_file::{if_there, remove_if_there, sync_folder};
use tracing::warn;

const FILE: &str = "pushes-acknowledged";
/// A read may meet a write halfway.
const READS: usize = 3;

pub struct Acknowledged(PathBuf);

/// Always of one length, and within one sector, so that it can be written in place.
fn line(number: i64) -> String {
    let checksum = crc32fast::hash(&number.to_le_bytes());
    format!("{number:020} {checksum:08x}\n")
}

impl Acknowledged {
    pub fn beside(database: &Path) -> Self {
        Self(database.with_file_name(FILE))
    }

    pub fn bytes(&self) -> io::Result<Vec<u8>> {
        Ok(if_there(fs::read(&self.0))?.unwrap_or_else(|| line(0).into()))
    }

    /// 0 if it is not known, as after release 0.1.0 or on a new host.
    pub fn read(&self) -> io::Result<i64> {
        for _ in 0..READS {
            let bytes = self.bytes()?;
            let text = String::from_utf8_lossy(&bytes);
            let number = text.split(' ').next().and_then(|it| it.parse().ok());
            if let Some(number) = number.filter(|&it| line(it) == text) {
                return Ok(number);
            }
        }
        warn!(
            "{} is damaged, so until the next push SUP cannot tell whether any were lost",
            self.0.display()
        );
        Ok(0)
    }

    /// Unless it `must_last`, a power cut may leave an earlier number, which raises no false alarm.
    pub fn write(&self, number: i64, must_last: bool) -> io::Result<()> {
        let (mut options, line) = (File::options(), line(number));
        let file = options.write(true).create(true).mode(0o600).open(&self.0)?;
        let is_new = file.metadata()?.len() != line.len() as u64;
        file.write_all_at(line.as_bytes(), 0)?;
        if is_new {
            file.set_len(line.len() as u64)?;
            file.sync_all()?;
            sync_folder(&self.0.with_file_name("."))?;
        } else if must_last {
            file.sync_data()?;
        }
        Ok(())
    }

    pub fn forget(&self) -> io::Result<()> {
        remove_if_there(&self.0)
    }
}
