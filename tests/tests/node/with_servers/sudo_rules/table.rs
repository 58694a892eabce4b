//! One table of questions, put to sudo-ldap on the entries and to sudo on SUP's file.

use sup_tests::debian::Package;
use sup_tests::host::{Host, Layer, Release, has_chosen_sudo_rs};
use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, loopback};

use super::{PAM, deliver, directory, node, publisher, role, verdicts};

const TABLE: &str = include_str!("table.cases");
const FOLDER: &str = "/usr/local/idle/";
const PROGRAM: &str = "#!/bin/sh\n";
/// Of `PROGRAM`.
const DIGEST: &str = "a8076d3d28d21e02012b20eaf7dbf75409a6277134439025f282e368e3305abf";

/// With their uids and primary gids.
const USERS: [(&str, u32, u32); 6] = [
    ("ann", 20001, 30000),
    ("bob", 20002, 30000),
    ("cy", 20003, 30000),
    ("dee", 20004, 30001),
    ("eve", 20005, 30000),
    ("big", 1_500_000_000, 30000),
];
/// What the directory's groups come to. SUP refuses `staff`, since Debian has a group of that name.
const GROUPS: &str =
    "people:x:30000:\nops:x:30001:ann,bob\njuniors:x:30002:bob\nR&D (Optics):x:30003:cy\n";
const NETGROUPS: [(&str, &str, &[&str]); 4] = [
    ("inner", "(-,bob,)", &[]),
    ("outer", "(-,ann,example.org)", &["inner"]),
    ("others", "(node2,-,)", &[]),
    ("nodes", "(node1,-,)", &["others"]),
];

struct Case {
    question: String,
    /// The first is sudo-ldap's.
    verdicts: Vec<String>,
}

fn table() -> (Vec<Entry>, Vec<Case>) {
    let text = TABLE.replace("$/", FOLDER).replace("$DIGEST", DIGEST);
    let (mut roles, mut cases) = (Vec::new(), Vec::new());
    for block in text.split("\n== ").skip(1) {
        let (name, lines) = block.split_once('\n').unwrap();
        let (mut entry, mut values) = (role(name), Vec::new());
        if name != "defaults" {
            entry = entry
                .with("sudoUser", "ann")
                .with("sudoCommand", format!("{FOLDER}{name}"));
        }
        for line in lines
            .lines()
            .filter(|it| !it.is_empty() && !it.starts_with('#'))
        {
            let (key, rest) = line.split_once(": ").unwrap();
            if let Some((arguments, verdicts)) = rest.split_once(" => ") {
                let verdicts = verdicts.split(' ').map(String::from).collect();
                let question = format!("{key} {arguments}");
                cases.push(Case { question, verdicts });
            } else {
                values.push((key, rest.replace("<LF>", "\n").replace("<SP>", " ")));
                entry = entry.with_all(key, values.iter().filter(|it| it.0 == key).map(|it| &it.1));
            }
        }
        roles.push(entry);
    }
    (roles, cases)
}

fn entries() -> impl Iterator<Item = Entry> {
    let users =
        USERS.map(|(name, uid, gid)| Entry::user(name, uid).with("gidNumber", gid.to_string()));
    let group = |name, gid, member: &str| {
        let entry = Entry::group(name, gid).with_all("objectClass", ["groupOfNames", "posixGroup"]);
        entry.with("member", format!("{member},{BASE}"))
    };
    let groups = [
        group("ops", 30001, "cn=juniors,ou=groups").with("memberUid", "ann"),
        group("people", 30000, "uid=ann,ou=people"),
        group("juniors", 30002, "uid=bob,ou=people"),
        group("R&D (Optics)", 30003, "uid=cy,ou=people"),
        group("staff", 30004, "uid=cy,ou=people"),
    ];
    let netgroups = NETGROUPS.map(|(name, triple, nested)| {
        let entry = Entry::new(&format!("cn={name},ou=groups"), &["nisNetgroup"]).with("cn", name);
        entry
            .with("nisNetgroupTriple", triple)
            .with_all("memberNisNetgroup", nested)
    });
    users
        .into_iter()
        .chain(groups)
        .chain(netgroups)
        .chain(table().0)
}

/// What both hosts have besides the rules.
fn furnish(host: &Host) {
    for case in table().1 {
        let words = case.question.split(' ').map(|it| it.trim_matches('\''));
        words
            .filter(|it| it.starts_with(FOLDER))
            .for_each(|it| _ = host.write(it, PROGRAM));
    }
    host.write(
        "/etc/hosts",
        "127.0.0.1 localhost\n10.1.2.3 node1.example.org node1\n",
    )
    .write("/etc/pam.d/sudo", PAM)
    .write(
        "/etc/sudoers",
        "Defaults env_editor\nroot ALL=(ALL:ALL) ALL\n@includedir /etc/sudoers.d\n",
    );
    let script = format!(
        "chmod -R 755 {FOLDER}; chmod 440 /etc/sudoers
        echo local:x:1500:100::/:/bin/sh >>/etc/passwd; sed -i '/^operator:/s/$/local,cy/' /etc/group
        ip link add name eth0 type veth peer name eth1; ip link set eth0 up; ip link set eth1 up
        ip address add 10.1.2.3/24 dev eth0; ip address add fd00::3/64 dev eth0 nodad"
    );
    host.sh(&script).succeeds();
}

/// Nothing of SUP's is on it. Its people are in files.
fn with_sudo_ldap(slapd: &Slapd) -> Host {
    let host = Host::bare(&Layer::SSSD.on(Release::OfThisMachine));
    let mut unpack = std::process::Command::new("cp");
    let package = Package::fetch("sudo-ldap");
    unpack
        .arg("-a")
        .args([package.path("usr"), package.path("etc")])
        .arg(host.path("/"))
        .run()
        .succeeds();
    let users = USERS.map(|(name, uid, gid)| format!("{name}:x:{uid}:{gid}::/:/bin/sh\n"));
    let netgroups =
        NETGROUPS.map(|(name, triple, nested)| format!("{name} {triple} {}\n", nested.join(" ")));
    host.write("/etc/passwd", host.read("/etc/passwd") + &users.concat())
        .write(
            "/etc/group",
            host.read("/etc/group")
                .replace("staff:x:50:", "staff:x:50:cy")
                + GROUPS,
        )
        .write("/etc/netgroup", netgroups.concat())
        .write(
            "/etc/nsswitch.conf",
            "passwd: files\ngroup: files\nhosts: files\nnetgroup: files\nsudoers: files ldap\n",
        )
        .write(
            "/etc/sudo-ldap.conf",
            format!("uri ldap://127.0.0.1\nsudoers_base ou=sudoers,{BASE}\nsudoers_timed yes\n"),
        )
        .write("/run/ldap/slapd.conf", slapd.configuration())
        .copy_in(&slapd.database(), "/run/ldap/data.mdb");
    furnish(&host);
    // A copy, since AppArmor may keep /usr/sbin/slapd out of that folder.
    host.sh("chmod 4755 /usr/bin/sudo; cd /run/ldap; cp /usr/sbin/slapd .; ./slapd -f slapd.conf -h ldap://127.0.0.1").succeeds();
    loopback::wait_until("slapd answers", || {
        host.sh("ldapwhoami -x -H ldap://127.0.0.1")
            .status
            .success()
    });
    host
}

/// `marks` choose among a case's verdicts.
#[track_caller]
fn assert_verdicts(host: &Host, marks: &[&str]) {
    let cases = table().1;
    let outcome = verdicts(host, cases.iter().map(|it| &it.question));
    assert_eq!(outcome.stdout.lines().count(), cases.len(), "{outcome}");
    let wrong = cases
        .iter()
        .zip(outcome.stdout.lines())
        .filter(|(case, verdict)| {
            let own = (marks.iter())
                .find_map(|mark| case.verdicts.iter().find_map(|it| it.strip_prefix(mark)));
            match own {
                Some("?") => ![&case.verdicts[0], "no"].contains(verdict),
                own => own.unwrap_or(&case.verdicts[0]) != *verdict,
            }
        });
    let wrong =
        Vec::from_iter(wrong.map(|(case, verdict)| format!("{} => {verdict}", case.question)));
    assert!(wrong.is_empty(), "{marks:?} {wrong:#?}\n{}", outcome.stderr);
}

/// `installation` is a script that chooses the host's sudo.
pub fn check_sup(layer: &Layer, installation: &str, is_sudo_rs: bool) {
    let slapd = directory(entries());
    let publisher = publisher(&slapd);
    let node = node(layer, &publisher);
    furnish(&node);
    node.sh(installation).succeeds();
    deliver(&publisher, &node, "setup")
        .succeeds()
        .complains("cannot be followed exactly");
    node.run("visudo", &["-c"]).succeeds();
    let withheld = "its sudoOption \"requiretty\" cannot be applied";
    node.builder(&["doctor"]).says(withheld);
    node.builder(&["explain", "ann"]).says(withheld);
    node.builder(&["explain", "eve"]).never_shows(withheld);
    assert_verdicts(&node, &["rs:", "sup:"][usize::from(!is_sudo_rs)..]);
    if node.has("/usr/bin/sudo-rs") {
        let denied = format!("{FOLDER}hashed");
        (node.run("setpriv", &["--reuid", "eve", "sudo-rs", "-n", &denied])).exits(1);
    }
}

#[test]
fn sudo_ldap_gives_the_tables_verdicts() {
    assert_verdicts(&with_sudo_ldap(&directory(entries())), &["ldap:"]);
}

#[test]
fn sudo_gives_them_on_sups_file() {
    check_sup(&Layer::LOGIN, ":", has_chosen_sudo_rs());
}
