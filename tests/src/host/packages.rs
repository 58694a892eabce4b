//! SUP's own Debian packages, as `make deb` builds them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::{Host, Layer};
use crate::{Run, artifacts};

pub const PACKAGES: [&str; 2] = ["libnss-sup", "sup-builder"];

/// The file of one of them. Both are built once per process.
pub fn deb(package: &str) -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = artifacts::target_dir("deb");
        let turn = File::create(folder.join("lock")).unwrap();
        turn.lock().unwrap();
        make_deb();
        folder
    });
    let prefix = format!("{package}_");
    let is_it = |path: &Path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with(&prefix) && name.ends_with(".deb")
    };
    let files = fs::read_dir(&*BUILT).unwrap();
    let mut paths = files.map(|file| file.unwrap().path());
    paths.find(|path| is_it(path)).unwrap()
}

fn make_deb() {
    let mut make = Command::new("make");
    make.current_dir(artifacts::checkout());
    // Some build scripts watch what cargo tells a test about its package, and would run again.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            make.env_remove(&name);
        }
    }
    make.args(["deb", concat!("CARGO=", env!("CARGO"))]);
    make.run().succeeds();
}

impl Host {
    /// With both packages installed, and no configuration.
    pub fn from_packages(layer: &Layer) -> Self {
        let host = Self::bare(layer);
        host.install_packages();
        host
    }

    /// Their files stay in the host's `/tmp/debs`.
    pub fn install_packages(&self) -> &Self {
        for package in PACKAGES {
            self.copy_in(&deb(package), &format!("/tmp/debs/{package}.deb"));
        }
        // Indexing all of this machine's man pages again would take longer than any test.
        self.sh("rm -f /var/lib/man-db/auto-update; dpkg -i /tmp/debs/*.deb")
            .succeeds();
        self
    }
}
