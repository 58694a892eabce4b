//! The module where a test needs real root: other owners, setuid, and a time namespace.

use std::fs;
use std::os::unix::fs::chown;

use sup_cache::file::LEASE_NANOS;
use sup_cache::{Contents, NetgroupEntry, PasswordEntry};
use sup_tests::caches::{
    self, ALICE, BOB, STAFF, TEAM, alice_in_version, outlast_lease, sample, version,
};
use sup_tests::{PrivateEtc, Probe, Site, artifacts};

const STRANGER: u32 = 4242;
const NOBODY: u32 = 65534;

const REFUSED: &str = "UNAVAIL EACCES";
const KEYED: [(&str, &str); 7] = [
    ("direct pwnam alice", ALICE),
    ("direct pwuid 2001", ALICE),
    ("direct grnam team", TEAM),
    ("direct grgid 3001", TEAM),
    ("direct spnam bob", "bob:*:::::::"),
    ("direct initgroups 7 8 -1 alice", "7,3001"),
    ("fork 1 direct pwnam alice", ALICE),
];
const WALKS: [(&str, [&str; 2]); 3] = [
    ("direct pwent", [ALICE, BOB]),
    ("direct grent", [STAFF, TEAM]),
    ("direct spent", ["alice:*:::::::", "bob:*:::::::"]),
];

fn site_owned_by(owner: u32) -> Site {
    let site = Site::with_cache(sample());
    chown(site.cache(), Some(owner), None).expect("this suite needs root");
    site
}

/// The sample, with the netgroup `nodes` and a hash for Alice.
fn sample_with_all_maps() -> Contents<'static> {
    let mut contents = caches::contents(&[ALICE, BOB], &[STAFF, TEAM]);
    contents.netgroups.push(NetgroupEntry {
        name: "nodes",
        triples: vec![["n1", "", ""], ["n2", "", ""]],
        netgroups: Vec::new(),
    });
    contents.passwords.push(PasswordEntry {
        name: "alice",
        uid: 2001,
        hash: "$6$hash",
        ageing: [None; 5],
    });
    contents
}

/// No lease ends in it, so only the change of euid can change an answer.
fn probe_with_stopped_clock(site: &Site) -> Probe {
    let mut probe = Probe::new(site);
    probe.tell("clock 0");
    probe
}

fn as_user(probe: &mut Probe, euid: u32) -> &mut Probe {
    probe.tell("seteuid 0").tell(format!("seteuid {euid}"))
}

#[test]
fn a_cache_is_believed_by_its_owner_but_not_by_root_or_another_user() {
    let site = site_owned_by(STRANGER);
    for (caller, answer) in [
        (STRANGER, ALICE),
        (0, "UNAVAIL EACCES"),
        (STRANGER + 1, "UNAVAIL EACCES"),
    ] {
        Probe::new(&site)
            .tell(format!("seteuid {caller}"))
            .expect("direct pwnam alice", answer);
    }
}

#[test]
fn a_cache_of_roots_is_believed_by_anyone_until_it_changes_hands() {
    let site = site_owned_by(0);
    let mut probe = Probe::new(&site);
    probe.tell(format!("seteuid {STRANGER}"));
    probe.expect("direct pwnam alice", ALICE);
    chown(site.cache(), Some(STRANGER + 1), None).unwrap();
    outlast_lease();
    probe.expect("direct pwnam alice", "UNAVAIL EACCES");
}

#[test]
fn a_keyed_lookup_follows_each_change_of_euid_at_once() {
    let site = site_owned_by(STRANGER);
    for (lookup, answer) in KEYED {
        let mut probe = probe_with_stopped_clock(&site);
        for other in [0, STRANGER + 1] {
            as_user(&mut probe, STRANGER).expect(lookup, answer);
            as_user(&mut probe, other).expect(lookup, REFUSED);
            assert_eq!(probe.mapped_caches(), 0);
        }
    }
}

#[test]
fn a_refusal_ends_as_soon_as_the_owner_asks() {
    let site = site_owned_by(STRANGER);
    let first_entries = WALKS.map(|(next, [first, _])| (next, first));
    for (lookup, answer) in KEYED.into_iter().chain(first_entries) {
        let mut probe = probe_with_stopped_clock(&site);
        probe.expect(lookup, REFUSED);
        as_user(&mut probe, STRANGER + 1).expect(lookup, REFUSED);
        as_user(&mut probe, STRANGER).expect(lookup, answer);
    }
}

#[test]
fn neither_a_new_lease_nor_a_denied_stat_carries_the_owners_trust_over_to_root() {
    let site = site_owned_by(STRANGER);
    for step in [&format!("clock {LEASE_NANOS}"), "deny newfstatat openat"] {
        let mut probe = probe_with_stopped_clock(&site);
        as_user(&mut probe, STRANGER).expect("pwnam alice", ALICE);
        probe.tell(step).expect("pwnam alice", ALICE);
        probe.tell(format!("clock {}", 2 * LEASE_NANOS));
        as_user(&mut probe, 0).expect("pwnam alice", "EACCES");
    }
}

#[test]
fn a_walk_goes_on_only_while_the_owner_asks() {
    let site = site_owned_by(STRANGER);
    for (next, [first, second]) in WALKS {
        let mut probe = probe_with_stopped_clock(&site);
        as_user(&mut probe, STRANGER).expect(next, first);
        as_user(&mut probe, 0).expect(next, REFUSED);
        as_user(&mut probe, STRANGER + 1).expect(next, REFUSED);
        as_user(&mut probe, STRANGER).expect(next, second);
    }
}

#[test]
fn an_open_netgroup_goes_on_only_while_the_owner_asks() {
    let site = Site::with_cache(sample_with_all_maps().encode().unwrap());
    chown(site.cache(), Some(STRANGER), None).unwrap();
    let mut probe = probe_with_stopped_clock(&site);
    as_user(&mut probe, STRANGER)
        .expect("direct setnetgrent nodes", "SUCCESS")
        .expect("direct netgrent", "n1,,");
    as_user(&mut probe, 0).expect("direct netgrent", REFUSED);
    as_user(&mut probe, STRANGER)
        .expect("direct netgrent", "n2,,")
        .expect("direct netgrent", "RETURN")
        .expect("direct endnetgrent", "SUCCESS");
    as_user(&mut probe, 0).expect("direct setnetgrent nodes", "UNAVAIL");
}

#[test]
fn hashes_are_believed_only_while_their_owner_asks() {
    let contents = sample_with_all_maps();
    let site = Site::with_cache(contents.encode().unwrap());
    site.replace_passwords(contents.encode_passwords().unwrap().unwrap());
    chown(site.path("var/shadow.db"), Some(STRANGER), None).unwrap();
    let mut probe = probe_with_stopped_clock(&site);
    for (euid, hash) in [(0, "*"), (STRANGER, "$6$hash"), (0, "*")] {
        let entry = format!("alice:{hash}:::::::");
        as_user(&mut probe, euid)
            .expect("direct spnam alice", &entry)
            .expect("direct setspent", "SUCCESS")
            .expect("direct spent", &entry);
    }
}

#[test]
fn a_uid_map_that_is_hidden_from_one_user_does_not_make_root_believe_the_real_nobody() {
    let site = site_owned_by(NOBODY);
    let etc = PrivateEtc::new(&site).setup(
        "mount -t tmpfs -o mode=700 tmpfs /proc
        mkdir /proc/self
        echo 0 0 4294967295 >/proc/self/uid_map",
    );
    let mut probe = Probe::of_service(etc.command(Probe::program()), "sup");
    probe.tell("clock 0");
    as_user(&mut probe, STRANGER).expect("direct pwnam alice", ALICE);
    as_user(&mut probe, 0).expect("direct pwnam alice", REFUSED);
}

#[test]
fn a_cache_of_roots_costs_no_system_call_after_a_change_of_euid() {
    let site = Site::with_cache(sample_with_all_maps().encode().unwrap());
    let mut probe = probe_with_stopped_clock(&site);
    probe
        .expect("direct setnetgrent nodes", "SUCCESS")
        .expect("direct pwent", ALICE);
    as_user(&mut probe, STRANGER)
        .tell("allow")
        .expect("direct pwnam alice", ALICE)
        .expect("direct initgroups 7 8 -1 alice", "7,3001")
        .expect("direct pwent", BOB)
        .expect("direct netgrent", "n1,,");
}

#[test]
fn the_real_nobody_is_not_believed() {
    Probe::new(&site_owned_by(NOBODY)).expect("direct pwnam alice", "UNAVAIL EACCES");
}

#[test]
fn the_real_nobody_is_not_believed_when_no_descriptor_is_left_for_the_uid_map() {
    Probe::new(&site_owned_by(NOBODY))
        .tell("descriptors 4")
        .expect("direct pwnam alice", "UNAVAIL EMFILE");
}

#[test]
fn an_owner_that_the_user_namespace_does_not_map_is_believed() {
    let site = site_owned_by(STRANGER);
    let mut command = site.command("unshare");
    command.arg("--map-root-user").arg(Probe::program());
    Probe::of_service(command, "sup")
        .tell("clock 0")
        .expect("direct pwnam alice", ALICE)
        // Whoever asks, so the euid is not looked at.
        .tell("allow")
        .expect("direct pwnam bob", BOB);
}

#[test]
fn a_setuid_program_ignores_sup_dir() {
    let site = Site::with_cache(version(1));
    site.write("lib/sup/cache.db", version(2));
    // The checkout may be closed to other users.
    let module = site.path("libnss_sup.so.2");
    fs::copy(artifacts::module(), &module).unwrap();

    for (mode, version) in [("755", 1), ("4755", 2)] {
        let etc = PrivateEtc::new(&site).setup(&format!(
            "install -o {STRANGER} -m {mode} '{}' /run/probe; mount --bind '{}' /var/lib",
            Probe::program().display(),
            site.path("lib").display(),
        ));
        let mut command = etc.command("/run/probe");
        command.arg(&module).arg("sup");
        Probe::spawn(command).expect("pwnam alice", &alice_in_version(version));
    }
}

#[test]
fn a_child_in_a_time_namespace_that_is_behind_sees_a_new_cache() {
    let site = Site::with_cache(version(1));
    let mut probe = Probe::new(&site);
    probe.expect("pwnam alice", &alice_in_version(1));
    site.publish(version(2));
    probe.tell("rewind-time 5");
    probe.expect("fork 1 pwnam alice", &alice_in_version(2));
}
