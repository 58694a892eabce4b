//! Replacing a set of maps. SUP knows its own by their first line, so it needs no record of them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sup_io::atomic_file::{Draft, make_dir, remove_if_there};
use sup_policy::automount::MapFile;

use crate::folder::Store;

/// autofs runs a map that is executable.
const MODE: u32 = 0o644;
/// Each draft holds a file open.
const MOST_DRAFTS: usize = 256;

#[derive(Debug, thiserror::Error)]
#[error("cannot replace {}: {}. Check its folder's permissions and free space", .0.display(), .1)]
pub struct FileError(PathBuf, io::Error);

fn failed(path: &Path) -> impl FnOnce(io::Error) -> FileError + use<> {
    let path = path.into();
    |cause| FileError(path, cause)
}

pub struct Keeper {
    heading: String,
}

pub struct Changes {
    to_write: Vec<MapFile>,
    to_remove: Vec<PathBuf>,
}

impl Keeper {
    pub fn new(store: &Store, section: &str) -> Self {
        let folder = store.folder_in_heading();
        let heading =
            format!("# SUP rewrites this file for {section} from the cache in {folder}.\n");
        Self { heading }
    }

    pub fn owns(&self, path: &Path) -> bool {
        let mut start = vec![0; self.heading.len()];
        let mut read = || File::open(path)?.read_exact(&mut start);
        path.is_file() && read().is_ok() && start == self.heading.as_bytes()
    }

    pub fn finds_foreign(&self, path: &Path) -> bool {
        path.symlink_metadata().is_ok() && !self.owns(path)
    }

    pub fn own_files_in(&self, folder: &Path) -> Vec<PathBuf> {
        let found = fs::read_dir(folder).into_iter().flatten().flatten();
        let found = found.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"auto."));
        let mut own = Vec::from_iter(found.map(|it| it.path()).filter(|it| self.owns(it)));
        own.sort();
        own
    }

    /// Those of the `present` files that are not wanted are to go, in that order.
    pub fn compare(&self, mut wanted: Vec<MapFile>, present: Vec<PathBuf>) -> Changes {
        let mut to_remove = present;
        to_remove.retain(|path| !wanted.iter().any(|it| it.path == *path));
        wanted.retain_mut(|file| {
            file.text.insert_str(0, &self.heading);
            let is_sealed = |it: fs::Metadata| it.is_file() && it.mode() & 0o7777 == MODE;
            !(file.path.symlink_metadata().is_ok_and(is_sealed)
                && fs::read(&file.path).is_ok_and(|it| it == file.text.as_bytes()))
        });
        Changes {
            to_write: wanted,
            to_remove,
        }
    }
}

impl Changes {
    pub fn needs_reload(&self) -> bool {
        !self.to_remove.is_empty() || self.to_write.iter().any(MapFile::needs_reload)
    }

    pub fn list(&self) -> impl Iterator<Item = String> {
        let written = (self.to_write.iter()).map(|it| format!("write {}", it.path.display()));
        written.chain((self.to_remove.iter()).map(|it| format!("remove {}", it.display())))
    }

    pub fn make(&self) -> Result<(), FileError> {
        // autofs reads a map again only if it is from a later second than its last read.
        let date = |file: &File| file.set_modified(SystemTime::now() + Duration::from_secs(1));
        let draft = |MapFile { path, text, .. }: &MapFile| {
            make_dir(path.parent().unwrap_or(path), 0o755)
                .and_then(|()| Draft::write_shared_with(path, text.as_bytes(), MODE, date))
                .map_err(failed(path))
        };
        for files in self.to_write.chunks(MOST_DRAFTS) {
            for draft in files.iter().map(draft).collect::<Result<Vec<_>, _>>()? {
                let failed = failed(draft.destination());
                draft.commit().map_err(failed)?;
            }
        }
        (self.to_remove.iter()).try_for_each(|it| remove_if_there(it).map_err(failed(it)))
    }
}
