//! The .deb packages of `make dist`, on an old Debian and in place of release 0.1.0.

use std::env::consts::ARCH;
use std::process::Command;

use sup_tests::host::{Host, Layer, PACKAGES, Release};
use sup_tests::{Run, artifacts, dist};

use super::Lookups;
use crate::in_use::{assert_is_admin, host_in_use, set_up};

fn copy_in_dist(host: &Host) {
    for package in PACKAGES {
        host.copy_in(
            &dist::deb(package, ARCH),
            &format!("/tmp/dist/{package}.deb"),
        );
    }
    // apt is to find nothing else, and to index no man page.
    host.sh("rm -rf /var/lib/apt/lists/* /var/lib/man-db/auto-update")
        .succeeds();
}

#[test]
fn people_log_in_to_debian_11_from_install_to_purge() {
    let host = host_in_use(&Layer::new("sshd", &["openssh-server", "sudo"]).on(Release::Bullseye));
    copy_in_dist(&host);
    host.sh("apt-get install -y /tmp/dist/*.deb").succeeds();
    set_up(&host);
    host.sh("apt-get purge -y libnss-sup")
        .succeeds()
        .never_shows("failed");
    assert_is_admin(&host, "keeper");
    host.ssh("amara", "true").exits(255);
}

#[test]
fn apt_upgrades_the_release_and_no_lookup_fails_meanwhile() {
    let released = artifacts::target_dir("released-debs");
    let mut build = Command::new(artifacts::checkout().join("scripts/build-released-debs"));
    build.arg(&released).run().succeeds();
    let host = host_in_use(&Layer::LOGIN);
    copy_in_dist(&host);
    for package in PACKAGES {
        let deb = artifacts::package_in(&released, package, ".deb");
        host.copy_in(&deb, &format!("/tmp/released/{package}.deb"));
    }
    host.sh("dpkg -i /tmp/released/*.deb").succeeds();
    let before = host.files("/etc/ssh");
    set_up(&host);
    let mut session = host.session("amara");

    let lookups = Lookups::start(&host);
    host.sh("apt-get install -y /tmp/dist/*.deb")
        .succeeds()
        .says("2 upgraded");
    assert_is_admin(&host, "amara");
    host.sync().succeeds();
    lookups.assert_none_failed();
    assert_is_admin(&host, "amara");
    assert_eq!(session.status_of("sudo -n true"), Some(0));
    host.sh("systemctl is-enabled sup-builder.timer").succeeds();

    // The new teardown undoes the old setup.
    host.sh("apt-get purge -y libnss-sup")
        .succeeds()
        .never_shows("failed");
    before.assert_same(&host.files("/etc/ssh"));
    host.sh("grep -w sup /etc/nsswitch.conf").exits(1);
    assert_is_admin(&host, "keeper");
}
