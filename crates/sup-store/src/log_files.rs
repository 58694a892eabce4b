//! Reading the log, the entry for a snapshot, and dropping the older files.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use jiff::Timestamp;
use sup_io::atomic_file::if_there;
use sup_io::text::lossy;
use sup_policy::audit::snapshot_line;

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::log::{self, FILES, Reader, path};
use crate::writer::Writer;

/// More than the longest line.
const TAIL: u64 = 256 << 10;

impl Store {
    pub fn log_path(&self) -> PathBuf {
        path(&self.state_dir(), 0)
    }

    pub fn has_rotated_log(&self) -> bool {
        path(&self.state_dir(), 1).exists()
    }

    /// It takes no lock.
    pub fn log_reader(&self) -> io::Result<Reader> {
        Reader::open(&self.state_dir(), 0..FILES, true)
    }

    /// Oldest first.
    pub fn log_lines(
        &self,
    ) -> Result<impl Iterator<Item = Result<Vec<u8>, StoreError>>, StoreError> {
        let path = self.log_path();
        let reader = self.log_reader().map_err(failed("read", &path))?;
        Ok(reader.map(move |line| Ok(line.map_err(failed("read", &path))?.bytes)))
    }

    /// Holds how much of the log has been sent on. It has a lock of its own, so that no slow socket
    /// keeps the folder's.
    pub fn log_sent(&self, create: bool) -> io::Result<Option<File>> {
        let mut options = File::options();
        let options = options.read(true).write(true).create(create).mode(0o600);
        if_there(options.open(self.state_dir().join("log-sent")))
    }
}

impl Writer {
    /// Notes that the snapshot which is now in place carries all that has been logged.
    pub fn log_snapshot(&self, serial: u64) {
        let _lock = self.lock_briefly();
        let append = || {
            let Some(mut file) = if_there(File::open(self.store.log_path()))? else {
                return Ok(());
            };
            let (mut tail, mut line) = (Vec::new(), Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
            file.read_to_end(&mut tail)?;
            let entry = snapshot_line(&lossy(&tail), serial, Timestamp::now());
            entry.iter().try_for_each(|it| it.write(&mut line))?;
            log::append(&self.state_dir(), &line[..])
        };
        self.warn_if_unfiled(append());
    }

    /// Frees the room of the older files that rotate, and gives how many went.
    pub fn remove_old_logs(&self) -> Result<usize, StoreError> {
        let (state, mut removed) = (self.state_dir(), 0);
        for age in (1..FILES).rev().filter(|&age| path(&state, age).exists()) {
            log::drop_file(&state, age).map_err(failed("remove", &path(&state, age)))?;
            removed += 1;
        }
        Ok(removed)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::log::{LogPlace, append_within};

    #[test]
    fn the_oldest_lines_make_way_and_no_file_outgrows_its_size() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::at(dir.path().into());
        let state = store.state_dir();
        fs::create_dir(&state).unwrap();
        let lines = Vec::from_iter((100..200).map(|n| format!("{n}\n")));
        for run in lines.chunks(7) {
            append_within(&state, run.concat().as_bytes(), 22).unwrap();
        }
        let sizes = fs::read_dir(&state).unwrap();
        let sizes = Vec::from_iter(sizes.map(|file| file.unwrap().metadata().unwrap().len()));
        assert_eq!(sizes, [20; FILES]);
        let kept = Vec::from_iter(store.log_lines().unwrap().map(Result::unwrap));
        let newest = (180..200).map(|n| n.to_string().into_bytes());
        assert_eq!(kept, Vec::from_iter(newest));
    }

    #[test]
    fn a_run_larger_than_the_log_is_kept_whole_with_the_run_before_it() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::at(dir.path().into());
        fs::create_dir(store.state_dir()).unwrap();
        let lines = Vec::from_iter((100..200).map(|n| format!("{n}\n")));
        for run in [&lines[..3], &lines[3..]] {
            append_within(&store.state_dir(), run.concat().as_bytes(), 22).unwrap();
        }
        assert_eq!(store.log_lines().unwrap().count(), 100);
    }

    fn line(generation: u32, rest: &str) -> String {
        format!("{{\"time\":\"t\",\"generation\":{generation},\"by\":\"sync\",{rest}}}\n")
    }

    #[test]
    fn a_lock_and_its_serial_outlast_any_number_of_changes() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::at(dir.path().into());
        let writer = store.wait_for_lock().unwrap();
        let append = |line: String| append_within(&store.state_dir(), line.as_bytes(), 99).unwrap();
        let lock = r#""kind":"override","event":"locked","name":"ann","awaits_serial":true"#;
        append(line(1, lock));
        append(line(1, r#""kind":"snapshot","serial":7"#));
        (2..9).for_each(|it| append(line(it, r#""kind":"user""#)));
        writer.remove_old_logs().unwrap();
        let lines = store.log_lines().unwrap().map(Result::unwrap);
        let lines = Vec::from_iter(lines.map(|it| String::from_utf8(it).unwrap() + "\n"));
        let kept = r#""kind":"override","event":"locked","name":"ann","serial":7"#;
        assert_eq!(lines[0], line(1, kept));
        assert!(lines[lines.len() - 2].contains(r#"7,"by":"sync","kind":"run","event":"dropped""#));
    }

    #[test]
    fn a_place_follows_its_file_until_that_is_dropped() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store::at(dir.path().into());
        fs::create_dir(store.state_dir()).unwrap();
        let append = |n| append_within(&store.state_dir(), format!("{n}\n").as_bytes(), 8).unwrap();
        let next = |place: LogPlace| {
            let mut reader = store.log_reader().unwrap();
            let is_found = reader.skip_to(place).unwrap();
            (is_found, reader.next().unwrap().unwrap())
        };
        append(100);
        let place = next(LogPlace::default()).1.end;
        (101..108).for_each(append);
        let (is_found, line) = next(place);
        assert_eq!((is_found, &line.bytes[..]), (true, &b"101"[..]));
        append(108);
        let (is_found, line) = next(place);
        assert_eq!((is_found, &line.bytes[..]), (false, &b"102"[..]));
    }
}
