//! A scratch installation: configuration, source files and cache folder.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use crate::{Outcome, Run, artifacts};

/// Holds `sup.toml`, the `source` folder that it names, and `var`, which is `SUP_DIR`.
pub struct Site {
    root: TempDir,
}

impl Default for Site {
    fn default() -> Self {
        Self::new()
    }
}

impl Site {
    /// A site with a `files` source that has no files yet.
    pub fn new() -> Self {
        Self::within(&std::env::temp_dir())
    }

    /// The same, on the file system of `folder`.
    pub fn within(folder: &Path) -> Self {
        let root = TempDir::with_prefix_in("sup-", folder).unwrap();
        fs::set_permissions(&root, Permissions::from_mode(0o755)).unwrap();
        let site = Self { root };
        site.write("sup.toml", "[source]\ntype = 'files'\ndir = 'source'\n");
        site
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    pub fn cache(&self) -> PathBuf {
        self.path("var/cache.db")
    }

    /// Writes a file with mode 0644, and makes its folder.
    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> &Self {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
        self
    }

    /// Writes one map of the `files` source.
    pub fn map(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        self.write(&format!("source/{name}"), contents)
    }

    /// Sets settings on top of `sup.toml`, in place of those that the last call set.
    pub fn configure(&self, toml: &str) -> &Self {
        self.write("sup.d/test.toml", toml)
    }

    /// A command for which glibc finds the module, and both find this site's cache.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("LD_LIBRARY_PATH", artifacts::module().parent().unwrap());
        command.env("SUP_DIR", self.path("var"));
        command
    }

    /// `sup-builder` with this site's configuration.
    pub fn builder(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(artifacts::builder());
        command.arg("-c").arg(self.path("sup.toml")).args(arguments);
        command
    }

    #[track_caller]
    pub fn sync(&self) -> Outcome {
        self.builder(&["sync"]).run()
    }

    /// The system's `getent`, asking only SUP.
    #[track_caller]
    pub fn getent(&self, arguments: &[&str]) -> Outcome {
        let mut getent = self.command("getent");
        getent.args(["-s", "sup"]).args(arguments).run()
    }

    /// The uid or gid that glibc gives for a name in `passwd` or `group`.
    #[track_caller]
    pub fn id_of(&self, database: &str, name: &str) -> u32 {
        let line = self.getent(&[database, name]).succeeds().stdout;
        line.split(':').nth(2).unwrap().parse().unwrap()
    }
}

/// Names that mean something to a shell, sudoers, a DN, a filter or a format string.
pub const ODD_GROUP_NAMES: [&str; 12] = [
    "R&D",
    "Team (Optics)",
    "Lab #2",
    "Sales, EMEA",
    "CI/CD",
    r"EXAMPLE\ops",
    "a+b=c;<d>",
    r#""it's""#,
    "$(id) `id` *",
    "%s%n!",
    "x ALL=(ALL) ALL",
    "Ü² – 🚀",
];

/// A well-formed public key that differs for each `seed`.
pub fn ssh_key(seed: u64) -> String {
    let mut point = [0; 32];
    fastrand::Rng::with_seed(seed).fill(&mut point);
    let blob = [&b"\0\0\0\x0bssh-ed25519\0\0\0\x20"[..], &point].concat();
    format!("ssh-ed25519 {} key{seed}", BASE64_STANDARD.encode(blob))
}
