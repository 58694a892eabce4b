//! The folders that no map may mount on.

use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use sup_io::text;
use sup_model::tables::automount::MountPath;
use sup_policy::automount::Veto;

use crate::folder::Store;

#[rustfmt::skip]
const SYSTEM: [&str; 19] = [
    "/bin", "/boot", "/dev", "/efi", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/proc",
    "/root", "/run", "/sbin", "/snap", "/sys", "/tmp", "/usr", "/var",
];
/// Packages install into it, but sites also mount their software below it.
const SHARED: &str = "/opt";
/// As in the kernel.
const MOST_LINKS: usize = 40;

pub struct SystemFolders(Vec<PathBuf>);

impl SystemFolders {
    pub fn of_this_host(store: &Store) -> Self {
        let passwd = text::read(Path::new("/etc/passwd")).unwrap_or_default();
        let accounts = passwd.lines().map(|line| Vec::from_iter(line.split(':')));
        let homes = accounts.filter_map(|fields| match fields[..] {
            [_, _, "0", _, _, home, ..] if home.starts_with('/') && home != "/" => {
                Some(home.into())
            }
            _ => None,
        });
        let mut all = Vec::from_iter(SYSTEM.map(PathBuf::from).into_iter().chain(homes));
        all.push(store.folder());
        all.extend(env::current_exe());
        all.extend(Vec::from_iter(all.iter().map(|it| resolved(it))));
        Self(all)
    }

    /// For the path as it is written, and for where its links lead.
    pub fn vetoes(&self, path: &MountPath) -> Vec<Veto> {
        let written = Path::new(path.as_str());
        let is_unsafe = |path: &PathBuf| {
            path == Path::new(SHARED)
                || (self.0.iter()).any(|it| it.starts_with(path) || path.starts_with(it))
                || path.ancestors().skip(1).any(is_open_to_users)
        };
        let both = [written.into(), resolved(written)].into_iter();
        both.filter(is_unsafe).map(Veto::Unsafe).collect()
    }
}

/// Whoever can put a link into it could lead the mount anywhere.
fn is_open_to_users(folder: &Path) -> bool {
    let found = fs::symlink_metadata(folder).ok().filter(|it| it.is_dir());
    let root = fs::metadata("/").map_or(0, |it| it.uid());
    let is_open = |it: fs::Metadata| {
        it.uid() != root || it.mode() & 0o002 != 0 || it.mode() & 0o020 != 0 && it.gid() != 0
    };
    found.is_some_and(is_open)
}

/// Follows links as far as there are any. It does not look at the last folder itself, which would
/// wait for a dead file server. A circle of links gives `/`.
pub fn resolved(path: &Path) -> PathBuf {
    let (mut done, mut rest, mut links) = (PathBuf::from("/"), path.to_owned(), 0);
    loop {
        let mut parts = rest.components();
        match parts.next() {
            None => return done,
            Some(Component::ParentDir) => _ = done.pop(),
            Some(Component::CurDir) => {}
            Some(part) => done.push(part),
        }
        rest = parts.as_path().into();
        if let Ok(target) = fs::read_link(&done) {
            (rest, links) = (target.join(rest), links + 1);
            done.pop();
        }
        if links > MOST_LINKS {
            return "/".into();
        }
    }
}
