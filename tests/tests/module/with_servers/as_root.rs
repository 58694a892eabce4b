//! The module where a test needs real root: other owners, setuid, and a time namespace.

use std::fs;
use std::os::unix::fs::chown;

use sup_tests::caches::{ALICE, alice_in_version, outlast_lease, sample, version};
use sup_tests::{PrivateEtc, Probe, Site, artifacts};

const STRANGER: u32 = 4242;
const NOBODY: u32 = 65534;

fn site_owned_by(owner: u32) -> Site {
    let site = Site::with_cache(sample());
    chown(site.cache(), Some(owner), None).expect("this suite needs root");
    site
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
    Probe::of_service(command, "sup").expect("direct pwnam alice", ALICE);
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
