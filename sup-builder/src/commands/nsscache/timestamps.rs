//! `timestamp-<map>-modify` and `-update`, which monitoring reads. No update depends on them.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use jiff::Timestamp;
use sup_store::automount::mount_points;

pub const MODIFY: &str = "modify";
pub const UPDATE: &str = "update";

pub struct Timestamps {
    pub dir: PathBuf,
    pub maps: Vec<String>,
    pub automount_master: Option<PathBuf>,
}

impl Timestamps {
    /// The names under which a map has times. For automount, each comes with the file that it is about.
    pub fn parts(&self, map: &str) -> Vec<(String, Option<PathBuf>)> {
        let master = self
            .automount_master
            .as_ref()
            .filter(|_| map == "automount");
        let points = master.into_iter().flat_map(|it| mount_points(it));
        let points = points.filter_map(|(point, file)| {
            let name = point.strip_prefix('/')?.replace('/', "_");
            Some((format!("{map}-{name}"), Some(file)))
        });
        [(map.into(), master.cloned())]
            .into_iter()
            .chain(points)
            .collect()
    }

    pub fn read(&self, map: &str, event: &str) -> Option<Timestamp> {
        fs::read_to_string(self.path(map, event))
            .ok()?
            .trim()
            .parse()
            .ok()
    }

    pub fn record(&self, time: Timestamp, has_changed: bool) -> io::Result<()> {
        fs::create_dir_all(&self.dir)?;
        for (map, _) in &Vec::from_iter(self.maps.iter().flat_map(|it| self.parts(it))) {
            if has_changed || self.read(map, MODIFY).is_none() {
                self.write(map, MODIFY, time)?;
            }
            self.write(map, UPDATE, time)?;
        }
        Ok(())
    }

    fn path(&self, map: &str, event: &str) -> PathBuf {
        self.dir.join(format!("timestamp-{map}-{event}"))
    }

    fn write(&self, map: &str, event: &str, time: Timestamp) -> io::Result<()> {
        let draft = self.dir.join(format!(".timestamp.{}", std::process::id()));
        let written = fs::write(&draft, format!("{time:.0}\n"))
            .and_then(|()| fs::set_permissions(&draft, Permissions::from_mode(0o644)))
            .and_then(|()| fs::rename(&draft, self.path(map, event)));
        written.inspect_err(|_| _ = fs::remove_file(&draft))
    }
}
