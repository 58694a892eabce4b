//! The packages of `make dist`, and the toolchain that they were built with.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::artifacts;

pub fn folder() -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        artifacts::ensure_made("dist");
        artifacts::target_dir("dist")
    });
    BUILT.clone()
}

/// `arch` is as `uname -m` prints it.
pub fn deb(package: &str, arch: &str) -> PathBuf {
    let arch = if arch == "x86_64" { "amd64" } else { "arm64" };
    artifacts::package_in(&folder(), package, &format!("_{arch}.deb"))
}

pub fn rpm(package: &str, arch: &str) -> PathBuf {
    rpm_in(&folder(), package, arch)
}

/// `package` is Debian's name for it.
pub fn rpm_in(folder: &Path, package: &str, arch: &str) -> PathBuf {
    let name = package.trim_start_matches("lib");
    artifacts::package_in(folder, name, &format!(".{arch}.rpm"))
}

pub fn toolchain() -> PathBuf {
    let named = env::var_os("TOOLCHAIN").map(|path| artifacts::checkout().join(path));
    named.unwrap_or_else(|| artifacts::target_dir("toolchain"))
}

/// The root of a glibc 2.28, as Red Hat's family 8 has it.
pub fn sysroot(arch: &str) -> PathBuf {
    toolchain().join(format!("{arch}-conda-linux-gnu/sysroot"))
}
