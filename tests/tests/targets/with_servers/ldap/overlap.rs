//! What reaches the tree while another run is updating it, or is held up by Slurm.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use sup_tests::loopback::wait_until;
use sup_tests::{Gate, Run, relay};

use super::{ANN, BO, Rig};

#[test]
fn force_reaches_a_tree_that_is_busy() {
    let (rig, gate) = (Rig::new(), Gate::default());
    let others =
        String::from_iter((0..12).map(|n| format!("user{n}:x:{}:30001::/:/bin/sh\n", 21000 + n)));
    rig.passwd(&[ANN, BO, &others]).site.sync().succeeds();
    let held = gate.clone();
    let relay = relay::acting_after(rig.slapd.address(), 0, move || held.pass());
    rig.configure(&format!(
        "uri = 'ldap://{}'\ntimeout = '1h'",
        relay.address()
    ));

    let mut holder = gate.catch(|| rig.site.builder(&["sync", "-q"]).spawn().unwrap());
    let forced = rig
        .passwd(&[ANN, BO])
        .site
        .builder(&["sync", "--force"])
        .run();
    forced.succeeds().complains("[target.ldap] is busy");
    rig.site.sync().succeeds();
    gate.open();
    assert!(holder.wait().unwrap().success());
    assert_eq!(
        rig.values("(objectClass=posixAccount)", "uid"),
        ["ann", "bo"]
    );
}

#[test]
fn a_slurm_that_hangs_keeps_no_lock_from_the_tree() {
    let rig = Rig::new();
    rig.site.sync().succeeds();
    let (site, stall) = (&rig.site, rig.site.path("stall"));
    let script = format!("#!/bin/sh\nwhile [ -e {stall:?} ]; do sleep 0.05; done\nexit 1\n");
    site.write("stall", "").write("bin/sacctmgr", script);
    fs::set_permissions(site.path("bin/sacctmgr"), Permissions::from_mode(0o755)).unwrap();
    site.configure("[target.slurm]\ncluster = 'c1'\nbin_dir = 'bin'\ntimeout = '1h'");

    let mut first = site.builder(&["lock", "ann", "-q"]);
    let mut first = first.stderr(Stdio::null()).spawn().unwrap();
    let is_expired = |user| rig.values(&format!("(uid={user})"), "shadowExpire") == ["1"];
    wait_until("ann is locked", || is_expired("ann"));
    let second = site.builder(&["lock", "bo"]).run();
    second.succeeds().complains("[target.slurm] is busy");
    wait_until("bo is locked", || is_expired("bo"));
    fs::remove_file(stall).unwrap();
    assert_eq!(first.wait().unwrap().code(), Some(4));
}
