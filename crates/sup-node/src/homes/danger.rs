//! Homes that a first login must not make.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path};

use sup_io::text::lossy;
use sup_model::directory::Directory;
use sup_store::Store;

use super::worker;

/// What root reads or runs is under these. A new folder there can be a way to become root.
const SYSTEM_FOLDERS: [&str; 15] = [
    "bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "libx32", "proc", "root", "run", "sbin",
    "sys", "usr", "var",
];

/// The folders that PAM would make for a user and that must not be theirs, such as
/// /etc/systemd/system/cron.service.d or somebody's `.ssh`.
///
/// A home that does not answer is judged as it was for the live cache.
pub fn unsafe_homes(directory: &Directory) -> HashSet<&str> {
    let homes = directory.users.iter().map(|it| it.home.as_str());
    let suspects = Vec::from_iter(BTreeSet::from_iter(homes.filter(|it| is_sensitive(it))));
    let answers = worker::exist(&suspects).unwrap_or_else(|_| vec![None; suspects.len()]);
    let accepted = answers.contains(&None).then(live_homes).flatten();
    let was_accepted = |home: &str| accepted.as_ref().is_some_and(|it| it.contains(home));
    let judged = suspects.into_iter().zip(answers);
    judged
        .filter(|(home, exists)| !exists.unwrap_or_else(|| was_accepted(home)))
        .map(|(home, _)| home)
        .collect()
}

fn live_homes() -> Option<HashSet<String>> {
    let live = Store::from_environment().served().ok()?;
    let cache = live.cache().ok()?;
    let users = cache.users().iter();
    users
        .map(|it| Some(lossy(it.ok()?.home()).into()))
        .collect()
}

fn is_sensitive(home: &str) -> bool {
    let mut names = Path::new(home).components().filter_map(|part| match part {
        Component::Normal(name) => name.to_str(),
        _ => None,
    });
    let is_hidden = names.clone().any(|name| name.starts_with('.'));
    let is_in_system = match (names.next(), names.next()) {
        (Some("usr" | "var"), Some("home")) | (None, _) => false,
        (Some(top), _) => SYSTEM_FOLDERS.contains(&top),
    };
    is_hidden || is_in_system
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_place_that_others_trust_is_sensitive() {
        for home in ["/etc/x.d", "//./etc/x.d", "/var/spool/x", "/home/x/.ssh"] {
            assert!(is_sensitive(home), "{home}");
        }
        for home in ["/", "/home/x", "/var/home/x", "/mnt/etc/x", "/u/a.b"] {
            assert!(!is_sensitive(home), "{home}");
        }
    }
}
