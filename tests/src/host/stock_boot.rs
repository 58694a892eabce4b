//! A node's image: changed in a chroot, and then booted to multi-user.target with systemd's own units.

use std::ops::Deref;

use super::{Booted, Host, Layer};
use crate::Outcome;

/// Nothing is enabled but what systemd itself wants. A missing machine id would enable everything.
const CLEAN: &str = "
rm -rf /etc/systemd/system /etc/rc?.d /var/log/journal /etc/ssh/ssh_host_* /var/lib/man-db/auto-update
mkdir /etc/systemd/system
systemctl mask systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service \
    proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount systemd-remount-fs.service \
    selinux-autorelabel-mark.service
systemctl set-default multi-user.target
: >/etc/machine-id
: >/etc/fstab
";

/// As `wwctl image shell --bind /tmp/debs:/mnt` enters one.
const CHROOT: &str = r#"
mkdir -p /tmp/debs
mount --rbind / /srv
mount --bind /tmp/debs /srv/mnt
mount -t proc proc /srv/proc
mount -t tmpfs tmpfs /srv/run
exec chroot /srv sh -ec "$1"
"#;

/// What a provisioner adds for each node.
const OVERLAY: &str =
    "hostname >/etc/hostname; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key";

pub struct Image(Host);

impl Image {
    pub fn new(layer: &Layer) -> Self {
        let host = Host::bare(layer);
        host.sh(CLEAN).succeeds();
        Self(host)
    }

    #[track_caller]
    pub fn in_chroot(&self, script: &str) -> Outcome {
        let enter = [
            "--mount", "--pid", "--fork", "sh", "-ec", CHROOT, "sh", script,
        ];
        self.run("unshare", &enter)
    }

    /// Returns as soon as systemd answers, with the boot under way.
    pub fn boot(self) -> Booted {
        self.sh(OVERLAY).succeeds();
        self.0.start_systemd()
    }
}

impl Deref for Image {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.0
    }
}
