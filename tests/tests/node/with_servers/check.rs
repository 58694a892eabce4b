//! `check` agrees with the real sshd in each state, and a grant ends on a node that no longer syncs.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::UNIX_EPOCH;

use sup_tests::host::{Host, Layer, has_chosen_sudo_rs};
use sup_tests::ldap::Entry;
use sup_tests::ldap::scripted::{ScriptedLdap, unpaged};
use sup_tests::loopback::wait_until;
use sup_tests::{Outcome, Publisher, Run, Site, artifacts};

use super::without_root::as_nobody;
use super::{Cluster, EVERYTHING, REFUSED, host, replace_program};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// `check`'s exit status, and whether sshd lets them in.
type Answer = (i32, bool);
const YES: Answer = (0, true);
const NO: Answer = (1, false);
const UNSURE_AND_IN: Answer = (2, true);
const UNSURE_AND_OUT: Answer = (2, false);

/// Those whom the group `cluster` lets in.
const MEMBERS: &str = "active keyless denied disabled by-day by-second ends-soon refused leaver locked \
                       banned served freed helper barred shell-less shared late-disabled";
const OTHERS: &str = "sudoer chief outsider vendor contractor elsewhere lapsed thwarted";
const STUDENTS: u32 = 30;

fn now() -> i64 {
    i64::try_from(UNIX_EPOCH.elapsed().unwrap().as_secs()).unwrap()
}

/// With a clock that is so many seconds behind.
#[track_caller]
fn builder_in_the_past(host: &Host, behind: i64, command: &str) -> Outcome {
    host.copy_in(&artifacts::wrong_clock(), "/run/wrong_clock.so");
    host.sh(&format!(
        "LD_PRELOAD=/run/wrong_clock.so CLOCK_ERROR=-{behind} sup-builder {command}"
    ))
}

fn put_own_key(host: &Host, name: &str, uid: u32, key: &str) {
    host.write(&format!("/home/{name}/.ssh/authorized_keys"), key);
    host.sh(&format!("chown -R {uid} /home/{name}")).succeeds();
}

fn people() -> impl Iterator<Item = (&'static str, u32)> {
    MEMBERS.split(' ').chain(OTHERS.split(' ')).zip(61001..)
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Term {
    Begins,
    Runs,
    /// The students leave, which the guard refuses.
    Ends,
}

fn users(term: Term, key: &str, start: i64) -> Vec<Entry> {
    let file_time = |second: i64| ((second + 11_644_473_600) * 10_000_000).to_string();
    let users = people().filter_map(|(name, uid)| {
        let user = Entry::user(name, uid).with("loginShell", "/bin/sh");
        if name == "keyless" {
            return Some(user);
        }
        let user = user.with("sshPublicKey", key);
        Some(match name {
            "disabled" => user.with("nsAccountLock", "true"),
            "late-disabled" if term == Term::Ends => user.with("nsAccountLock", "true"),
            "by-day" => user.with("shadowExpire", (start / DAY).to_string()),
            "by-second" => user.with("accountExpires", file_time(start)),
            "ends-soon" => user.with("accountExpires", file_time(start + HOUR)),
            "barred" => user.with("loginShell", "/usr/sbin/nologin"),
            "shell-less" => user.with("loginShell", "/bin/no-such-shell"),
            "refused" if term > Term::Begins => user.with("gidNumber", "0"),
            "leaver" if term > Term::Begins => return None,
            _ => user,
        })
    });
    let students = (0..STUDENTS).map(|n| Entry::user(&format!("student{n}"), 63000 + n));
    Vec::from_iter(users.chain(students.filter(|_| term < Term::Ends)))
}

fn groups() -> Vec<Entry> {
    let students = (0..STUDENTS).map(|n| format!("student{n}"));
    let members = MEMBERS.split(' ').map(String::from).chain(students);
    vec![
        Entry::group("cluster", 62001).with_all("memberUid", members),
        Entry::group("wardens", 62002).with("memberUid", "sudoer"),
        Entry::group("chiefs", 62003).with("memberUid", "chief"),
    ]
}

/// A publisher and its node. All that they do was done two days ago, so no sync has run since.
struct Fleet {
    node: Host,
    publisher: Publisher,
    term: Arc<Mutex<Term>>,
    /// Each row that did not hold, with what was found.
    disagreements: Mutex<Vec<String>>,
    _directory: ScriptedLdap,
}

impl Fleet {
    const BEHIND: i64 = 2 * DAY;

    /// One key is everybody's. It is in the directory, and but for `active` in their own `authorized_keys`.
    fn start() -> Self {
        let node = Host::new(&Layer::LOGIN);
        let key = node.key_of("active");
        for (name, uid) in people().filter(|it| it.0 != "active") {
            put_own_key(&node, name, uid, &key);
        }
        node.sh("useradd -M -p '*' shared; chown -R shared /home/shared")
            .succeeds();
        let (term, start) = (Arc::new(Mutex::new(Term::Begins)), now());
        let current = Arc::clone(&term);
        let directory = ScriptedLdap::start(move |search| {
            unpaged(match search.asks_for("uidNumber") {
                true => users(*current.lock().unwrap(), &key, start),
                false if search.asks_for("memberUid") => groups(),
                false => Vec::new(),
            })
        });
        let publisher = Publisher::new(Site::of_ldap(&directory.uri()));
        publisher.configure(
            "accounts.on_departure = 'disable'\nnode.ssh_keys = true\n[access]\nlogin = ['cluster']\n\
             sudo = ['wardens']\nadmin = ['chiefs']\ndeny_users = ['denied']",
        );
        let source = publisher.source("file:///run/www/", "");
        let own = format!("accounts.share_local = ['shared']\n{source}");
        node.write("/etc/sup/sup.toml", own);
        Self {
            node,
            publisher,
            term,
            disagreements: Mutex::default(),
            _directory: directory,
        }
    }

    #[track_caller]
    fn on_publisher(&self, command: &str) -> Outcome {
        let mut builder = self.publisher.builder(&Vec::from_iter(command.split(' ')));
        builder.env("LD_PRELOAD", artifacts::wrong_clock());
        let outcome = builder
            .env("CLOCK_ERROR", (-Self::BEHIND).to_string())
            .run();
        let snapshot = self.publisher.snapshot();
        self.node.write("/run/www/sup.snapshot", snapshot);
        outcome
    }

    #[track_caller]
    fn on_node(&self, command: &str) {
        builder_in_the_past(&self.node, Self::BEHIND, command).succeeds();
    }

    /// Each row has a name, the answer, and the causes that root is given.
    fn answers(&self, rows: &[(&str, Answer, &str)]) {
        let found = thread::scope(|scope| {
            let halves = rows.chunks(rows.len().div_ceil(2)).map(|half| {
                scope.spawn(move || Vec::from_iter(half.iter().map(|row| self.ask(row.0))))
            });
            let halves = Vec::from_iter(halves).into_iter();
            Vec::from_iter(halves.flat_map(|it| it.join().unwrap()))
        });
        let wrong = rows.iter().zip(found);
        let wrong = wrong.filter(|(row, found)| (row.1, row.2) != (found.0, &*found.1));
        let mut all = self.disagreements.lock().unwrap();
        all.extend(wrong.map(|(row, found)| format!("{row:?}, but {found:?}")));
    }

    fn ask(&self, name: &str) -> (Answer, String) {
        let node = &self.node;
        let checked = node.builder(&["check", "--json", name]);
        let (status, report) = (checked.status.code().unwrap(), checked.json());
        as_nobody(node, &format!("sup-builder -q check '{name}'"))
            .exits(status)
            .prints("");
        let obstacles = report["obstacles"].as_array().unwrap().iter();
        let causes = Vec::from_iter(obstacles.map(|it| it["cause"].as_str().unwrap()));
        let key = format!("/run/keys/{name}");
        if !node.has(&key) {
            std::os::unix::fs::symlink("active", node.path(&key)).unwrap();
        }
        let is_in = node.ssh(name, "echo in").stdout == "in\n";
        ((status, is_in), causes.join(" "))
    }
}

#[test]
fn check_says_what_sshd_does_in_each_state() {
    let fleet = Fleet::start();
    let node = &fleet.node;
    node.start_sshd();
    fleet.answers(&[("active", UNSURE_AND_OUT, "no-cache")]);
    fleet.on_publisher("sync").succeeds();
    fleet.on_node("sync");
    fleet.answers(&[("sudoer", NO, "lookup")]);
    fleet.on_node("setup");
    node.wait_for_sshd();

    *fleet.term.lock().unwrap() = Term::Runs;
    for command in [
        "sync",
        "lock banned",
        "grant contractor --until 72h --nodes node[1-2]",
        "grant elsewhere --until 72h --nodes login1",
    ] {
        fleet.on_publisher(command).succeeds();
    }
    for command in [
        "sync",
        "lock locked --reason stolen",
        "lock served --until 1h",
        "lock freed",
        "unlock freed",
        "grant vendor --until 72h",
        "grant lapsed --until 1h",
        "grant helper --until 1h --sudo",
        "grant thwarted --until 72h",
        "lock thwarted",
    ] {
        fleet.on_node(command);
    }
    fleet.answers(&[
        ("active", YES, ""),
        ("sudoer", YES, ""),
        ("chief", YES, ""),
        ("keyless", YES, "no-key"),
        ("ends-soon", YES, ""),
        ("freed", YES, ""),
        ("vendor", YES, ""),
        ("contractor", YES, ""),
        ("helper", YES, ""),
        ("shared", UNSURE_AND_IN, "local"),
        ("stranger", NO, "no-record"),
        ("Active", NO, "other-name"),
        ("61001", NO, "no-record"),
        ("outsider", NO, "no-grant"),
        ("denied", NO, "denied"),
        ("disabled", NO, "inactive"),
        ("by-day", NO, "expired"),
        ("by-second", NO, "expired"),
        ("refused", NO, "reserved-id"),
        ("leaver", NO, "left"),
        ("locked", NO, "locked"),
        ("banned", NO, "locked"),
        ("served", NO, "locked"),
        ("thwarted", NO, "locked"),
        ("elsewhere", NO, "no-grant"),
        ("lapsed", NO, "grant-ended"),
        ("barred", NO, "barring-shell"),
        ("shell-less", NO, "shell-missing"),
    ]);

    *fleet.term.lock().unwrap() = Term::Ends;
    fleet.on_publisher("sync").exits(3);
    for others in ["park", "resolve"] {
        node.configure(&format!("access.others = '{others}'"));
        fleet.on_node("sync");
        fleet.answers(&[
            ("outsider", NO, "no-grant"),
            ("late-disabled", NO, "inactive"),
        ]);
    }

    node.sh("usermod -e 1 shared; touch /run/nologin")
        .succeeds();
    fleet.answers(&[
        ("shared", UNSURE_AND_OUT, "local"),
        ("active", NO, "logins-closed"),
    ]);

    node.configure("source.max_age = '24h'");
    fleet.on_node("sync; rm /run/nologin");
    fleet.answers(&[
        ("active", UNSURE_AND_OUT, "keys-lapsed"),
        ("sudoer", UNSURE_AND_IN, "keys-lapsed"),
        ("locked", NO, "locked"),
    ]);

    replace_program(node, "getent", "echo stranger:x:64001:64001::/:/bin/sh");
    fleet.answers(&[("stranger", UNSURE_AND_OUT, "other-service")]);
    node.sh("rm /usr/local/sbin/getent").succeeds();
    assert_eq!(*fleet.disagreements.lock().unwrap(), [""; 0]);

    let check = |name| node.builder(&["check", name]);
    check("banned").says("As root on the publisher");
    check("locked").says("stolen");
    as_nobody(node, "sup-builder check locked")
        .says("locked on this host")
        .never_shows("stolen");
    check("elsewhere").says("login1");
}

#[test]
fn a_grant_ends_for_pam_and_sudo_with_no_sync_and_a_lock_refuses_their_own_key() {
    let host = host(EVERYTHING);
    host.map("sshkey", "");
    for (name, uid) in super::PEOPLE {
        put_own_key(&host, name, uid, &host.key_of(name));
    }
    host.set_up().start_sshd();
    host.ssh("chiyo", "true").exits(REFUSED);
    // sshd asks PAM only once it has accepted the key.
    let pam_refuses = |name: &str| {
        host.ssh(name, "true").exits(REFUSED);
        let line = format!("Access denied for user {name} by PAM account");
        wait_until("sshd logs it", || {
            host.read("/run/sshd.log").contains(&line)
        });
    };

    // boris has login anyway, and chiyo has nothing but the grant.
    let mut sessions = ["boris", "chiyo"].map(|name| {
        host.builder(&["grant", name, "--until", "1h", "--sudo"])
            .succeeds();
        host.session(name)
    });
    let mut sudo = || sessions.each_mut().map(|it| it.status_of("sudo -n true"));
    assert_eq!(sudo(), [Some(0); 2]);

    // By its own clock the builder has an hour, so it never sees the end come.
    let end = now() + 2;
    let until = host.sh(&format!("date -u -d @{end} +%FT%TZ")).stdout;
    for name in ["boris", "chiyo"] {
        let grant = format!("grant {name} --sudo --until {until}");
        builder_in_the_past(&host, HOUR, &grant).succeeds();
    }
    let before = host.files("/var/lib/sup");
    // The kernel's coarse clock, by which sudo may go, lags a little.
    wait_until("the grants end", || now() > end);
    // sudo-rs leaves boris's to the next sync.
    assert_eq!(sudo(), [Some((!has_chosen_sudo_rs()).into()), Some(1)]);
    pam_refuses("chiyo");
    host.builder(&["check", "chiyo"]).exits(1);
    host.ssh("boris", "true").succeeds();
    let checked = host.builder(&["check", "--json", "boris"]).succeeds();
    assert_eq!(checked.json()["access"], "login");
    host.files("/var/lib/sup").assert_same(&before);

    let mut session = host.session("amara");
    assert_eq!(session.status_of("sudo -n true"), Some(0));
    host.builder(&["lock", "amara"]).succeeds();
    pam_refuses("amara");
    assert_eq!(session.status_of("sudo -n true"), Some(1));
}
