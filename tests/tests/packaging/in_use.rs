//! A host that people log in to, for the tests of what a package does to it.

use sup_tests::host::{Host, Layer};

pub const ACCESS: &str = "[access]\nlogin = ['people']\nsudo = ['admins']\n";

/// A `files` source with these people, numbered from 61001. The first is an admin.
pub fn enrol(host: &Host, homes: &str, people: &[&str]) {
    let (mut passwd, mut keys) = (String::new(), String::new());
    for (name, uid) in people.iter().zip(61001..) {
        passwd += &format!("{name}:x:{uid}:62000::{homes}/{name}:/bin/sh\n");
        keys += &format!("{name}:{}\n", host.key_of(name));
    }
    let group = format!("people:x:62000:\nadmins:x:62001:{}\n", people[0]);
    host.use_files_source().map("passwd", passwd);
    host.map("group", group).map("sshkey", keys);
}

const NODE: &str = "[node]\nhomes = true\nhome_key_pair = true\nssh_keys = true\nsudo = true\n";
pub const RULE: &str = "/etc/sudoers.d/sup";

/// With sshd running, and a local user who may use sudo.
pub fn host_in_use(layer: &Layer) -> Host {
    let host = Host::bare(layer);
    host.sh("useradd -m -p '*' -G users keeper").succeeds();
    // Debian's purge of any service removes these, also where another package left them.
    host.sh("find /etc/systemd/system -mindepth 1 -type d -empty -delete")
        .succeeds();
    host.write("/home/keeper/.ssh/authorized_keys", host.key_of("keeper"));
    host.write("/etc/sudoers.d/keeper", "keeper ALL=(ALL) NOPASSWD: ALL\n");
    host.start_sshd();
    host
}

pub fn set_up(host: &Host) {
    enrol(host, "/home", &["amara"]);
    host.configure(&format!("{ACCESS}{NODE}"));
    host.builder(&["setup"]).succeeds();
    assert_is_admin(host, "amara");
}

#[track_caller]
pub fn assert_is_admin(host: &Host, user: &str) {
    host.wait_for_sshd();
    let login = host.ssh(user, "pwd; sudo -n id -un").succeeds();
    login
        .says(&format!("/home/{user}\nroot\n"))
        .has_no_complaint();
}
