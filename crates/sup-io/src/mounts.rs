//! This process's mounts. It goes by paths alone, since to ask a dead file server would hang.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::text::lossy;

/// The topmost at each mount point.
#[derive(Default)]
pub struct Mounts(HashMap<PathBuf, Mount>);

pub struct Mount {
    /// It differs once the file system is mounted anew.
    pub id: String,
    pub point: PathBuf,
    /// Such as `nfs4` or `fuse.sshfs`.
    pub kind: String,
}

impl Mounts {
    pub fn read() -> io::Result<Self> {
        Ok(Self::parse(&lossy(&fs::read("/proc/self/mountinfo")?)))
    }

    fn parse(mountinfo: &str) -> Self {
        let mounts = mountinfo.lines().filter_map(|line| {
            let (mount, file_system) = line.split_once(" - ")?;
            let mut fields = mount.split(' ');
            Some(Mount {
                id: fields.next()?.into(),
                point: fields.nth(3)?.replace(r"\040", " ").into(),
                kind: file_system.split(' ').next()?.into(),
            })
        });
        Self(mounts.map(|it| (it.point.clone(), it)).collect())
    }

    pub fn holding(&self, path: &Path) -> Option<&Mount> {
        path.ancestors().find_map(|it| self.0.get(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_and_latest_mount_holds_a_file() {
        let table = "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n\
                     2 1 0:40 / /srv/a\\040b rw - autofs systemd-1 rw\n\
                     3 2 0:41 / /srv/a\\040b rw - nfs4 server:/export rw\n";
        let mounts = Mounts::parse(table);
        let kind_of = |file| &mounts.holding(Path::new(file)).unwrap().kind;
        assert_eq!(kind_of("/srv/a b/sup/cache.db"), "nfs4");
        assert_eq!(kind_of("/srv/a bc/cache.db"), "ext4");
    }
}
