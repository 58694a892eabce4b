//! The cache: whether it is sound and fresh, and where it lies.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sup_cache::file::DEFAULT_DIR;
use sup_engine::{Checks, split_remedy};

use super::host::{Failure, Host};
use crate::health::Health;
use crate::report;

const SHARED_FILE_SYSTEMS: [&str; 11] = [
    "nfs", "nfs4", "cifs", "smb3", "ceph", "lustre", "gpfs", "beegfs", "wekafs", "9p", "fuse",
];

pub fn examine(host: &Host<'_>, max_age: Duration, checks: &mut Checks) {
    let store = host.store;
    let health = Health::examine(store, Some(max_age));
    let (contents, age) = (health.totals.as_ref().map(report::describe), health.age());
    let summary = format!(
        "{}; the last good run was {} s ago",
        contents.unwrap_or_default(),
        age.unwrap_or_default()
    );
    checks.check("cache", summary, |checks| {
        for problem in &health.problems {
            let (message, remedy) = split_remedy(&problem.message);
            if problem.cause == "record" && !host.is_root {
                checks.warning(
                    format_args!("its age is unknown: {message}"),
                    "Run doctor as root",
                );
            } else {
                checks.problem(message, remedy);
            }
        }
        Ok(())
    });
    if let Ok(file) = store.cache_path().canonicalize() {
        let summary = format_args!("{} is root's, on a local file system", file.display());
        checks.check("cache-location", summary, |checks| {
            check_owners(&file, checks)?;
            check_mount(&file, checks)
        });
    }
}

fn check_owners(file: &Path, checks: &mut Checks) -> Result<(), Failure> {
    const STICKY: u32 = 0o1000;
    for (depth, part) in file.ancestors().enumerate() {
        let (metadata, shown) = (part.metadata()?, part.display());
        // A folder above SUP's own may be somebody's home, or private for a reason.
        let remedy = |command| match depth < 2 || Path::new(DEFAULT_DIR).starts_with(part) {
            true => format!("Run `{command} {shown}`"),
            false => format!(
                "Keep the cache in {DEFAULT_DIR}, on a path that is root's alone and open to all"
            ),
        };
        let mode = metadata.mode();
        if metadata.uid() != 0 {
            let message = format!(
                "{shown} belongs to uid {}, who can say who exists",
                metadata.uid()
            );
            checks.problem(message, remedy("chown root"));
        }
        if metadata.is_dir() && mode & 0o022 != 0 && mode & STICKY == 0 {
            let message = format!("others than root can replace what is in {shown}");
            checks.problem(message, remedy("chmod go-w"));
        }
        if metadata.is_dir() && mode & 0o001 == 0 {
            let message = format!("{shown} is closed to others, so only root sees the users");
            checks.problem(message, remedy("chmod o+x"));
        }
    }
    Ok(())
}

fn check_mount(file: &Path, checks: &mut Checks) -> Result<(), Failure> {
    let table = sup_io::text::decode(fs::read("/proc/self/mountinfo")?);
    let Some((point, kind)) = mount_of(file, &table) else {
        return Ok(());
    };
    if point == file {
        checks.problem(
            "the cache is a mount of a single file, which goes on showing the old one once it is replaced",
            "Mount its folder instead, in Kubernetes without subPath",
        );
    }
    if SHARED_FILE_SYSTEMS.contains(&kind.split('.').next().unwrap_or(kind)) {
        checks.warning(
            format_args!("the cache is on {kind}, so a change shows late, and every lookup hangs with that server"),
            "Keep /var/lib/sup on a local disk, and sync on each node",
        );
    }
    Ok(())
}

/// The mount point and the type of the file system that holds a file.
fn mount_of<'a>(file: &Path, mountinfo: &'a str) -> Option<(PathBuf, &'a str)> {
    let mounts = mountinfo.lines().filter_map(|line| {
        let (mount, file_system) = line.split_once(" - ")?;
        let point = mount.split(' ').nth(4)?.replace(r"\040", " ");
        Some((PathBuf::from(point), file_system.split(' ').next()?))
    });
    let holding = mounts.filter(|(point, _)| file.starts_with(point));
    holding.max_by_key(|(point, _)| point.as_os_str().len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_and_latest_mount_holds_a_file() {
        let table = "1 0 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n\
                     2 1 0:40 / /srv/a\\040b rw - autofs systemd-1 rw\n\
                     3 2 0:41 / /srv/a\\040b rw - nfs4 server:/export rw\n";
        let kind_of = |file| mount_of(Path::new(file), table).unwrap().1;
        assert_eq!(kind_of("/srv/a b/sup/cache.db"), "nfs4");
        assert_eq!(kind_of("/srv/a bc/cache.db"), "ext4");
    }
}
