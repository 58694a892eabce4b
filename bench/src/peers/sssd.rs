//! Debian's SSSD, reading the population from a real slapd.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sup_tests::Run;
use sup_tests::debian::Package;
use sup_tests::host::Layer;
use sup_tests::ldap::{BASE, Slapd};
use sup_tests::loopback::wait_until;

use super::Peer;
use crate::daemon::Daemon;
use crate::host::Host;
use crate::ldif;
use crate::population::Population;

pub const PEER: Peer = Peer {
    service: "sss",
    line: "files sss",
    install: |host, _| {
        let package = Package::fetch("libnss-sss");
        host.add_module(&package.file("libnss_sss.so.2"));
        format!("SSSD {}", package.version())
    },
    answers: true,
};

/// As Red Hat's systems had it.
pub const FIRST: Peer = Peer {
    line: "sss files",
    ..PEER
};

const SOCKET: &str = "var/lib/sss/pipes/nss";

/// It needs an account named root. With its database on a tmpfs, no lookup waits for the disk.
const START: &str = r#"
mount -t overlay overlay -o "lowerdir=$1/usr:/usr" /usr
echo root:x:0:0::/:/bin/sh >/run/passwd
mount --bind /run/passwd /etc/passwd
mkdir -p /var/lib/sss/db /var/lib/sss/mc /var/lib/sss/pipes/private /var/lib/sss/pubconf
mount -t tmpfs tmpfs /var/lib/sss/db
/usr/sbin/sssd --interactive --logger=stderr --debug-level=0 &
"#;

/// A server with an index for each search that SSSD makes.
pub fn directory(population: &Population) -> Slapd {
    Slapd::setup()
        .global("sortvals memberUid")
        .database("maxsize 1073741824\nindex objectClass,uid,cn,uidNumber,gidNumber,memberUid eq")
        .ldif(&ldif::of(population))
        .start()
}

/// Returns once it is connected to the directory. It has then cached one user, `probe`.
pub fn start(host: &Host, directory: &Slapd, probe: &str) -> Daemon {
    let settings = format!(
        "[sssd]\nservices = nss\ndomains = example\n\
         [nss]\npwfield = x\nmemcache_timeout = 5400\n\
         memcache_size_passwd = 32\nmemcache_size_group = 32\nmemcache_size_initgroups = 32\n\
         [domain/example]\nid_provider = ldap\nauth_provider = none\ntimeout = 600\n\
         ldap_uri = {}\nldap_search_base = {BASE}\n",
        directory.uri()
    );
    host.write("etc/sssd/sssd.conf", settings);
    let private = Permissions::from_mode(0o600);
    fs::set_permissions(host.path("etc/sssd/sssd.conf"), private).unwrap();

    let daemon = Daemon::start(host, START, &Layer::SSSD.folder());
    wait_until("SSSD answers", || {
        let mut getent = host.command(Path::new("getent"));
        getent.args(["passwd", probe]).run().status.success()
    });
    daemon
}

/// From now on, a lookup that misses the memory cache gets a wrong answer.
pub fn leave_only_memory_cache(host: &Host) {
    fs::remove_file(host.path(SOCKET)).unwrap();
}

/// How many searches the directory has had.
pub fn searches(directory: &Slapd) -> usize {
    directory.log().matches(" SRCH base=").count()
}
