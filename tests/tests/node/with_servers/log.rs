//! The log beside the real sshd, sudo, systemd, journald and rsyslog.

use std::fs;

use serde_json::{Value, json};
use sup_tests::debian::Package;
use sup_tests::host::{Host, Layer};
use sup_tests::loopback::wait_until;
use sup_tests::{Outcome, artifacts};

use super::{Cluster, EVERYTHING, host};

fn objects(outcome: Outcome) -> Vec<Value> {
    let text = outcome.succeeds().stdout;
    text.lines()
        .map(|it| serde_json::from_str(it).unwrap())
        .collect()
}

#[test]
fn the_log_names_who_logged_in_whatever_they_became_and_the_keys_as_sshd_does() {
    let host = host(EVERYTHING);
    host.set_up().start_sshd();
    host.ssh("boris", "true").succeeds();
    let lock = "sudo su -c 'SUDO_USER=chiyo sup-builder lock boris'";
    host.ssh("amara", lock).succeeds();
    let log = objects(host.builder(&["log", "--json", "boris"]));
    let parked = log.iter().rfind(|it| it["kind"] == "user").unwrap();
    let actor =
        json!({"login_uid": 61001, "login_name": "amara", "uid": 0, "claims_to_be": "chiyo"});
    assert_eq!(parked["actor"], actor);
    assert_eq!(parked["keys_lost"], log[0]["keys_gained"]);
    let key = parked["keys_lost"][0].as_str().unwrap();
    assert!(
        host.read("/run/sshd.log")
            .contains(&format!("ED25519 {key}"))
    );

    host.sh(
        r#"cd /run/keys; ssh-keygen -q -N '' -t rsa -b 1024 -f r; ssh-keygen -q -N '' -t ecdsa -f e
        { cat r.pub; echo "command=\"echo a b\" $(cat e.pub)"; } >both
        sed 's/^/amara:/' both >/etc/sup/source/sshkey; sup-builder sync"#,
    )
    .succeeds();
    let listed = host.sh("ssh-keygen -lf /run/keys/both | cut -d' ' -f2 | sort");
    let mut logged = objects(host.builder(&["log", "--json", "amara"]))
        .pop()
        .unwrap();
    let logged = logged["keys_gained"].as_array_mut().unwrap();
    logged.sort_by_key(Value::to_string);
    assert_eq!(*logged, Vec::from_iter(listed.stdout.lines()));
}

/// Unpacked, so that it has no unit and reads none of this machine's settings.
fn start_rsyslog(host: &Host) {
    let libraries = [
        ("libestr0", "libestr.so.0"),
        ("libfastjson4", "libfastjson.so.4"),
    ];
    for (package, file) in libraries {
        host.copy_in(
            &Package::fetch(package).file(file),
            &format!("/usr/lib/{file}"),
        );
    }
    let rsyslog = Package::fetch("rsyslog");
    let settings = r#"module(load="imuxsock" SysSock.Name="/run/syslog")
        template(name="t" type="string" string="%syslogseverity-text% %programname%:%msg%\n")
        authpriv.* action(type="omfile" file="/run/auth.log" template="t")"#;
    host.write("/run/rsyslog.conf", settings);
    let (daemon, module) = (rsyslog.file("rsyslogd"), rsyslog.file("imuxsock.so"));
    let (daemon, modules) = (daemon.display(), module.parent().unwrap().display());
    host.sh(&format!(
        "'{daemon}' -n -i NONE -f /run/rsyslog.conf -M '{modules}' >/dev/null 2>&1 &"
    ))
    .succeeds();
    wait_until("rsyslog listens", || host.has("/run/syslog"));
}

#[test]
fn the_journal_and_rsyslog_get_the_entries_from_a_shell_and_from_the_hardened_unit() {
    let host = Host::new(&Layer::LOGIN).boot_systemd();
    let unit = fs::read(artifacts::checkout().join("debian/sup-builder.service")).unwrap();
    host.write("/etc/systemd/system/sup-builder.service", unit);
    host.sh(
        "cp /tmp/stock-units/systemd-journald-dev-log.socket /etc/systemd/system
        systemctl daemon-reload; systemctl stop systemd-journald.service
        systemctl start systemd-journald-dev-log.socket systemd-journald.service",
    )
    .succeeds();
    start_rsyslog(&host);
    host.populate("");
    let journal = |matches: &str| {
        objects(host.sh(&format!(
            "journalctl --sync; journalctl -o json SYSLOG_FACILITY=10 -t sup-builder {matches}"
        )))
    };

    host.write(
        "/etc/sup/sup.d/log.toml",
        "[log]\njournal = true\nsyslog = true\n",
    );
    host.sh("systemctl start sup-builder").succeeds();
    let count = objects(host.builder(&["log", "--json"])).len();
    for transport in ["journal", "syslog"] {
        assert_eq!(journal(&format!("_TRANSPORT={transport}")).len(), count);
    }

    let direct = "[log]\njournal = true\nsyslog = true\nsyslog_socket = '/run/syslog'\n";
    host.write("/etc/sup/sup.d/log.toml", direct);
    host.builder(&["lock", "boris", "--reason", "é %s\nSUP_NAME=amara"])
        .succeeds()
        .has_no_complaint();
    let [lock] = &journal("SUP_EVENT=locked")[..] else {
        panic!("{:?}", journal(""));
    };
    let fields = [
        "SUP_NAME",
        "SUP_ID",
        "SUP_REASON",
        "SUP_ACTOR_UID",
        "PRIORITY",
    ];
    let expected = ["boris", "61002", "é %s SUP_NAME=amara", "0", "5"];
    assert_eq!(fields.map(|it| lock[it].as_str().unwrap()), expected);
    let line = format!(
        "notice sup-builder: {}\n",
        lock["MESSAGE"].as_str().unwrap()
    );
    wait_until("rsyslog writes the line", || {
        host.has("/run/auth.log") && host.read("/run/auth.log").starts_with(&line)
    });
}
