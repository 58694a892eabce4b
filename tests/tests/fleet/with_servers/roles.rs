//! The cluster of docs/guides/roles.md: five hosts, with real sshd, Slurm and pam_slurm_adopt.

use std::fs;

use sup_tests::artifacts;
use sup_tests::host::{Host, Layer, connect};
use sup_tests::loopback::wait_until;

const REFUSED: i32 = 255;
const SNAPSHOT_FOLDER: &str = "/run/www/";
/// An admin, a user, and somebody who is neither.
const PEOPLE: [&str; 3] = ["amara", "boris", "chiyo"];
const GROUPS: &str = "people:x:62000:\nhpc-admins:x:62001:amara\nslurm-users:x:62002:boris\n\
    optics:x:62003:boris,chiyo\n";

/// The first block of this language under a heading of the guide.
fn block(heading: &str, language: &str) -> String {
    let guide = fs::read_to_string(artifacts::checkout().join("docs/guides/roles.md")).unwrap();
    let (_, section) = guide.split_once(&format!("\n## {heading}\n")).unwrap();
    let (_, rest) = section.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.into()
}

struct Cluster {
    publisher: Host,
    controller: Host,
    login: Host,
    compute: Host,
    files: Host,
}

impl Cluster {
    fn new() -> Self {
        let host = || Host::new(&Layer::SLURM);
        let cluster = Self {
            publisher: host(),
            controller: Host::with_slurmdbd(),
            login: host(),
            compute: host(),
            files: host(),
        };
        connect(&[
            ("controller", &cluster.controller),
            ("login1", &cluster.login),
            ("gpu1", &cluster.compute),
        ]);
        let key = cluster.set_up_publisher();
        cluster.deliver();
        let source = format!("[source]\nurl = 'file://{SNAPSHOT_FOLDER}'\npublic_keys = ['{key}']");
        for (heading, node) in cluster.nodes() {
            node.write("/etc/sup/sup.toml", block(heading, "toml"))
                .configure(&source);
            node.builder(&["setup"]).succeeds().has_no_complaint();
            for name in PEOPLE {
                let file = format!("/run/keys/{name}");
                node.write(&file, cluster.publisher.read(&file));
            }
            node.sh("chmod 600 /run/keys/*").succeeds();
            node.start_sshd();
        }
        cluster.start_slurm();
        cluster
    }

    /// Gives its public key. Files stand in for the guide's LDAP server.
    fn set_up_publisher(&self) -> String {
        let (host, config) = (&self.publisher, block("The publisher", "toml"));
        let (_, rest) = config.split_once("\n\n").unwrap();
        let config = host.read("/etc/sup/sup.toml") + rest;
        let users = PEOPLE.iter().zip(61001..);
        let users =
            users.map(|(name, uid)| format!("{name}:x:{uid}:62000::/home/{name}:/bin/sh\n"));
        let keys = PEOPLE.map(|name| format!("{name}:{}\n", host.key_of(name)));
        host.write("/etc/sup/sup.toml", config)
            .configure(&format!("target.snapshot.url = 'file://{SNAPSHOT_FOLDER}'"))
            .map("passwd", String::from_iter(users))
            .map("sshkey", keys.concat())
            .map("group", GROUPS);
        let key = host.builder(&["keygen", "/etc/sup/signing-key"]).succeeds();
        host.builder(&["setup"]).succeeds().has_no_complaint();
        host.start_sshd();
        key.stdout.trim().into()
    }

    /// Without the guide's cgroup plugins, since the hosts share this machine's cgroups.
    fn start_slurm(&self) {
        let (controller, compute) = (&self.controller, &self.compute);
        let added = block("A compute node", "ini");
        let added = added
            .split_inclusive('\n')
            .filter(|it| !it.contains("cgroup"));
        let conf = (controller.read("/etc/slurm/slurm.conf"))
            .replace("node1(127.0.0.1)", "controller")
            .replace("node1 NodeAddr=127.0.0.1", "gpu1")
            + &String::from_iter(added);
        controller.write("/etc/slurm/slurm.conf", &conf);
        for host in [&self.login, compute] {
            host.write("/etc/slurm/slurm.conf", &conf).start_munge();
        }
        let stack = compute.read("/etc/pam.d/sshd") + &block("A compute node", "text");
        compute.write("/etc/pam.d/sshd", stack);
        controller
            .sh("mkdir /run/slurm-state; slurmctld")
            .succeeds();
        wait_until("slurmctld answers", || {
            controller.run("scontrol", &["ping"]).stdout.contains("UP")
        });
        compute.sh("mkdir /run/slurm-spool; slurmd").succeeds();
        wait_until("the node is idle", || {
            controller.run("sinfo", &["-h", "-o", "%T"]).stdout == "idle\n"
        });
    }

    /// Each with its heading in the guide.
    fn nodes(&self) -> [(&str, &Host); 4] {
        [
            ("The controller", &self.controller),
            ("A login node", &self.login),
            ("A compute node", &self.compute),
            ("A file server", &self.files),
        ]
    }

    /// In place of the guide's web server.
    fn deliver(&self) {
        let file = format!("{SNAPSHOT_FOLDER}sup.snapshot");
        for (_, node) in self.nodes() {
            node.copy_in(&self.publisher.path(&file), &file);
        }
    }

    fn sync_nodes(&self) {
        self.deliver();
        for (_, node) in self.nodes() {
            node.sync().succeeds();
        }
    }
}

#[test]
fn each_host_of_the_guide_lets_in_whom_it_says_and_a_lock_reaches_all() {
    let cluster = Cluster::new();
    let Cluster {
        publisher,
        controller,
        login,
        compute,
        files,
    } = &cluster;
    for host in [publisher, controller, login, compute, files] {
        host.ssh("amara", "sudo -n true").succeeds();
        host.ssh("chiyo", "true").exits(REFUSED);
    }
    (controller.sacctmgr("list user amara,boris,chiyo format=user,adminlevel"))
        .prints("amara|Administrator\nboris|None\n");

    // A key of his own does not help where he only resolves.
    let own_key = "install -d -o boris /home/boris /home/boris/.ssh
        ssh-keygen -y -f /run/keys/boris >/home/boris/.ssh/authorized_keys";
    for host in [controller, files] {
        host.sh(own_key).succeeds();
        host.ssh("boris", "true").exits(REFUSED);
        host.sh("id -Gn boris; getent group optics; getent passwd chiyo")
            .prints(
                "people slurm-users optics\noptics:x:62003:boris,chiyo\n\
                 chiyo:x:61003:62000::/home/chiyo:/bin/sh\n",
            );
    }
    publisher.ssh("boris", "true").exits(REFUSED);
    compute.ssh("boris", "true").exits(REFUSED);

    let submit = "sbatch -D /tmp -o out --wrap 'id -Gn; exec sleep 600'";
    login.ssh("boris", submit).succeeds();
    wait_until("the job runs", || {
        !compute.run("cat", &["/tmp/out"]).stdout.is_empty()
    });
    assert_eq!(compute.read("/tmp/out"), "people slurm-users optics\n");
    compute.ssh("boris", "echo $SLURM_JOB_ID").prints("1\n");
    controller.sync().succeeds().has_no_complaint();
    let parking = "/etc/sup/sup.d/parking.toml";
    controller.write(parking, "access.others = 'park'");
    (controller.builder(&["sync", "--dry-run"]).succeeds())
        .complains("or lack those groups: boris")
        .never_shows("> slurm");
    controller.write(parking, "");

    // He is not in the publisher's own cache, and she is in the group that needs no job.
    for name in ["boris", "amara"] {
        publisher.builder(&["lock", name]).succeeds();
    }
    cluster.sync_nodes();
    compute.sh(&own_key.replace("boris", "amara")).succeeds();
    for host in [publisher, controller, login, compute, files] {
        host.ssh("amara", "true").exits(REFUSED);
        host.ssh("boris", "true").exits(REFUSED);
    }
    files.sh("id -Gn boris").prints("people\n");
    let as_boris = format!("setpriv --reuid 61002 --regid 62000 --clear-groups {submit}");
    login.sh(&as_boris).exits(1).complains("submission failed");

    publisher.builder(&["unlock", "boris"]).succeeds();
    cluster.sync_nodes();
    login.ssh("boris", submit).succeeds();
    files.ssh("boris", "true").exits(REFUSED);
    files
        .sh("id -Gn boris")
        .prints("people slurm-users optics\n");
}
