//! Debian packages, installed into a layer that only test hosts see.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use crate::{Run, artifacts};

/// The folders that a package changes.
pub const SYSTEM_FOLDERS: [&str; 3] = ["etc", "usr", "var"];

const INSTALL: &str = r#"
layer=$1; shift
for top in etc usr var; do
    mkdir -p "$layer/$top" "$layer/work/$top"
    mount -t overlay overlay -o "lowerdir=/$top,upperdir=$layer/$top,workdir=$layer/work/$top" "/$top"
done
mount -t tmpfs -o mode=755 tmpfs /mnt
cp -L /etc/resolv.conf /mnt
mount -t tmpfs -o mode=755 tmpfs /run
[ -e /etc/resolv.conf ] || cp --remove-destination /mnt/resolv.conf /etc
rm -f /usr/sbin/policy-rc.d
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
apt-get update -q
DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends "$@"
apt-get clean
"#;

pub struct Layer {
    name: &'static str,
    packages: &'static [&'static str],
}

impl Layer {
    pub const LOGIN: Self = Self {
        name: "login",
        packages: &[
            "openssh-server",
            "openssh-client",
            "sudo",
            "procps",
            "dbus",
            "libpam-systemd",
            "cron",
            "at",
        ],
    };

    pub const SLURM: Self = Self {
        name: "slurm",
        packages: &[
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
    };

    pub const SSSD: Self = Self {
        name: "sssd",
        packages: &[
            "sssd-ldap",
            "sssd-ad",
            "libsasl2-modules-gssapi-mit",
            "libnss-sss",
            "libpam-sss",
            "pamtester",
        ],
    };

    /// Installs the packages, unless an earlier test has.
    pub fn folder(&self) -> PathBuf {
        let layers = artifacts::target_dir("layers");
        let turn = File::create(layers.join(format!("{}.lock", self.name))).unwrap();
        turn.lock().unwrap();
        let folder = layers.join(self.name);
        let (list, wanted) = (folder.join("packages"), self.packages.join("\n"));
        if !fs::read_to_string(&list).is_ok_and(|installed| installed == wanted) {
            let _ = fs::remove_dir_all(&folder);
            let mut install = Command::new("unshare");
            install.args(["--mount", "--pid", "--fork", "--mount-proc"]);
            install.args(["sh", "-ec", INSTALL, "sh"]).arg(&folder);
            install.args(self.packages).run().succeeds();
            fs::write(list, wanted).unwrap();
        }
        folder
    }
}
