//! A snapshot as a file, which may be on NFS or in the folder of a web server.

use std::fs::{File, TryLockError};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{Mode, OFlags};
use sup_io::atomic_file::{Draft, if_there, make_dir};
use sup_io::size::ByteSize;

use super::ask::{Ask, Download, Replacing};
use crate::error::{Flaw, SnapshotError};
use crate::validator::{Validator, tag_of_file};

/// A serial is a second ahead of the clock, and a node relies on a date once it is two seconds old.
const BACKDATING: u64 = 3;

pub fn read(path: &Path, ask: Ask<'_>, limit: ByteSize) -> Result<Download, SnapshotError> {
    let failed = |cause| SnapshotError::Io("read", path.display().to_string(), cause);
    // Non-blocking, in case somebody has put a FIFO there.
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let opened = rustix::fs::open(path, flags, Mode::empty()).map_err(io::Error::from);
    let Some(file) = if_there(opened).map_err(failed)?.map(File::from) else {
        return Ok(Download::Missing);
    };
    let metadata = file.metadata().map_err(failed)?;
    let (validator, size) = (Some(Validator::Tag(tag_of_file(&metadata))), metadata.len());
    if ask.known() == validator.as_ref() {
        return Ok(Download::Unchanged);
    }
    let wanted = match ask.first_bytes() {
        Some(first) => size.min(first as u64),
        _ if size <= limit.bytes() as u64 => size,
        _ => {
            let place = path.display().to_string();
            return Err(SnapshotError::Flawed(place, Flaw::TooLarge(limit)));
        }
    };
    let mut bytes = Vec::with_capacity(usize::try_from(wanted).unwrap_or_default());
    file.take(wanted).read_to_end(&mut bytes).map_err(failed)?;
    Ok(Download::Found {
        bytes,
        size,
        validator,
    })
}

pub fn write(
    path: &Path,
    bytes: &[u8],
    serial: u64,
    replacing: Replacing<'_>,
) -> Result<(), SnapshotError> {
    let failed = |cause| SnapshotError::Io("write", path.display().to_string(), cause);
    let folder = path.parent().unwrap_or(path);
    let folder = make_dir(folder, 0o755)
        .and_then(|()| File::open(folder))
        .map_err(failed)?;
    // NFS locks no folder. The check below then leaves a moment's gap, and the loser's next run tells.
    if let Err(TryLockError::WouldBlock) = folder.try_lock() {
        return Err(SnapshotError::Overtaken(path.display().to_string()));
    }
    let before = path.metadata().and_then(|file| file.modified()).ok();
    let date = |file: &File| file.set_modified(date_for(serial, before));
    let draft = Draft::write_shared_with(path, bytes, 0o644, date).map_err(failed)?;
    // Only an `open` makes NFS ask the server.
    let current = match read(path, Ask::Start(None), ByteSize::kibibytes(1))? {
        Download::Found { validator, .. } => validator,
        _ => None,
    };
    if matches!(replacing, Replacing::Seen(seen) if seen != current.as_ref()) {
        return Err(SnapshotError::Overtaken(path.display().to_string()));
    }
    draft
        .commit()
        .and_then(|()| folder.sync_all())
        .map_err(failed)
}

/// A web server tells versions apart by their time in whole seconds, so each gets a later one. The
/// serial gives that even after the clock was set back and the last file removed.
fn date_for(serial: u64, before: Option<SystemTime>) -> SystemTime {
    // Not every file system can hold a later date.
    let by_serial = match u32::try_from(serial.saturating_sub(BACKDATING)) {
        Ok(second) => UNIX_EPOCH + Duration::from_secs(second.into()),
        Err(_) => SystemTime::now(),
    };
    let after_last = before.and_then(|time| time.checked_add(Duration::from_secs(1)));
    after_last.map_or(by_serial, |time| time.max(by_serial))
}
