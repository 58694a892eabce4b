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

/// Each has the same password. The fields are the last change, min, max, warning and inactive.
const AGED: [[&str; 2]; 7] = [
    ["forced", "0:0:90:7:"],
    ["zeros", "0:0:0:0:0"],
    ["garbled", "15000:0:90d::"],
    ["nomax", "15000:0:0:0:7"],
    ["undated", ":0:90:7:7"],
    ["minus", "-1:-1:90:-1:-1"],
    ["overdue", "15000:0:90:7:"],
];

fn takes_password(host: &Host, name: &str) -> bool {
    let script = "SSH_ASKPASS=/usr/bin/answer SSH_ASKPASS_REQUIRE=force ssh -F none -l \"$1\" \
        -o PreferredAuthentications=password -o NumberOfPasswordPrompts=1 -o StrictHostKeyChecking=no 127.0.0.1 true";
    // One that is good but due gets further than this.
    let login = host.run("sh", &["-c", script, "sh", name]);
    !login.stderr.contains("Permission denied")
}

#[test]
fn a_zero_or_a_blank_in_the_ageing_stops_no_key_and_a_forced_reset_ends_the_password() {
    let host = Host::new(&Layer::LOGIN);
    let hash = host
        .run("openssl", &["passwd", "-6", "old"])
        .succeeds()
        .stdout;
    let (mut passwd, mut shadow, mut keys) = <(String, String, String)>::default();
    for ([name, ageing], uid) in AGED.into_iter().zip(61001..) {
        passwd += &format!("{name}:x:{uid}:62000::/home/{name}:/bin/sh\n");
        shadow += &format!("{name}:{}:{ageing}::\n", hash.trim());
        keys += &format!("{name}:{}\n", host.key_of(name));
    }
    host.map("passwd", passwd)
        .map("shadow", shadow)
        .map("sshkey", keys);
    host.configure("source.password_hashes = true\nnode.ssh_keys = true");
    host.builder(&["setup"]).succeeds();
    (host.builder(&["sync", "--dry-run"]).succeeds()).complains("its password is not used");
    host.write("/usr/bin/answer", "#!/bin/sh\necho old\n");
    host.sh("chmod +x /usr/bin/answer; sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth")
        .succeeds();
    host.start_sshd();
    let names = AGED.map(|[name, _]| name);
    let with_key = names
        .iter()
        .filter(|name| host.ssh(name, "true").status.success());
    assert_eq!(Vec::from_iter(with_key.copied()), names[..6]);
    let with_password = names.iter().filter(|name| takes_password(&host, name));
    assert_eq!(Vec::from_iter(with_password.copied()), names[3..]);
}
