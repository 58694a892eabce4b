//! The Debian packages, as `make deb` builds them and as dpkg installs them on a throw-away host.

mod contents;
mod life_cycle;
mod nsscache;
mod service;
mod tools;

use std::path::PathBuf;

use sup_tests::artifacts;
use sup_tests::host::{Host, deb};

fn nsscache_deb() -> PathBuf {
    let optional = deb("sup-builder").with_file_name("optional");
    artifacts::package_in(&optional, "sup-nsscache", ".deb")
}

/// Repacks what `install_packages` left as a later version, in `/tmp/later`.
fn make_later_version(host: &Host) {
    host.sh("mkdir /tmp/later; cd /tmp/debs
        for deb in *.deb; do
            dpkg-deb -R $deb $deb.tree
            sed -i '/^Version:/s/$/.later/' $deb.tree/DEBIAN/control
            dpkg-deb -Znone -b $deb.tree /tmp/later/$deb
        done")
        .succeeds();
}
