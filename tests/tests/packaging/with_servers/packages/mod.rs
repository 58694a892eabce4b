//! The Debian packages, as `make deb` builds them and as dpkg installs them on a throw-away host.

mod contents;
mod life_cycle;
mod service;

use sup_tests::host::Host;

const ACCESS: &str = "[access]\nlogin = ['people']\nsudo = ['admins']\n";

/// A `files` source with these people, numbered from 61001. The first is an admin.
fn enrol(host: &Host, homes: &str, people: &[&str]) {
    let (mut passwd, mut keys) = (String::new(), String::new());
    for (name, uid) in people.iter().zip(61001..) {
        passwd += &format!("{name}:x:{uid}:62000::{homes}/{name}:/bin/sh\n");
        keys += &format!("{name}:{}\n", host.key_of(name));
    }
    let group = format!("people:x:62000:\nadmins:x:62001:{}\n", people[0]);
    host.use_files_source().map("passwd", passwd);
    host.map("group", group).map("sshkey", keys);
}

/// Repacks what `install_packages` left as a later version, in `/tmp/later`.
fn make_later_version(host: &Host) {
    host.sh("mkdir /tmp/later; cd /tmp/debs
        for deb in *.deb; do
            dpkg-deb -R $deb $deb.tree
            sed -i '/^Version:/s/$/.1/' $deb.tree/DEBIAN/control
            dpkg-deb -Znone -b $deb.tree /tmp/later/$deb
        done")
        .succeeds();
}
