//! What sshd makes of shells, locks and ageing from the source, with and without PAM.

use sup_tests::host::{Host, Layer};

const REFUSED: i32 = 255;

const HASH: &str = "$6$salt$0123456789abcdef";

/// Each name, with its shell and the middle of its shadow line.
const PEOPLE: [[&str; 3]; 6] = [
    ["plain", "/bin/sh", "*:::::"],
    ["due", "/bin/sh", "*:15000:0:90:7:"],
    ["reset", "/bin/sh", "*:0:0:90:7:7"],
    ["locked", "/bin/sh", "!HASH:15000:0:90:7:"],
    ["lapsed", "/bin/sh", "*:15000:0:90:7:7"],
    ["barred", "nologin", "*:::::"],
];

fn let_in(use_pam: &str) -> Vec<&'static str> {
    let host = Host::new(&Layer::LOGIN);
    let (mut passwd, mut shadow, mut keys) = <(String, String, String)>::default();
    for ([name, shell, ageing], uid) in PEOPLE.into_iter().zip(61001..) {
        passwd += &format!("{name}:x:{uid}:62000::/home/{name}:{shell}\n");
        shadow += &format!("{name}:{}::\n", ageing.replace("HASH", HASH));
        keys += &format!("{name}:{}\n", host.key_of(name));
    }
    host.use_files_source()
        .map("passwd", passwd)
        .map("shadow", shadow)
        .map("sshkey", keys);
    host.configure("source.password_hashes = true\nnode.ssh_keys = true");
    host.write(
        "/etc/ssh/sshd_config.d/10-pam.conf",
        format!("UsePAM {use_pam}\n"),
    );
    host.builder(&["setup"]).succeeds();
    host.start_sshd();
    let names = PEOPLE.into_iter().map(|[name, ..]| name);
    Vec::from_iter(names.filter(|name| host.ssh(name, "true").status.code() != Some(REFUSED)))
}

#[test]
fn with_pam_only_the_inactive_limit_and_a_bad_shell_stop_a_key() {
    assert_eq!(let_in("yes"), ["plain", "due", "reset", "locked"]);
}

#[test]
fn without_pam_a_locked_hash_stops_it_too() {
    assert_eq!(let_in("no"), ["plain", "due", "reset"]);
}
