//! What tells one state of the map files from another, without reading them.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sup_io::writers::is_open_for_writing;
use sup_model::map_format::Map;

/// Differs once any map has been written, replaced, added or removed.
#[derive(Clone, Debug, PartialEq)]
pub struct Stamps(Vec<Option<Result<Stamp, ErrorKind>>>);

#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp {
    inode: u64,
    length: u64,
    changed: (i64, i64),
}

/// Every name that a map may have.
pub fn map_paths(dir: &Path) -> impl Iterator<Item = PathBuf> {
    Map::ALL.into_iter().flat_map(|map| {
        let plain = dir.join(map.name());
        [plain.with_extension("cache"), plain]
    })
}

/// Opening a named pipe would wait for its writer.
fn open(path: &Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(ErrorKind::InvalidInput.into()),
    }
}

pub fn has_writer(paths: &[PathBuf]) -> bool {
    paths
        .iter()
        .any(|path| open(path).is_ok_and(|file| is_open_for_writing(&file)))
}

impl Stamps {
    /// It opens each file and the folder, since only that makes NFS ask its server.
    pub fn of(paths: &[PathBuf]) -> Self {
        for neighbours in paths.chunk_by(|a, b| a.parent() == b.parent()) {
            _ = neighbours[0].parent().map(Path::read_dir);
        }
        let stamp = |path: &PathBuf| {
            path.symlink_metadata().ok()?;
            let file = open(path).and_then(|it| it.metadata());
            Some(file.map_err(|it| it.kind()).map(|it| Stamp {
                inode: it.ino(),
                length: it.len(),
                changed: (it.ctime(), it.ctime_nsec()),
            }))
        };
        Self(paths.iter().map(stamp).collect())
    }

    /// `None` while a file system that counts whole seconds could hide another write.
    pub fn marker(&self) -> Option<String> {
        let now = Timestamp::now().as_second();
        let is_unsettled = |it: &Stamp| it.changed.1 == 0 && it.changed.0.abs_diff(now) <= 2;
        (!self.0.iter().flatten().flatten().any(is_unsettled)).then(|| format!("{self:?}"))
    }

    /// Whether a map has gone, or has been begun anew: it has lost half its length, other than by
    /// a rename. `was_written` is known only from inotify.
    pub fn look_unfinished_after(&self, earlier: &Self, was_written: bool) -> bool {
        (earlier.0.iter().zip(&self.0)).any(|pair| match pair {
            (Some(Ok(was)), Some(Ok(is))) => {
                is.length < was.length / 2 && (was_written || is.inode == was.inode)
            }
            (Some(Ok(_)), _) => true,
            _ => false,
        })
    }
}
