//! `explain` agrees with the real sshd, and so does `check` but for sshd's own rules.

use serde_json::Value;
use sup_tests::host::Host;

use super::without_root::as_nobody;
use super::{ACCESS, Cluster, host};

/// The causes for boris, once it is seen that sshd lets his key in exactly if none stops it.
#[track_caller]
fn causes(host: &Host) -> Vec<String> {
    let explained = host.builder(&["explain", "--json", "boris"]).succeeds();
    let obstacles = explained.json()["subjects"][0]["obstacles"].take();
    let obstacles = obstacles.as_array().unwrap();
    // Started as by inetd, sshd reads its configuration for each login.
    let login = host.sh(
        "ssh -F none -i /run/keys/boris -o BatchMode=yes -o StrictHostKeyChecking=no \
         -o KexAlgorithms=curve25519-sha256 -o 'ProxyCommand=/usr/sbin/sshd -i' boris@node1 true",
    );
    let is_open = obstacles.iter().all(|it| it["stops"] == "password");
    assert_eq!(login.status.success(), is_open, "{login}\n{explained}");
    let is_sshds = |it: &Value| it["cause"].as_str().unwrap().starts_with("sshd-");
    let status = i32::from(!is_open && !obstacles.iter().any(is_sshds));
    host.builder(&["check", "boris"]).exits(status);
    let has_hashes = host.has("/var/lib/sup/shadow.db");
    as_nobody(host, "sup-builder check boris").exits(if has_hashes { 2 } else { status });
    Vec::from_iter(
        obstacles
            .iter()
            .map(|it| it["cause"].as_str().unwrap().into()),
    )
}

#[test]
fn a_key_gets_in_exactly_if_explain_sees_nothing_that_stops_it() {
    let host = host("");
    host.configure(&format!(
        "source.password_hashes = true\nnode.ssh_keys = true\n{ACCESS}"
    ));
    host.set_up().sh("mkdir -p /run/sshd").succeeds();
    let sshd = |lines: &str| format!("printf '{lines}\\n' >/etc/ssh/sshd_config.d/10-test.conf");
    let shadow =
        |fields: &str| format!("echo 'boris:{fields}' >/etc/sup/source/shadow; sup-builder sync");
    let shell =
        |path: &str| format!("sed -i s,/bin/sh,{path}, /etc/sup/source/passwd; sup-builder sync");
    let (due, locked) = (
        shadow("$6$salt$0123456789:20000::30::::"),
        shadow("!:::::::"),
    );
    let cases: [(String, &[&str]); _] = [
        (
            sshd("AllowUsers b?r*@* root\\nDenyUsers boris@192.0.2.7\\nAllowGroups clus*"),
            &[],
        ),
        (sshd("AllowGroups wardens"), &["sshd-rule"]),
        (sshd("DenyUsers amara bor*"), &["sshd-rule"]),
        (
            sshd("Match Group cluster\\nPubkeyAuthentication no"),
            &["sshd-rule"],
        ),
        (
            sshd("AuthorizedKeysCommand /bin/true"),
            &["sshd-ignores-keys"],
        ),
        (due.clone(), &["password-change"]),
        (
            format!("{due}; {}", sshd("UsePAM no")),
            &["password-change"],
        ),
        (shadow("$6$salt$0123456789:0::::::"), &["password-withheld"]),
        (locked.clone(), &["password-locked"]),
        (
            format!("{locked}; {}", sshd("UsePAM no")),
            &["password-locked"],
        ),
        (shell("/bin/no-such-shell"), &["shell-missing"]),
        (
            format!(
                "install -m 700 /bin/sh /bin/rootsh; {}",
                shell("/bin/rootsh")
            ),
            &["shell-not-executable"],
        ),
        ("touch /run/nologin".into(), &["logins-closed"]),
        (
            "sed -i '/^shadow/s/ sup//' /etc/nsswitch.conf".into(),
            &["lookup"],
        ),
    ];
    host.sh("cp /etc/nsswitch.conf /run/").succeeds();
    for (breakage, expected) in cases {
        host.people(&["amara", "boris"]).map("shadow", "");
        let mend = "rm -f /run/nologin /etc/ssh/sshd_config.d/10-*; cp /run/nsswitch.conf /etc/; sup-builder sync";
        host.sh(&format!("{mend}; {breakage}")).succeeds();
        assert_eq!(causes(&host), expected, "{breakage}");
    }
}

#[test]
fn a_key_file_that_cannot_be_kept_is_named() {
    let host = host(super::IN_FILES);
    host.builder(&["setup"]).succeeds();
    let explained = host.builder(&["explain", "boris"]).says("there is no home");
    explained.says("login:  not with a key");
}

#[test]
fn without_root_it_tells_what_it_can_and_claims_no_more() {
    let host = host("ssh_keys = true");
    host.set_up();
    let explain = |name| as_nobody(&host, &format!("sup-builder explain {name}")).succeeds();
    explain("boris")
        .says("login:  yes")
        .says("not checked\n  ledger:")
        .never_shows("next:");
    explain("chiyo").says("in no group that [access] names");
    host.sh("chmod 700 /etc/sup").succeeds();
    explain("boris")
        .says("cache:  uid 61002")
        .says("Run this as root");
    explain("chiyo")
        .says("the cache has no user of that name")
        .never_shows("would fail");
}
