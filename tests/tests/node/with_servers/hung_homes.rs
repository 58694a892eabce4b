//! A home that hangs affects its owner only.

use std::fmt::Write;

use sup_tests::host::Host;
use sup_tests::ssh_key;

use super::{Cluster, IN_FILES, host, sync_leaves_unrevoked};

const BORIS: &str = "/home/boris/.ssh/authorized_keys";

/// Adds people who come before boris, by name and by uid. Their homes are in `folder`.
fn add_people(host: &Host, count: u64, folder: &str) {
    let mut passwd = host.read("/etc/sup/source/passwd");
    let mut keys = host.read("/etc/sup/source/sshkey");
    for uid in 50_000..50_000 + count {
        writeln!(passwd, "a{uid}:x:{uid}:62001::{folder}/a{uid}:/bin/sh").unwrap();
        writeln!(keys, "a{uid}:{}", ssh_key(uid)).unwrap();
    }
    host.map("passwd", passwd).map("sshkey", keys);
}

fn workers(host: &Host) -> usize {
    host.run("ps", &["-C", "sup-homes", "-o", "pid="])
        .stdout
        .lines()
        .count()
}

#[test]
fn more_dead_homes_than_there_are_threads_keep_no_key_from_being_revoked() {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    host.set_up().sh("mkdir /home/dead").succeeds();
    add_people(host.hang("/home/dead"), 1500, "/home/dead");
    let sync = host.grant("", "amara").sync().exits(4);
    sync.complains("and 1495 more does not answer")
        .never_shows("not revoked");
    assert!(!host.has(BORIS) && workers(&host) == 0);
}

#[test]
fn links_to_a_dead_server_hold_up_neither_their_neighbours_nor_a_dry_run() {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    let links =
        "mkdir /run/dead; for n in $(seq 50000 50299); do ln -s /run/dead/$n /home/a$n; done";
    host.set_up().sh(links).succeeds();
    add_people(host.hang("/run/dead"), 300, "/home");
    let dry_run = host.grant("", "amara").builder(&["sync", "--dry-run"]);
    dry_run.says("take SUP's keys out of the authorized_keys of boris");
}

#[test]
fn a_frozen_home_lets_each_sync_end_and_costs_one_process_in_all() {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    host.mount_disk("/home/boris")
        .sh("chown 61002 /home/boris")
        .succeeds();
    let frozen = host.set_up().freeze("/home/boris");
    host.map("sshkey", format!("amara:{}\n", ssh_key(1)));
    for _ in 0..3 {
        sync_leaves_unrevoked(&host, &["boris"]).complains("does not answer");
        assert_eq!(workers(&host), 1);
    }
    assert!(
        host.read("/home/amara/.ssh/authorized_keys")
            .contains(&ssh_key(1))
    );
    drop(frozen);
    sup_tests::loopback::wait_until("the worker ends", || workers(&host) == 0);
    sync_leaves_unrevoked(&host, &[]);
    assert!(!host.has(BORIS));
}

#[test]
fn a_dead_home_in_a_system_folder_holds_up_no_command_and_is_judged_as_before() {
    let host = host("homes = true");
    host.sh("mkdir -p /var/nfs/amara; sed -i s,/home/amara,/var/nfs/amara, /etc/sup/source/passwd")
        .succeeds();
    add_people(host.set_up().hang("/var/nfs"), 200, "/var/nfs");
    host.grant("", "amara").sync().succeeds();
    let passwd = |name| host.run("getent", &["passwd", name]);
    passwd("boris").exits(2);
    passwd("amara").says(":/var/nfs/amara:");
    passwd("a50000").says(":/:");
    host.builder(&["explain", "amara"]).succeeds();
    host.builder(&["doctor"]).says("source");
}

#[test]
fn run_after_run_on_a_frozen_home_leaks_nothing_and_still_stops() {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    host.mount_disk("/home/boris")
        .sh("chown 61002 /home/boris")
        .succeeds();
    let _frozen = host.set_up().freeze("/home/boris");
    let every = r#"sup-builder sync -q --every 1s 2>/run/errors &
        threads() {
            until [ "$(grep -c 'not revoked from boris' /run/errors)" -ge "$1" ]; do sleep 0.1; done
            sleep 0.2; ls /proc/$!/task | wc -l
        }
        [ "$(threads 1)" = "$(threads 4)" ]; kill $!; wait $!"#;
    host.grant("", "amara").write("/run/errors", "");
    host.run("timeout", &["120", "sh", "-ec", every]).succeeds();
    assert_eq!(workers(&host), 1);
}
