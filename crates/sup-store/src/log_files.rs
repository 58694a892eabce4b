//! Reading the log, and dropping its older files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;

use sup_io::atomic_file::if_there;

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::log::{FILES, path};
use crate::writer::Writer;

impl Store {
    /// Oldest first. It takes no lock.
    pub fn log_lines(
        &self,
    ) -> Result<impl Iterator<Item = Result<Vec<u8>, StoreError>>, StoreError> {
        let (mut files, mut inodes) = (Vec::new(), Vec::new());
        // Newest first, so that a rotation meanwhile shows a file twice and hides none.
        for path in (0..FILES).map(|age| path(&self.state_dir(), age)) {
            let file = match File::open(&path) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                opened => opened.map_err(failed("read", &path))?,
            };
            let inode = file.metadata().map_err(failed("examine", &path))?.ino();
            if !inodes.contains(&inode) {
                inodes.push(inode);
                files.push((path, file));
            }
        }
        Ok(files.into_iter().rev().flat_map(|(path, file)| {
            let lines = BufReader::new(file).split(b'\n');
            lines.map(move |line| line.map_err(|cause| failed("read", &path)(cause)))
        }))
    }
}

impl Writer {
    /// Frees the room of all but the newest file, and gives how many went.
    pub fn remove_old_logs(&self) -> Result<usize, StoreError> {
        let mut removed = 0;
        for path in (1..FILES).rev().map(|age| path(&self.state_dir(), age)) {
            let outcome = if_there(fs::remove_file(&path)).map_err(failed("remove", &path))?;
            removed += usize::from(outcome.is_some());
        }
        Ok(removed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::log::append_within;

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
}
