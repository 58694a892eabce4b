//! What is in a site's `SUP_DIR`, for tests of what a run leaves behind.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::{Outcome, Site};

/// Enough of a file or folder to tell whether it was touched.
#[derive(Debug, PartialEq, Eq)]
pub struct FileState {
    pub mode: u32,
    pub inode: u64,
    /// Empty for a folder.
    pub bytes: Vec<u8>,
}

impl Site {
    /// `var` and all that is under it, by path from the top of the site.
    pub fn files(&self) -> BTreeMap<String, FileState> {
        let mut files = BTreeMap::new();
        collect(&self.path(""), "var", &mut files);
        files
    }

    /// Asserts that `run` leaves every file as it was, but for the record of runs.
    #[track_caller]
    pub fn unchanged_by(&self, run: impl FnOnce(&Self) -> Outcome) -> Outcome {
        let files = || {
            let mut files = self.files();
            for record in [
                "state/last-run.json",
                "state/turns",
                "runs.json",
                "sync-mark",
            ] {
                files.remove(&format!("var/{record}"));
            }
            files
        };
        let before = files();
        let outcome = run(self);
        assert!(files() == before, "files were changed by {outcome}");
        outcome
    }

    /// Asserts that `run` leaves every file as it was, even the record of runs.
    #[track_caller]
    pub fn untouched_by(&self, run: impl FnOnce(&Self) -> Outcome) -> Outcome {
        let before = self.files();
        let outcome = run(self);
        assert!(self.files() == before, "files were changed by {outcome}");
        outcome
    }

    /// Asserts that a sync exits 1 in an orderly way, and that the cache before it stays.
    #[track_caller]
    pub fn failing_sync(&self) -> Outcome {
        assert!(self.cache().exists(), "there is no old cache to keep");
        let outcome = self.unchanged_by(Self::sync);
        outcome.exits(1).never_shows("panic")
    }
}

fn collect(top: &Path, name: &str, files: &mut BTreeMap<String, FileState>) {
    let path = top.join(name);
    let Ok(metadata) = path.symlink_metadata() else {
        return;
    };
    let bytes = metadata.is_file().then(|| fs::read(&path).unwrap());
    let state = FileState {
        mode: metadata.mode() & 0o7777,
        inode: metadata.ino(),
        bytes: bytes.unwrap_or_default(),
    };
    files.insert(name.into(), state);
    if metadata.is_dir() {
        for child in fs::read_dir(path).unwrap() {
            let child = child.unwrap().file_name();
            collect(top, &format!("{name}/{}", child.display()), files);
        }
    }
}
