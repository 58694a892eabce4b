//! The package that gives the builder the name `nsscache`.

use sup_tests::host::{Host, Layer, deb};

use super::nsscache_deb;
use crate::in_use::enrol;

/// What matters here of Debian's own package.
const INSTALL_ORIGINAL: &str = r"cd /tmp; mkdir -p original/DEBIAN original/etc original/usr/bin
printf 'Package: nsscache\nVersion: 0.49\nArchitecture: all\nMaintainer: -\nDescription: -\n' >original/DEBIAN/control
echo /etc/nsscache.conf >original/DEBIAN/conffiles
echo '[DEFAULT]' >original/etc/nsscache.conf
echo 'echo original' >original/usr/bin/nsscache; chmod 755 original/usr/bin/nsscache
dpkg-deb -b original; dpkg -i original.deb";

#[test]
fn the_name_is_taken_only_when_asked_for_and_is_given_back() {
    let host = Host::bare(&Layer::LOGIN);
    host.sh(INSTALL_ORIGINAL).succeeds();
    assert_ne!(nsscache_deb().parent(), deb("sup-builder").parent());
    host.install_packages()
        .copy_in(&nsscache_deb(), "/tmp/sup-nsscache.deb");
    host.sh("dpkg -i /tmp/sup-nsscache.deb")
        .exits(1)
        .complains("conflicts");
    host.sh("nsscache").prints("original\n");

    host.sh("rm -rf /var/lib/apt/lists/*; apt-get install -y /tmp/sup-nsscache.deb")
        .succeeds();
    assert_eq!(host.read("/etc/nsscache.conf"), "[DEFAULT]\n");
    enrol(&host, "/home", &["amara"]);
    host.sh("nsscache -c /etc/sup/sup.toml update; getent -s sup passwd amara")
        .succeeds();
    host.sh("man --warnings nsscache")
        .has_no_complaint()
        .says("SUP");

    host.sh("apt-get install -y /tmp/original.deb").succeeds();
    host.sh("nsscache").prints("original\n");
}
