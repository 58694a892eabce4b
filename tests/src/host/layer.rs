//! Debian packages, installed into a layer that only test hosts see.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use super::Release;
use crate::{Run, artifacts};

/// The folders that a package changes.
pub const SYSTEM_FOLDERS: [&str; 3] = ["etc", "usr", "var"];

const INSTALL: &str = r#"
base=$1 layer=$2; shift 2
mount -t tmpfs -o mode=755 tmpfs /mnt
cp -L /etc/resolv.conf /mnt
for top in etc usr var; do
    mkdir -p "$layer/$top" "$layer/work/$top"
    mount -t overlay overlay -o "lowerdir=$base/$top,upperdir=$layer/$top,workdir=$layer/work/$top" "/$top"
done
mount -t tmpfs -o mode=755 tmpfs /run
[ -e /etc/resolv.conf ] || cp --remove-destination /mnt/resolv.conf /etc
rm -f /usr/sbin/policy-rc.d
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
apt-get update -q
DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends "$@"
apt-get clean
# From OpenSSH 9.8, a client that was refused a few times is shut out, and all come from loopback.
if sshd -G 2>/dev/null | grep -qi ^persourcepenalties; then
    echo 'PerSourcePenalties no' >>/etc/ssh/sshd_config
fi
"#;

#[derive(Clone, Copy)]
pub struct Layer {
    name: &'static str,
    packages: &'static [&'static str],
    release: Option<Release>,
}

impl Layer {
    pub const LOGIN: Self = Self::new(
        "login",
        &[
            "openssh-server",
            "openssh-client",
            "sudo",
            "procps",
            "dbus",
            "libpam-systemd",
            "cron",
            "at",
            "nscd",
            "uidmap",
            "autofs",
        ],
    );

    pub const SLURM: Self = Self::new(
        "slurm",
        &[
            "slurmdbd",
            "slurmctld",
            "slurmd",
            "slurm-client",
            "mariadb-server",
            "munge",
            "procps",
            "openssh-server",
            "openssh-client",
            "sudo",
            "libpam-slurm-adopt",
        ],
    );

    pub const SSSD: Self = Self::new(
        "sssd",
        &[
            "sssd-ldap",
            "sssd-ad",
            "libsasl2-modules-gssapi-mit",
            "libnss-sss",
            "libpam-sss",
            "pamtester",
            "libpam-krb5",
            "libpam-ldapd",
            "nslcd",
            "krb5-kdc",
            "krb5-admin-server",
            "openssh-server",
            "sudo",
        ],
    );

    pub const KERBEROS: Self = Self::new(
        "kerberos",
        &[
            "krb5-kdc",
            "krb5-admin-server",
            "libsasl2-modules-gssapi-mit",
            "dnsmasq-base",
            "libfaketime",
        ],
    );

    pub const fn new(name: &'static str, packages: &'static [&'static str]) -> Self {
        let release = None;
        Self {
            name,
            packages,
            release,
        }
    }

    /// The same packages of one release, whichever the run has chosen.
    pub const fn on(self, release: Release) -> Self {
        Self {
            release: Some(release),
            ..self
        }
    }

    pub fn release(&self) -> Release {
        self.release.unwrap_or_else(Release::chosen)
    }

    /// Installs the packages, unless an earlier test has.
    pub fn folder(&self) -> PathBuf {
        let (release, mut packages) = (self.release(), self.packages.to_vec());
        if matches!(release, Release::Trixie | Release::Sid) && packages.contains(&"sudo") {
            packages.push("sudo-rs");
        }
        let base = release.root();
        let mut contents = DefaultHasher::new();
        (INSTALL, fs::read(base.join("packages")).ok(), &packages).hash(&mut contents);
        let name = Vec::from_iter(release.name().into_iter().chain([self.name])).join("-");
        let folder =
            artifacts::target_dir("layers").join(format!("{name}-{:x}", contents.finish()));
        let turn = File::create(folder.with_extension("lock")).unwrap();
        turn.lock().unwrap();
        if !folder.join("whole").exists() {
            let _ = fs::remove_dir_all(&folder);
            let mut install = Command::new("unshare");
            install.args(["--mount", "--pid", "--fork", "--mount-proc"]);
            install.args(["sh", "-ec", INSTALL, "sh"]);
            install
                .args([&base, &folder])
                .args(packages)
                .run()
                .succeeds();
            File::create(folder.join("whole")).unwrap();
        }
        folder
    }
}
