//! The mount points of this host's own master map, which come before the directory's.

use std::fs;
use std::path::{Path, PathBuf};

use sup_io::text::Printable;
use sup_model::tables::automount::MountPath;
use sup_policy::automount::Veto;
use sup_store::automount::{mount_points, resolved};

pub const MAIN_FILE: &str = "/etc/auto.master";
pub const DROP_INS: &str = "/etc/auto.master.d";
pub const OWN_FILE: &str = "/etc/auto.master.d/sup.autofs";

#[derive(Default)]
pub struct LocalMaps {
    /// Each with the file that names it.
    points: Vec<(PathBuf, PathBuf)>,
    pub leads_to_own_file: bool,
}

impl LocalMaps {
    pub fn read() -> Self {
        let files = fs::read_dir(DROP_INS).into_iter().flatten().flatten();
        let files = files.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        let mut files = Vec::from_iter(files.map(|it| it.path()));
        files.retain(|it| {
            it.extension().is_some_and(|it| it == "autofs") && it != Path::new(OWN_FILE)
        });
        files.sort();
        let mut local = Self::default();
        for file in [MAIN_FILE.into()].into_iter().chain(files) {
            for (key, map) in mount_points(&file) {
                if let Some(included) = key.strip_prefix('+') {
                    let included = included.rsplit(':').next().map(Path::new);
                    local.leads_to_own_file |= [DROP_INS, OWN_FILE]
                        .iter()
                        .any(|it| included == Some(Path::new(it)));
                } else if key == "/-" {
                    // autofs looks for a bare name in /etc.
                    let direct = match map.strip_prefix(DROP_INS) {
                        Ok(name) if !map.exists() => Path::new("/etc").join(name),
                        _ => map,
                    };
                    (mount_points(&direct).iter()).for_each(|(key, _)| local.add(key, &direct));
                } else {
                    local.add(&key, &file);
                }
            }
        }
        local
    }

    fn add(&mut self, key: &str, file: &Path) {
        let point = key.starts_with('/').then(|| resolved(Path::new(key)));
        self.points.extend(point.map(|it| (it, file.into())));
    }

    pub fn veto(&self, path: &MountPath) -> Option<Veto> {
        let path = resolved(Path::new(path.as_str()));
        let (point, file) =
            (self.points.iter()).find(|(it, _)| it.starts_with(&path) || path.starts_with(it))?;
        Some(Veto::Other(format!(
            "{} already has {}. To follow the directory, take that line out",
            file.display(),
            Printable(&point.to_string_lossy())
        )))
    }
}
