//! The page "Stateless nodes", with its own code blocks: an image is made in a chroot, and boots
//! beside a head node that publishes and runs slurmctld.

use sup_tests::host::{Booted, Host, Image, Layer, PACKAGES, connect, deb};
use sup_tests::loopback::wait_until;

const PAGE: &str = include_str!("../../../../docs/guides/stateless.md");

const PUBLISHER: &str = "[cluster.access]
login = ['people']
sudo = ['admins']
[cluster.node]
homes = true
ssh_keys = true
sudo = true
[target.snapshot]
url = 'file:///run/www/'
signing_key_file = '/etc/sup/signing-key'
cluster = 'east'";

const SLURM_CONF: &str = "ClusterName=east
SlurmctldHost=head
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
ReturnToService=2
SlurmdParameters=config_overrides
StateSaveLocation=/run/slurm-state
SlurmdSpoolDir=/var/lib/slurm/slurmd
NodeName=node1
PartitionName=main Nodes=ALL Default=YES
";

/// Notes whether the user resolved at the moment when the service started.
const WITNESS: &str = "[Service]\nExecStartPre=-/bin/sh -c 'id -Gn amara >>/run/seen-by-%p 2>&1'\n";

#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "platforms"), allow(dead_code))]
pub enum Sshd {
    Service,
    Socket,
    /// Debian's unit under Red Hat's name alone.
    RedHat,
}

impl Sshd {
    fn service(self) -> &'static str {
        match self {
            Self::Service | Self::Socket => "ssh",
            Self::RedHat => "sshd",
        }
    }

    fn enable(self) -> &'static str {
        match self {
            Self::Service => "systemctl enable ssh.service",
            Self::Socket => "systemctl enable ssh.socket",
            Self::RedHat => {
                "cd /usr/lib/systemd/system; grep -v ^Alias= ssh.service >sshd.service; rm ssh.s*
                systemctl enable sshd.service"
            }
        }
    }
}

/// The page's code block that holds this text.
pub fn block(text: &str) -> &'static str {
    let mut blocks = PAGE.split("```").skip(1).step_by(2);
    let block = blocks.find(|it| it.contains(text)).unwrap();
    block.split_once('\n').unwrap().1
}

pub struct Head(Host);

impl Head {
    /// And an image that has all but what the page's commands add. The web server is not up yet.
    pub fn with_image(layer: &Layer, sshd: Sshd) -> (Self, Image) {
        let (head, image) = (Host::new(layer), Image::new(layer));
        connect(&[("head", &head), ("node1", &image)]);
        head.write("/etc/slurm/slurm.conf", SLURM_CONF);
        image.write("/etc/slurm/slurm.conf", SLURM_CONF);
        // Nothing here uses it. Slurm 22.05 cannot turn it off, and its v2 refuses a hybrid machine.
        let cgroups = layer.release().name().map_or("cgroup/v1", |_| "disabled");
        image.write(
            "/etc/slurm/cgroup.conf",
            format!("CgroupPlugin={cgroups}\n"),
        );
        head.map("passwd", "amara:x:61001:62000::/home/amara:/bin/sh\n")
            .map("group", "people:x:62000:\nadmins:x:62001:amara\n")
            .map("sshkey", format!("amara:{}\n", image.key_of("amara")))
            .configure(PUBLISHER);
        let key = head.builder(&["keygen", "/etc/sup/signing-key"]).succeeds();
        head.start_munge()
            .sh("mkdir /run/www /run/slurm-state; sup-builder setup; slurmctld")
            .succeeds();

        let config = block("[source]");
        let example_key = config.split('"').find(|it| it.starts_with("ed25519:"));
        let config = config.replace(example_key.unwrap(), key.stdout.trim());
        let config = config.replace("https://files.example.org/sup/", "http://head/");
        image.write("/etc/sup/sup.toml", config);
        image.write("/root/.ssh/authorized_keys", image.key_of("root"));
        for package in PACKAGES {
            image.copy_in(&deb(package), &format!("/tmp/debs/{package}.deb"));
        }
        for service in [sshd.service(), "slurmd"] {
            let drop_in = format!("/etc/systemd/system/{service}.service.d/witness.conf");
            image.write(&drop_in, WITNESS);
        }
        let enable = format!("systemctl enable munge slurmd; {}", sshd.enable());
        image.in_chroot(&enable).succeeds();
        (Self(head), image)
    }

    pub fn serve(&self) -> &Self {
        let start = "setsid -f sh -c 'echo $$ >/run/www.pid
            exec python3 -m http.server -b 10.0.0.1 -d /run/www 80' </dev/null >/run/www.log 2>&1";
        self.0.sh(start).succeeds();
        wait_until("the web server answers", || {
            succeeds(&self.0, "curl -f http://head/sup.snapshot")
        });
        self
    }

    /// While the web server is stopped, it takes connections and answers none.
    pub fn signal_server(&self, signal: &str) {
        let kill = format!("kill -{signal} $(cat /run/www.pid)");
        self.0.sh(&kill).succeeds();
    }

    /// The node has finished its boot, with no cycle, and amara can work there.
    fn sees_in_service(&self, node: &Host) {
        wait_until("the boot is over", || {
            succeeds(node, "systemctl is-active multi-user.target")
        });
        node.ssh("amara", "pwd; sudo -n id -un")
            .prints("/home/amara\nroot\n");
        assert_eq!(node.read("/run/seen-by-slurmd"), "people admins\n");
        wait_until("the node is idle", || {
            self.0.sh("sinfo -h -o %T").stdout == "idle\n"
        });
        let job = "setpriv --reuid amara --regid people --init-groups srun -D /tmp sh -c 'hostname; id -Gn'";
        self.0.sh(job).prints("node1\npeople admins\n");
        node.sh("systemctl --failed --no-legend 'sup-builder-*' 'ssh*' 'slurm*'")
            .prints("");
        node.sh("systemd-analyze verify --man=no multi-user.target 2>&1; journalctl -o cat")
            .says("first sync since the boot")
            .never_shows("ordering cycle");
    }
}

fn succeeds(host: &Host, script: &str) -> bool {
    host.sh(script).status.success()
}

pub fn wait_for_unit(node: &Host, unit: &str) {
    wait_until(&format!("{unit} is active"), || {
        succeeds(node, &format!("systemctl is-active {unit}"))
    });
}

#[track_caller]
pub fn assert_waits(node: &Host, service: &str) {
    let job = format!("systemctl list-jobs {service}.service | grep ' waiting'");
    wait_until(&format!("{service} waits"), || succeeds(node, &job));
    assert!(!node.has(&format!("/run/seen-by-{service}")));
}

/// With this in place of the 90 seconds.
pub fn boot(image: Image, limit: &str) -> Booted {
    let drop_in = block("JobTimeoutSec").replace("5min", limit);
    image.write(
        "/etc/systemd/system/sup-builder-boot.target.d/wait.conf",
        drop_in,
    );
    image.boot()
}

fn follow_page(image: &Image, watches: bool) {
    image.in_chroot(block("--image")).succeeds();
    if watches {
        image.in_chroot(block("-watch")).succeeds();
    }
    assert!(!image.has("/var/lib/sup/cache.db"));
}

fn keeps_syncing(node: &Host, watches: bool) {
    wait_for_unit(node, "sup-builder.timer");
    let watch = succeeds(node, "systemctl is-active sup-builder-watch");
    assert_eq!(watch, watches);
}

pub fn boot_with_a_slow_publisher(layer: &Layer, sshd: Sshd, watches: bool) {
    let (head, image) = Head::with_image(layer, sshd);
    follow_page(&image, watches);
    head.serve().signal_server("STOP");
    let node = boot(image, "1h");
    wait_for_unit(&node, "munge");
    wait_until("the node is waiting for the snapshot", || {
        succeeds(&node, "ss -Htn state established dport = 80 | grep .")
    });
    if let Sshd::Socket = sshd {
        node.run("bash", &["-c", ": </dev/tcp/127.0.0.1/22"])
            .succeeds();
    }
    for service in [sshd.service(), "slurmd", "systemd-user-sessions"] {
        assert_waits(&node, service);
    }

    head.signal_server("CONT");
    head.sees_in_service(node.wait_for_sshd());
    let seen = node.read(&format!("/run/seen-by-{}", sshd.service()));
    assert_eq!(seen, "people admins\n");
    keeps_syncing(&node, watches);
}

#[cfg_attr(not(feature = "platforms"), allow(dead_code))]
pub fn boot_with_the_publisher_down(layer: &Layer, sshd: Sshd, watches: bool) {
    let (head, image) = Head::with_image(layer, sshd);
    follow_page(&image, watches);
    let node = boot(image, "3s");
    node.wait_for_sshd().ssh("root", "id -un").prints("root\n");
    wait_until("a sync has failed", || {
        succeeds(
            &node,
            "journalctl -u sup-builder-boot | grep 'Still waiting'",
        )
    });
    node.ssh("amara", "true").exits(255);
    assert_waits(&node, "slurmd");

    head.serve();
    wait_for_unit(&node, "sup-builder-boot");
    head.sees_in_service(node.wait_for_sshd());
    keeps_syncing(&node, watches);
}

#[test]
fn sshd_and_slurmd_wait_for_a_slow_publisher() {
    boot_with_a_slow_publisher(&Layer::SLURM, Sshd::Service, false);
}

#[test]
fn setting_up_an_image_asks_no_source_and_refuses_a_cache() {
    let host = Host::new(&Layer::LOGIN);
    host.map("passwd", "amara:x:61001:62000::/home/amara:/bin/sh\n")
        .map("group", "people:x:62000:\n")
        .configure("[node]\nssh_keys = true\nsudo = true");
    host.sh("rm /etc/ssh/ssh_host_*").succeeds();
    let before = host.files("/etc");
    host.builder(&["setup", "--image", "--dry-run"]).succeeds();
    host.files("/etc").assert_same(&before);
    for config in ["/etc/sup/sup.toml", "/etc/sup/missing.toml"] {
        host.builder(&["-c", config, "setup", "--image"])
            .succeeds()
            .has_no_complaint();
    }
    assert_eq!(
        host.files("/etc").differences(&before),
        ["/etc/nsswitch.conf"]
    );
    host.sh("getent passwd amara").exits(2);

    host.sync().succeeds();
    host.builder(&["setup", "--image"])
        .exits(1)
        .complains("/var/lib/sup has a cache");
    host.builder(&["teardown"]).succeeds();
    host.files("/etc").assert_same(&before);
}
