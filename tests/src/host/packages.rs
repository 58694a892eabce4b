//! SUP's own Debian packages, as `make deb` builds them.

use std::path::PathBuf;
use std::sync::LazyLock;

use super::{Host, Layer};
use crate::artifacts;

pub const PACKAGES: [&str; 2] = ["libnss-sup", "sup-builder"];

/// The file of one of them.
pub fn deb(package: &str) -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        artifacts::ensure_made("deb");
        artifacts::target_dir("deb")
    });
    artifacts::package_in(&BUILT, package, ".deb")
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
