//! The cache: whether it is sound and fresh, and where it lies.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use sup_cache::file::DEFAULT_DIR;
use sup_engine::{Checks, split_remedy};
use sup_io::mounts::{Mount, Mounts};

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
    let mounts = Mounts::read()?;
    let Some(Mount { point, kind, .. }) = mounts.holding(file) else {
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
