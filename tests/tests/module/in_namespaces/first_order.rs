//! `sup_first files sup` beside `files sup`, which is the oracle, with local files of all kinds.

use std::fs;
use std::iter::repeat_with;

use sup_tests::caches::{ALICE, BOB, TEAM, sample};
use sup_tests::{FIRST_ORDER, PrivateEtc, Probe, Site, artifacts};

const ROOT: &str = "root:x:0:0:root:/root:/bin/sh";
const QUESTIONS: [&str; 15] = [
    "pwnam alice",
    "pwnam bob",
    "pwnam root",
    "pwnam unknown",
    "pwuid 2001",
    "pwuid 2002",
    "pwuid 0",
    "grnam team",
    "grnam staff",
    "grgid 3001",
    "grgid 0",
    "grouplist 3000 alice",
    "grouplist 3001 bob",
    "grouplist 0 root",
    "spnam alice",
];

/// One process in each order, and one that asks `sup_first` alone.
struct Hosts {
    usual: Probe,
    first: Probe,
    early: Probe,
    leases: u64,
    site: Site,
}

impl Hosts {
    fn new() -> Self {
        let site = Site::with_cache(sample());
        let flags = ["-shared", "-fPIC"];
        let later = artifacts::compile_c("tests/c/later_service.c", "libnss_later.so.2", &flags);
        let folder = later.parent().unwrap().display();
        let start = |services: &str, only: Option<&str>| {
            let etc = PrivateEtc::new(&site).services(services);
            let etc = etc.setup(&format!("LD_LIBRARY_PATH=$LD_LIBRARY_PATH:'{folder}'"));
            let mut probe = match only {
                Some(service) => Probe::of_service(etc.command(Probe::program()), service),
                None => etc.probe(),
            };
            probe.get_busy(0);
            probe
        };
        Self {
            usual: start("files sup", None),
            first: start(FIRST_ORDER, None),
            early: start(FIRST_ORDER, Some("sup_first")),
            leases: 0,
            site,
        }
    }

    fn next_lease(&mut self) -> &mut Self {
        self.leases += 1;
        for probe in [&mut self.usual, &mut self.first, &mut self.early] {
            probe.get_busy(self.leases);
        }
        self
    }

    fn put(&mut self, name: &str, contents: impl AsRef<[u8]>) -> &mut Self {
        for probe in [&self.usual, &self.first, &self.early] {
            probe.replace_in_etc(name, &contents);
        }
        self.next_lease()
    }

    /// `lines` are those of the usual order.
    fn switch(&mut self, lines: &str) -> &mut Self {
        self.put("nsswitch.conf", lines.replace(": ", ": sup_first "));
        self.usual.replace_in_etc("nsswitch.conf", lines);
        self
    }

    #[track_caller]
    fn agree(&mut self, case: &str) -> &mut Self {
        let walks = ["pwent", "grent"].map(|next| [next; 6]);
        let questions = QUESTIONS.iter().chain(walks.as_flattened());
        for question in questions.chain(&["endpwent", "endgrent"]) {
            let (first, usual) = (self.first.ask(question), self.usual.ask(question));
            assert_eq!(first, usual, "`{question}` with {case:?}");
        }
        self
    }
}

#[test]
fn the_directory_is_answered_early_and_local_accounts_are_not() {
    let mut hosts = Hosts::new();
    hosts
        .put("group", "root:x:0:\ndocker:x:990:bob\n")
        .agree("bob in docker");
    (hosts.early.expect("pwnam alice", ALICE))
        .expect("pwuid 2002", BOB)
        .expect("grnam team", TEAM)
        .expect("grgid 3001", TEAM)
        .expect("grouplist 3000 alice", "3000,3001")
        .expect("grouplist 3000 bob", "3000")
        .expect("pwuid 0", "none")
        // As nscd asks.
        .expect("grouplist 4294967295 alice", "4294967295");
    hosts.first.expect("grouplist 3000 bob", "3000,990,3001");
}

#[test]
fn within_a_lease_no_file_is_read() {
    let site = Site::with_cache(sample());
    let mut probe = PrivateEtc::new(&site).services(FIRST_ORDER).probe();
    probe.get_busy(0);
    for has_filter in [false, true] {
        if has_filter {
            // glibc itself looks at nsswitch.conf.
            probe.tell("allow newfstatat geteuid");
        }
        (probe
            .expect("pwnam alice", ALICE)
            .expect("grgid 3001", TEAM))
        .expect("grouplist 3000 alice", "3000,3001");
    }
}

#[test]
fn a_local_account_wins_within_a_lease_even_if_it_is_written_in_place() {
    let mut hosts = Hosts::new();
    let local = |name: &str| format!("{name}:x:1500:1500::/:/bin/sh");
    hosts.put("passwd", local("alicX"));
    for _ in 0..10 {
        for (name, answer) in [("alicX", ALICE.into()), ("alice", local("alice"))] {
            fs::write(hosts.first.in_etc("passwd"), local(name)).unwrap();
            hosts.next_lease();
            hosts.first.expect("pwnam alice", &answer);
        }
    }
}

#[test]
fn files_that_have_settled_are_watched_too() {
    let site = Site::with_cache(sample());
    let clock = artifacts::wrong_clock();
    let an_hour_ahead = format!("export CLOCK_ERROR=3600 LD_PRELOAD='{}'", clock.display());
    let etc = PrivateEtc::new(&site).services(FIRST_ORDER);
    let mut probe = etc.setup(&an_hour_ahead).probe();
    probe.get_busy(0);
    let local = "alice:x:1500:1500::/:/bin/sh";
    probe
        .expect("pwnam alice", ALICE)
        .expect("grouplist 1 bob", "1,3001");
    probe.get_busy(1).expect("pwnam alice", ALICE);
    probe.replace_in_etc("passwd", local);
    fs::write(probe.in_etc("group"), "docker:x:990:bob\n").unwrap();
    probe
        .get_busy(2)
        .expect("pwnam alice", local)
        .expect("grouplist 1 bob", "1,990,3001");
}

#[test]
fn each_way_to_write_a_local_account_counts() {
    let mut hosts = Hosts::new();
    let padding = "# padding\n".repeat(110_000);
    for line in [
        " \t\x0balice:x:1500:1500::/:/bin/sh",
        "other:x:2001:1:::",
        "other:x:0002001:1:::",
        "other:x: +2001:1:::",
        "other:x:4294969297:1:::",
        "other:x:-18446744073709549615:1:::",
        "other:x:2001:1\0:::",
        "alice:x:1500:1500:::\r",
        "#alice:x:1500:1500:::",
        "+alice::::::",
        &format!("{padding}alice:x:1500:1500:::"),
    ] {
        let case = &line[line.len().saturating_sub(40)..];
        hosts.put("passwd", format!("{ROOT}\n{line}")).agree(case);
    }
    for line in [
        "team:x:990:",
        "other:x:3001:",
        "other:x:\t3001:",
        "docker:x:990:carol, alice,\tbob",
        "docker:x:990:alice\0junk",
        "#docker:x:990:alice",
        "# docker:x: 990:alice",
        "+docker:x::alice",
    ] {
        hosts.put("group", format!("root:x:0:\n{line}")).agree(line);
    }
}

#[test]
fn so_does_any_mixture_of_them() {
    let mut random = fastrand::Rng::with_seed(20);
    let mut hosts = Hosts::new();
    let mut pick = |all: &[&'static str]| all[random.usize(..all.len())];
    for _ in 0..60 {
        let lines = repeat_with(|| {
            let start = pick(&["", "", "", " ", "#", "\x0c"]);
            let name = pick(&["alice", "bob", "team", "other", "alice ", ""]);
            let id = pick(&["2001", "2002", "3001", "02001", "7", "8", "9", "7 "]);
            let rest = pick(&[":1:::", ":alice", ": bob ,alice", ":", "", ":1"]);
            format!("{start}{name}:x:{id}{rest}\n")
        });
        let text = String::from_iter(lines.take(2));
        hosts.put("passwd", &text).put("group", &text).agree(&text);
    }
}

#[test]
fn other_services_keep_their_say_when_the_line_changes() {
    let mut hosts = Hosts::new();
    for (lines, team, gids) in [
        ("group: files sup later", TEAM, "1,3001,7777"),
        ("group: files later sup", "team:x:3001:zed", "1,7777,3001"),
        ("group: later files sup", "team:x:3001:zed", "1,7777,3001"),
        (
            "group: files sup [SUCCESS=merge] later",
            &format!("{TEAM},zed"),
            "1,3001,7777",
        ),
        ("group: files [NOTFOUND=return] sup", "none", "1"),
        ("group: files sup\ninitgroups: later", TEAM, "1,7777"),
        (
            "group: files sup later\ninitgroups: files sup",
            TEAM,
            "1,3001",
        ),
        ("group: compat sup", TEAM, "1,3001"),
    ] {
        hosts
            .switch(&format!("passwd: files sup\n{lines}\n"))
            .agree(lines);
        (hosts.first.expect("grnam team", team)).expect("grouplist 1 alice", gids);
    }
}

#[test]
fn root_resolves_without_a_usable_cache_and_the_directory_without_local_files() {
    let mut hosts = Hosts::new();
    hosts.site.publish("damaged");
    hosts.next_lease();
    (hosts.agree("a damaged cache").first).expect("pwuid 0", ROOT);
    fs::remove_file(hosts.site.cache()).unwrap();
    hosts.next_lease();
    (hosts.agree("no cache").first).expect("pwnam root", ROOT);

    hosts.site.publish(sample());
    for probe in [&hosts.usual, &hosts.first] {
        fs::remove_file(probe.in_etc("passwd")).unwrap();
        fs::remove_file(probe.in_etc("group")).unwrap();
    }
    hosts.next_lease();
    (hosts.agree("no local files").first).expect("pwnam alice", ALICE);
}

#[test]
fn a_chroot_counts_at_once_after_a_few_lookups_and_within_a_lease_after_many() {
    let site = Site::with_cache(sample());
    let local = "alice:x:1500:1500::/:/bin/sh";
    site.write(&format!("jail{}", site.cache().display()), sample());
    site.write("jail/etc/nsswitch.conf", format!("passwd: {FIRST_ORDER}\n"));
    site.write("jail/etc/passwd", local);
    let chroot = format!("chroot {}", site.path("jail").display());
    let mut probes = [(); 2].map(|()| PrivateEtc::new(&site).services(FIRST_ORDER).probe());
    let [calm, busy] = &mut probes;
    calm.tell("clock 0")
        .expect("pwnam alice", ALICE)
        .tell(&chroot);
    busy.get_busy(0).expect("pwnam alice", ALICE).tell(&chroot);
    for probe in [calm.get_busy(0), busy.get_busy(1)] {
        probe.expect("pwnam alice", local).expect("pwnam bob", BOB);
    }
}
