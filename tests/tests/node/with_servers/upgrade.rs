//! A host that release 0.1.0 set up. It keeps key files, a rollback holds, and the run that was to
//! end boris's processes was killed.

use sup_tests::host::Host;

use super::revocation::{idle, is_running};
use super::{NSSWITCH, host};

const NODE: &str =
    "ssh_keys = true\nssh_keys_method = 'file'\nend_processes = true\nkill_after = '300ms'";
const KEY_FILES: [&str; 2] = [
    "/home/amara/.ssh/authorized_keys",
    "/home/boris/.ssh/authorized_keys",
];

fn upgraded() -> Host {
    let host = host(NODE);
    host.restore_released_state("login");
    host.sh("chown -R 61001:62000 /home/amara; chown -R 61002:62000 /home/boris")
        .succeeds();
    host
}

#[test]
fn the_first_sync_finishes_the_revocation_although_the_hold_stands() {
    let host = upgraded();
    idle(&host, 61002);
    assert!(host.read(KEY_FILES[1]).contains("ssh-ed25519"));
    host.sync().exits(3);
    assert!(!is_running(&host, 61002));
    assert!(!host.has(KEY_FILES[1]) && host.has(KEY_FILES[0]));
}

#[test]
fn teardown_undoes_the_released_setup() {
    let host = upgraded();
    let record = host.builder(&["state", "show", "setup"]).succeeds().json();
    host.builder(&["teardown"]).succeeds().has_no_complaint();
    assert_eq!(record["originals"][NSSWITCH], host.read(NSSWITCH));
    assert!(!host.read(NSSWITCH).contains("sup"));
    assert!(KEY_FILES.iter().all(|file| !host.has(file)));
}

#[test]
fn a_key_that_the_release_lost_track_of_goes_too() {
    let (host, left) = (upgraded(), "/home/boris/.ssh/authorized_keys");
    let record = "/var/lib/sup/state/key-files.json";
    let mut known: serde_json::Value = serde_json::from_str(&host.read(record)).unwrap();
    let homes = known["homes"].as_array_mut().unwrap();
    homes.retain(|it| it["owner"] != "boris");
    assert_eq!(homes.len(), 1);
    host.write(record, known.to_string()).sync().exits(3);
    assert!(!host.has(left) && host.has(KEY_FILES[0]));
}
