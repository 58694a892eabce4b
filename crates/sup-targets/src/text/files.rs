//! Putting a map and its indexes in place.
//!
//! libnss-cache believes an index unless the map is younger in whole seconds, and takes a miss in
//! it as final. So a new map is always dated after the old indexes, and renamed before the new
//! ones: in between, and after a crash, it is scanned rather than misread.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sup_io::atomic_file::{Draft, make_dir};
use sup_model::map_format::Map;

use super::render::Rendered;

#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}. Check [target.text] dir, its permissions and its free space", .path.display())]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> WriteError + use<> {
    let path = path.into();
    |cause| WriteError { path, cause }
}

pub struct MapFiles {
    pub kind: Map,
    map: (PathBuf, Vec<u8>),
    indexes: Vec<(PathBuf, Vec<u8>)>,
    mode: u32,
    group: Option<u32>,
}

impl MapFiles {
    pub fn new(map: Map, path: &Path, rendered: Rendered) -> Self {
        let beside = |(ending, bytes)| {
            let mut name = path.as_os_str().to_owned();
            name.push(format!(".{ending}"));
            (name.into(), bytes)
        };
        // Those who may read the host's own hashes may read these.
        let is_secret = map == Map::Shadow;
        let is_root = sup_io::host::is_root();
        let local = (is_secret && is_root).then(|| fs::metadata("/etc/shadow").ok());
        Self {
            kind: map,
            map: (path.into(), rendered.text),
            indexes: rendered.indexes.into_iter().map(beside).collect(),
            mode: if is_secret { 0o640 } else { 0o644 },
            group: local.flatten().map(|shadow| shadow.gid()),
        }
    }

    pub fn path(&self) -> &Path {
        &self.map.0
    }

    pub fn text(&self) -> &[u8] {
        &self.map.1
    }

    fn all(&self) -> impl Iterator<Item = &(PathBuf, Vec<u8>)> {
        [&self.map].into_iter().chain(&self.indexes)
    }

    pub fn are_current(&self) -> bool {
        let map_time = fs::metadata(self.path()).map_or(i64::MAX, |map| map.mtime());
        self.all().all(|(path, bytes)| {
            let is_usable = |file: fs::Metadata| {
                file.is_file() && file.mode() & 0o777 == self.mode && file.mtime() >= map_time
            };
            fs::metadata(path).is_ok_and(is_usable) && fs::read(path).is_ok_and(|old| old == *bytes)
        })
    }

    fn drafts(&self) -> Result<Vec<Draft>, WriteError> {
        let dir = self.path().parent().unwrap_or(Path::new(""));
        make_dir(dir, 0o755).map_err(failed(dir))?;
        let old_times =
            (self.indexes.iter()).filter_map(|(path, _)| fs::metadata(path).ok()?.modified().ok());
        let later = old_times.filter_map(|time| time.checked_add(Duration::from_secs(1)));
        let time = later.fold(SystemTime::now(), SystemTime::max);
        let adjust = |file: &File| {
            // In a user namespace that group may have no number. Root's is the stricter choice.
            let _ = fchown(file, None, self.group);
            file.set_modified(time)
        };
        let draft = |(path, bytes): &(PathBuf, Vec<u8>)| {
            Draft::write_shared_with(path, bytes, self.mode, adjust).map_err(failed(path))
        };
        self.all().map(draft).collect()
    }
}

/// Everything is written before anything is renamed, so a full disk leaves all maps as they were.
pub fn replace(maps: &[MapFiles]) -> Result<(), WriteError> {
    let drafts = maps
        .iter()
        .map(MapFiles::drafts)
        .collect::<Result<Vec<_>, _>>()?;
    for draft in drafts.into_iter().flatten() {
        let failed = failed(draft.destination());
        draft.commit().map_err(failed)?;
    }
    Ok(())
}
