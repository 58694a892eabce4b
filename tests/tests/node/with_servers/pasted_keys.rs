//! Keys as people paste them, with the real sshd and ssh-keygen as the judges.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use sup_tests::host::Host;

use super::{Cluster, REFUSED, host};

/// Gives boris these values as his keys, and gives what the sync said of them.
fn store(host: &Host, values: &[String]) -> String {
    let list = serde_json::to_string(values).unwrap();
    host.map("sshkey", format!("boris:{list}\n"));
    host.builder(&["sync", "--force"]).succeeds().stderr
}

fn served(host: &Host) -> String {
    host.builder(&["keys", "boris"]).succeeds().stdout
}

fn logs_in(host: &Host) -> bool {
    host.ssh("boris", "true").status.code() != Some(REFUSED)
}

/// Replaces the pair with which boris logs in.
fn new_key(host: &Host, kind: &str) -> String {
    let make = format!("cd /run/keys; rm boris*; ssh-keygen -q -N '' -C me@x -f boris -t {kind}");
    host.sh(&make).succeeds();
    host.key_of("boris")
}

#[test]
fn what_sup_counts_as_a_key_is_what_sshd_accepts() {
    let host = host("homes = true\nssh_keys = true");
    host.set_up().start_sshd();
    pasted_keys_work(&host);
    options_are_judged_as_by_sshd(&host);
    damaged_keys_are_judged_as_by_ssh_keygen(&host);
    keys_of_no_use_are_named_and_never_shown(&host);
}

fn pasted_keys_work(host: &Host) {
    let other = host.key_of("amara");
    let kinds = ["ed25519", "rsa -b 1024", "ecdsa -b 384", "ecdsa -b 521"];
    for (place, kind) in kinds.into_iter().enumerate() {
        let key = new_key(host, kind);
        let pasted = match place {
            0 => format!("# desk\r\n{other}\r\n\r\n{key}\r\n"),
            1 => host.sh("ssh-keygen -e -f /run/keys/boris").stdout,
            2 => host.sh("fold -w 60 /run/keys/boris.pub").stdout,
            _ => format!("“{other} {}”", key.replace(' ', "\u{a0}")),
        };
        assert_eq!(store(host, &[pasted]), "");
        assert!(logs_in(host), "{kind}");
    }
    let key = new_key(host, "ed25519");
    store(host, &[format!("command=\"echo held\"\n{key}")]);
    host.ssh("boris", "echo free").prints("held\n");
}

/// sshd passes over a line that it cannot use, so one login tries them all.
fn options_are_judged_as_by_sshd(host: &Host) {
    let key = host.key_of("boris");
    let lines = |options: &[&str]| Vec::from_iter(options.iter().map(|it| format!("{it} {key}")));
    let good = lines(&[
        r#"restrict,PTY,No-X11-Forwarding,,command="true \"a, b\"",tunnel="any","#,
        r#"from="!10.0.0.0/8,::1/128,127.*",environment="A_1=b",expiry-time="209901011200Z""#,
        r#"permitopen="[::1]:*",permitopen="a:80",permitlisten="8080",no-touch-required"#,
    ]);
    let bad = lines(&[
        "no-ptyy",
        "no-restrict",
        "my laptop:",
        "no-pty, restrict",
        "from=127.0.0.1",
        r#"from="""#,
        r#"from="127.0.0.1/8""#,
        r#"from="127.0.0.1,""#,
        r#"from="*",from="*""#,
        r#"command="true"x"#,
        r#"environment="A-B=c""#,
        r#"expiry-time="2099-01-01""#,
        r#"expiry-time="20991301""#,
        r#"permitopen="host""#,
        r#"permitopen="host:0""#,
        r#"permitlisten="none""#,
        r#"principals="boris""#,
        r#"tunnel="x""#,
    ]);
    for line in good {
        assert_eq!(store(host, std::slice::from_ref(&line)), "");
        assert!(logs_in(host), "{line}");
    }
    assert!(store(host, &bad).contains("sshd does not take as options"));
    assert_eq!(served(host), "");
    let file = "/home/boris/.ssh/authorized_keys";
    host.write(file, bad.join("\n"));
    assert!(!logs_in(host));
    host.write(file, format!("{}\n{key}\n", bad.join("\n")));
    assert!(logs_in(host));
}

/// Each key whole, with one bit changed in each byte, and cut after each byte.
fn damaged_keys_are_judged_as_by_ssh_keygen(host: &Host) {
    let mut lines = Vec::new();
    for kind in ["ed25519", "rsa -b 1024", "ecdsa -b 256"] {
        let key = new_key(host, kind);
        let words = Vec::from_iter(key.split(' '));
        let blob = BASE64_STANDARD.decode(words[1]).unwrap();
        let mut blobs = vec![blob.clone(), [&blob[..], &[0; 4]].concat()];
        for at in 0..blob.len() {
            let mut changed = blob.clone();
            changed[at] ^= 0x80;
            blobs.extend([changed, blob[..at].into()]);
        }
        for blob in blobs {
            let (label, data) = (words[0], BASE64_STANDARD.encode(blob));
            lines.push(format!("{label} {data} @{}", lines.len()));
        }
    }
    let numbers = |text: &str| {
        let words = text.split_whitespace().filter(|it| it.starts_with('@'));
        BTreeSet::from_iter(words.map(String::from))
    };
    store(host, &lines);
    host.write("/run/all.pub", lines.join("\n") + "\n");
    let read = numbers(&host.sh("ssh-keygen -l -f /run/all.pub").stdout);
    assert!(read.len() > 100 && read.len() < lines.len() / 2);
    assert_eq!(numbers(&served(host)), read);
}

fn keys_of_no_use_are_named_and_never_shown(host: &Host) {
    host.sh("cd /run/keys; ssh-keygen -q -s amara -I x -n boris boris.pub")
        .succeeds();
    let (certificate, private) = (
        host.read("/run/keys/boris-cert.pub"),
        host.read("/run/keys/boris"),
    );
    host.write("/home/boris/.ssh/authorized_keys", &certificate);
    let both = format!("{} {}", host.key_of("boris"), private.replace('\n', " "));
    let said = store(host, &[certificate, private.clone(), both]);
    assert!(said.contains("is a certificate") && said.contains("holds a private key"));
    let explained = host.builder(&["explain", "boris"]).says("private key");
    let shown = format!("{said}{explained}");
    assert!(private.lines().all(|line| !shown.contains(line)));
    assert_eq!(served(host), "");
    assert!(!logs_in(host));
}
