//! Maps from slapd, through a publisher, to the real `automount -m`. A shell stands in for the
//! daemon, which needs a kernel with autofs.

use std::fs;

use sup_tests::host::{Host, Layer};
use sup_tests::ldap::{BASE, Entry, MapSchema, Slapd};
use sup_tests::loopback::wait_until;
use sup_tests::{Outcome, Run, Site};

use super::replace_program;

const PLACE: &str = "ou=automount";
const SAFE: &str = "nosuid,nodev,nobind";

struct Cluster {
    slapd: Slapd,
    publisher: Site,
    node: Host,
}

impl Cluster {
    fn of(maps: impl IntoIterator<Item = Vec<Entry>>) -> Self {
        let first = [Entry::user("ann", 20_001), Entry::unit("automount")];
        let setup = MapSchema::slapd().with_change_marker().entries(first);
        let slapd = setup.entries(maps.into_iter().flatten()).start();
        let (publisher, node) = (Site::of_ldap(&slapd.uri()), Host::new(&Layer::LOGIN));
        let mut keygen = publisher.builder(&["keygen"]);
        let key = keygen.arg(publisher.path("key")).run().succeeds().stdout;
        let www = publisher.write("www/.keep", "").path("www");
        publisher.configure(&format!(
            "source.automount_base = '{PLACE},{BASE}'\nnode.automount = true\n\
             [target.snapshot]\nurl = 'file://{}/'\nsigning_key_file = '{}'",
            www.display(),
            publisher.path("key").display()
        ));
        let source = "[source]\ntype = 'snapshot'\nurl = 'file:///run/www/'";
        node.write(
            "/etc/sup/sup.toml",
            format!("{source}\npublic_keys = ['{}']", key.trim()),
        );
        Self {
            slapd,
            publisher,
            node,
        }
    }

    /// Gives the publisher's run.
    fn publish(&self) -> Outcome {
        let outcome = self.publisher.sync().succeeds();
        let snapshot = self.publisher.path("www/sup.snapshot");
        self.node.copy_in(&snapshot, "/run/www/sup.snapshot");
        outcome
    }

    /// Adds one line to a map in the schema with `ou`.
    fn add(&self, map: &str, line: &str) -> &Host {
        self.slapd
            .modify(&MapSchema::OU.map(map, PLACE, &[line])[1].ldif());
        self.publish();
        &self.node
    }

    /// Each line that autofs has read, after its mount point.
    fn dump(&self) -> Vec<String> {
        let dump = self
            .node
            .run("automount", &["-m"])
            .succeeds()
            .has_no_complaint();
        let (mut point, mut lines) = ("", Vec::new());
        for line in dump.stdout.lines().map(str::trim) {
            point = line.strip_prefix("Mount point: ").unwrap_or(point);
            if line.contains(" | ") || line.starts_with("type: ") && line != "type: file" {
                lines.push(format!("{point} {line}"));
            }
        }
        lines.sort();
        lines
    }
}

#[test]
fn autofs_gets_what_is_safe_and_the_rest_only_as_the_site_allows() {
    #[rustfmt::skip]
    let cluster = Cluster::of([
        MapSchema::NIS.map("auto_master", PLACE, &[
            "/home auto_home -rw,suid --timeout=60", "/- ldap:ou=auto.direct,ou=automount,dc=example,dc=org",
            "/x-hosts yp:auto.one", "/net -hosts", "/smb program:/etc/auto.smb", "//etc/ auto.one", "/srv/link auto.one",
            "/misc auto.one", "/opt auto.one",
        ]),
        MapSchema::NIS.map("auto_home", PLACE, &["/ s:/home/&", "bob -dev,defaults a,b(2):/bob"]),
        MapSchema::BIS.map("auto.one", PLACE, &[
            "two /a s:/a /b -ro s:/$ARCH", "sub -fstype=autofs ldap:auto_home", "stack s:/a /b s:/b",
            "disk -fstype=ext4 :/dev/sda", "bind :/etc", "ssh -fstype=fuse.sshfs :s:/", "line s:/a\n/etc s:/b",
            "creds -fstype=cifs,credentials=/root/c ://s/a", "word -fstype=cifs,password=hunter2 ://s/a",
        ]),
        MapSchema::OU.map("auto.direct", PLACE, &[
            "/srv/apps s:/apps", "/usr/local s:/local", "/root/.ssh s:/a", "/srv/../etc s:/a", "/var/lib/sup s:/a",
            "/srv/open/a s:/a",
        ]),
    ]);
    let node = &cluster.node;
    (node.write("/etc/auto.master.d/site.autofs", "/misc -null\n"))
        .sh("install /bin/true /etc/auto.smb; mount -t tmpfs -o mode=755 none /srv; cd /srv; mkdir -m 777 open; ln -s ../etc/ssh link")
        .succeeds();
    (cluster.publish().never_shows("hunter2"))
        .complains("mount \"/x-hosts/word\"")
        .complains("mount \"/x-hosts/line\"")
        .complains("mount \"/srv/../etc\"");
    let cache = fs::read(cluster.publisher.cache()).unwrap();
    assert!(!String::from_utf8_lossy(&cache).contains("hunter2"));

    (node.sync().succeeds()).complains("not set up as [node] automount says");
    (node.builder(&["explain", "/home/ann"])).says("off or not set up");
    node.builder(&["setup", "-n"]).succeeds();
    assert!(!node.has("/etc/auto.sup"));
    node.configure("node.automount = false");
    node.builder(&["setup"]).succeeds();
    node.configure("")
        .builder(&["sync", "-n"])
        .says("write /etc/auto.sup/auto.home");
    assert!(!node.has("/etc/auto.sup"));
    (node.sync().succeeds())
        .complains("nosuid in place of suid for 2 mounts (/home/*, /home/bob)")
        .complains("add \"/etc/ssh\" to [node] automount_allow")
        .complains("site.autofs already has /misc");
    let safe = [
        format!("/- /srv/apps | -{SAFE} s:/apps"),
        format!("/home * | -rw,{SAFE} s:/home/&"),
        format!("/home bob | -rw,defaults,{SAFE} a,b(2):/bob"),
        "/x-hosts sub | -fstype=autofs file:/etc/auto.sup/auto.x_hosts_sub".into(),
        format!("/x-hosts two | /a -{SAFE} s:/a /b -ro,{SAFE} s:/$ARCH"),
    ];
    assert_eq!(cluster.dump(), safe);
    assert!(
        node.read("/etc/auto.master.d/sup.autofs")
            .contains("auto.home --timeout=60\n")
    );
    (node.builder(&["explain", "ann"])).says(&format!("autofs gets /home/*: -rw,{SAFE} s:/home/&"));
    (node.builder(&["explain", "/x-hosts/bind"])).says("has not allowed `local`");
    (cluster
        .publisher
        .builder(&["explain", "/x-hosts/word"])
        .run())
    .says("holds a password");

    node.configure(
        "node.automount_allow = ['suid', '/usr/local/', 'program:/etc/auto.smb', 'offsets', 'credentials']",
    );
    node.sync().succeeds();
    let mut added = cluster.dump();
    added.retain(|it| !safe.contains(&it.replace("nodev", "nosuid,nodev").replace(",suid", "")));
    let expected = [
        "/- /usr/local | -nodev,nobind s:/local",
        "/smb type: program",
        "/x-hosts creds | -fstype=cifs,credentials=/root/c,nodev ://s/a",
        "/x-hosts stack | / -nodev,nobind s:/a /b -nodev,nobind s:/b",
    ];
    assert_eq!(added, expected);
    assert!(
        node.read("/etc/auto.sup/auto.home")
            .contains("* -rw,suid,nodev")
    );
}

#[test]
fn files_follow_the_directory_and_autofs_is_told_only_when_it_must_be() {
    let many = Vec::from_iter((0..12).map(|n| format!("p{n} s:/p{n}")));
    let projects = MapSchema::OU.map(
        "auto.proj",
        PLACE,
        &Vec::from_iter(many.iter().map(String::as_str)),
    );
    let master = MapSchema::OU.map("auto.master", PLACE, &["/proj auto.proj", "/- auto.direct"]);
    let direct = MapSchema::OU.map("auto.direct", PLACE, &[]);
    let cluster = Cluster::of([master.clone(), projects, direct]);
    let (node, before) = (&cluster.node, cluster.node.files("/etc"));
    cluster.publish().has_no_complaint();
    node.builder(&["setup"]).succeeds().never_shows("reload");
    assert_eq!(cluster.dump().len(), 12);
    (node.builder(&["doctor"]).says("autofs is not running")).never_shows("automount: files");
    node.sh("cp /etc/nsswitch.conf /run; sed -i '/^automount:/d; $a automount: files sss' /etc/nsswitch.conf")
        .succeeds();
    node.builder(&["doctor"]).says("`automount: files`");
    node.sh("cp /run/nsswitch.conf /etc").succeeds();

    // A shell cannot trap a signal that the tests were started to ignore, as under nohup.
    let script =
        "trap 'echo >>/run/hups' HUP; echo $$ >/run/autofs-running; while :; do sleep 0.1; done";
    (node.write("/run/script", script))
        .sh("cp /bin/sh /run/automount; env --default-signal=HUP /run/automount /run/script >/dev/null 2>&1 &")
        .succeeds();
    wait_until("it runs", || node.has("/run/autofs-running"));
    (cluster.add("auto.proj", "new s:/new").sync().succeeds())
        .says("write /etc/auto.sup/auto.proj")
        .never_shows("reload");
    cluster
        .add("auto.direct", "/srv/a s:/a")
        .sync()
        .says("reload autofs");
    wait_until("it has the signal", || node.has("/run/hups"));
    node.builder(&["doctor"]).says("autofs is running");

    replace_program(
        node,
        "systemctl",
        "test $1 != reload || test -e /run/mended",
    );
    node.write("/run/systemd/system/.keep", "");
    (cluster.add("auto.direct", "/srv/b s:/b").sync().exits(4)).complains("autofs has not read");
    node.write("/run/mended", "")
        .sync()
        .succeeds()
        .says("reload autofs");
    node.sync().succeeds().never_shows("reload");
    node.sh("rm -r /run/systemd /usr/local/sbin/systemctl")
        .succeeds();

    let sound = node.files("/etc");
    let damage =
        "cd /etc/auto.sup; chmod +x auto.proj; echo x >auto.-; echo x >../auto.master.d/sup.autofs";
    node.sh(damage).succeeds();
    node.sync().succeeds();
    node.files("/etc").assert_same(&sound);

    cluster.slapd.delete(&master[1]);
    cluster.publisher.sync().exits(3).complains("mounts");
    cluster
        .publisher
        .builder(&["sync", "--force"])
        .run()
        .succeeds();
    cluster.publish();
    node.write("/etc/auto.sup/auto.mine", "a s:/a\n");
    (node.builder(&["sync", "--force"]).succeeds()).says("remove /etc/auto.sup/auto.proj");
    node.sh("rm /etc/auto.sup/auto.mine").succeeds();
    node.builder(&["rollback"]).succeeds();
    assert_eq!(cluster.dump().len(), 15);

    node.configure("node.automount = false").sync();
    assert!(!node.has("/etc/auto.sup") && cluster.dump().is_empty());
    node.configure("").sync();
    assert!(node.has("/etc/auto.sup"));
    node.builder(&["teardown"]).succeeds();
    (node.builder(&["sync", "--force"])).complains("not set up as [node] automount says");
    node.files("/etc").assert_same(&before);
}
