//! The real nsscache, which Debian 12 lacks and its successor has.

use std::process::Command;

use sup_tests::Site;
use sup_tests::debian::Package;

const PATH: &str = "pool/main/n/nsscache/nsscache_0.49-5_all.deb";
const SHA256: &str = "0db10facbb5ac1ceef1b206ecb1b970bc4143756ac964adfb08761047505b147";

/// A full update from the site's nsscache.conf.
pub fn update(site: &Site) -> Command {
    let package = Package::from_pool(PATH, SHA256);
    site.write("stamps/.keep", "");
    let mut python = Command::new("/usr/bin/python3");
    python.env("PYTHONPATH", package.path("usr/lib/python3/dist-packages"));
    python
        .current_dir(site.path(""))
        .arg(package.path("usr/bin/nsscache"));
    python.args(["-c", "nsscache.conf", "update", "--full"]);
    python
}
