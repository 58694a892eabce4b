//! A real systemd as a host's first process. It is confined as in a container: it sees only a
//! control group that was made for it, and cannot write to the kernel's settings.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::Host;
use crate::Run;
use crate::loopback::wait_until;

/// Of the stock units only the journal and sshd stay, since the others would set up a machine.
const STRIP: &str = r#"
cd /usr/lib/systemd
mv system /tmp/stock-units
rm -rf system-generators /etc/systemd/system /etc/systemd/system-generators /var/log/journal
mkdir system /etc/systemd/system
cp /tmp/stock-units/systemd-journald.s* /tmp/stock-units/ssh.service system
for name in sysinit basic timers; do printf '[Unit]\nDefaultDependencies=no\n' >system/$name.target; done
printf '[Unit]\nWants=systemd-journald.service timers.target ssh.service\n' >system/default.target
rm -f /usr/sbin/policy-rc.d /etc/machine-id
cd /
"#;

const BOOT: &str = r#"
mount -t tmpfs -o mode=755 tmpfs /mnt
for name in null zero full random urandom tty; do touch /mnt/$name; mount --bind /dev/$name /mnt/$name; done
mkdir /mnt/pts /mnt/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts /mnt/pts
ln -s pts/ptmx /mnt/ptmx
mount --move /mnt /dev
for top in mnt srv; do mount -t tmpfs -o mode=755 tmpfs /$top; done
mount -t sysfs -o ro sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --bind -o ro /proc/sys /proc/sys
mount -o remount,bind,ro /
exec setpriv --bounding-set -sys_module,-sys_time,-sys_boot,-sys_rawio,-syslog,-audit_control,-audit_read \
    env container=sup-test /usr/lib/systemd/systemd
"#;

const START_LOGIND: &str = "cd /tmp/stock-units
cp dbus.s* systemd-logind.service user@.service user-runtime-dir@.service user.slice /usr/lib/systemd/system
systemctl daemon-reload
systemctl start dbus systemd-logind";

const ENTER: &str = r#"echo 0 >"$1/cgroup.procs"
exec unshare --cgroup --mount --pid --kill-child --mount-proc sh -ec "$2""#;

/// The fields are dropped in this order: a control group can go only once it is empty.
pub struct Booted {
    host: Host,
    _remains: Remains,
}

struct Remains {
    nsenter: Child,
    group: PathBuf,
}

impl Host {
    /// Starts systemd, and through it sshd. Install packages afterwards: their units would be lost.
    pub fn boot_systemd(self) -> Booted {
        self.sh(STRIP).succeeds();
        let booted = self.start_systemd();
        booted.sh("systemctl start default.target ssh").succeeds();
        booted
    }

    pub(super) fn start_systemd(self) -> Booted {
        let group = own_control_group().join(format!("sup-test-{}", self.init));
        fs::create_dir(&group).unwrap();
        let mut enter = self.command("sh");
        enter.args(["-ec", ENTER, "sh"]).arg(&group).arg(BOOT);
        let nsenter = enter.stdin(Stdio::null()).spawn().unwrap();
        let outermost = nsenter.id();
        let mut booted = Booted {
            host: self,
            _remains: Remains { nsenter, group },
        };
        wait_until("systemd runs", || {
            let init = child_of(outermost).and_then(child_of);
            init.inspect(|init| booted.host.init = *init).is_some()
                && booted.has("/run/systemd/private")
        });
        booted
    }
}

fn child_of(pid: u32) -> Option<u32> {
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children"));
    children.ok()?.trim().parse().ok()
}

fn own_control_group() -> PathBuf {
    let mut findmnt = Command::new("findmnt");
    findmnt.args(["-n", "--first-only", "-t", "cgroup2", "-o", "TARGET"]);
    let top = findmnt.run().succeeds().stdout;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap();
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/"));
    Path::new(top.trim()).join(own.unwrap())
}

impl Booted {
    /// From then on, a login has a session, and its user a manager of their own.
    pub fn start_logind(&self) -> &Host {
        self.sh(START_LOGIND).succeeds();
        self
    }
}

impl Deref for Booted {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.host
    }
}

impl Drop for Remains {
    fn drop(&mut self) {
        let _ = self.nsenter.wait();
        let mut find = Command::new("find");
        find.arg(&self.group).args(["-type", "d", "-delete"]).run();
    }
}
