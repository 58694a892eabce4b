//! Work inside users' homes. Their owners can plant any link there, and on NFS root may be nobody,
//! so all of it is done with the owner's rights and no more.

mod identity;
pub mod key_files;
pub mod key_pair;

use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path};

/// What root reads or runs is under these. A new folder there can be a way to become root.
const SYSTEM_FOLDERS: [&str; 15] = [
    "bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "libx32", "proc", "root", "run", "sbin",
    "sys", "usr", "var",
];

/// Whether PAM would make a folder for the user that must not be theirs, such as
/// /etc/systemd/system/cron.service.d or somebody's `.ssh`.
pub fn would_endanger(home: &str) -> bool {
    let home = Path::new(home);
    let mut names = home.components().filter_map(|part| match part {
        Component::Normal(name) => name.to_str(),
        _ => None,
    });
    let is_hidden = names.clone().any(|name| name.starts_with('.'));
    let is_in_system = match (names.next(), names.next()) {
        (Some("usr" | "var"), Some("home")) | (None, _) => false,
        (Some(top), _) => SYSTEM_FOLDERS.contains(&top),
    };
    (is_hidden || is_in_system) && !home.exists()
}

fn make_ssh_folder(folder: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        made => made,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_folder_in_a_place_that_others_trust_is_a_danger() {
        for home in ["/etc/x.d", "//./etc/x.d", "/var/spool/x", "/home/x/.ssh"] {
            assert!(would_endanger(home), "{home}");
        }
        for home in [
            "/",
            "/etc",
            "/home/x",
            "/var/home/x",
            "/mnt/etc/x",
            "/u/a.b",
        ] {
            assert!(!would_endanger(home), "{home}");
        }
    }
}
