//! Folders that release 0.1.0 wrote, from `tests/tests/formats/samples/state-0`.

use std::fs;
use std::path::Path;

use crate::host::Host;
use crate::{Site, artifacts};

/// Each file of a sample, by its path from the sample's top.
pub fn files(sample: &str) -> Vec<(String, Vec<u8>)> {
    fn collect(folder: &Path, prefix: &str, files: &mut Vec<(String, Vec<u8>)>) {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = format!("{prefix}{}", entry.file_name().display());
            match entry.file_type().unwrap().is_dir() {
                true => collect(&entry.path(), &format!("{name}/"), files),
                false => files.push((name, fs::read(entry.path()).unwrap())),
            }
        }
    }
    let samples = artifacts::checkout().join("tests/tests/formats/samples/state-0");
    let mut files = Vec::new();
    collect(&samples.join(sample), "", &mut files);
    files
}

impl Site {
    pub fn with_released_state(self, sample: &str) -> Self {
        for (path, bytes) in files(sample) {
            self.write(&path, bytes);
        }
        self
    }
}

impl Host {
    /// The sample's `var` is SUP's folder. Its other files go to the same paths from `/`.
    pub fn restore_released_state(&self, sample: &str) -> &Self {
        for (path, bytes) in files(sample) {
            match path.strip_prefix("var/") {
                Some(path) => self.write(&format!("/var/lib/sup/{path}"), bytes),
                None => self.write(&format!("/{path}"), bytes),
            };
        }
        self
    }
}
