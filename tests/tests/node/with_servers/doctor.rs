//! `doctor` on a host that is well, and on one that is broken in each way that it knows.

use sup_tests::host::Host;
use sup_tests::loopback::wait_until;

use super::{Cluster, EVERYTHING, host};

/// Level, check and message of all that is not ok.
pub fn findings(host: &Host, arguments: &[&str]) -> Vec<String> {
    let doctor = host.builder(&[&["doctor", "--json"], arguments].concat());
    let report = doctor.json();
    doctor.exits(if report["healthy"] == true { 0 } else { 1 });
    let found = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["level"] != "ok");
    let found = found.map(|it| {
        assert!(
            it["remedy"]
                .as_str()
                .is_some_and(|remedy| !remedy.is_empty()),
            "{it}"
        );
        ["level", "check", "message"]
            .map(|key| it[key].as_str().unwrap())
            .join(" ")
    });
    found.collect()
}

/// Each case is a script that breaks a fresh host, and the start of a finding that it causes.
#[track_caller]
fn finds(cases: &[(&str, &str)]) {
    for (breakage, finding) in cases {
        let host = host(EVERYTHING);
        host.set_up().sh(breakage).succeeds();
        let found = findings(&host, &[]);
        assert!(
            found.iter().any(|it| it.starts_with(finding)),
            "{breakage}: {found:#?}"
        );
    }
}

#[test]
fn a_host_that_is_well_has_no_finding_and_doctor_changes_nothing() {
    let host = host(EVERYTHING);
    let before = ["/etc", "/var/lib/sup"].map(|folder| host.set_up().files(folder));
    assert_eq!(findings(&host, &[]), [""; 0]);
    host.builder(&["doctor"])
        .says("ok       lookup: amara resolves through glibc\n");
    host.builder(&["-q", "doctor"]).succeeds().prints("");
    host.files("/etc").assert_same(&before[0]);
    host.files("/var/lib/sup").assert_same(&before[1]);

    let as_nobody =
        host.sh("setpriv --reuid 65534 --regid 65534 --clear-groups sup-builder doctor");
    as_nobody
        .succeeds()
        .says("not checked")
        .says("lookup: amara resolves");
    wait_until("the cache is stale", || {
        findings(&host, &["--max-age", "1s"])
            .concat()
            .starts_with("problem cache no good run within 1s")
    });
}

#[test]
fn it_finds_what_keeps_glibc_from_the_cache() {
    let edit = |script: &str| format!("sed -i '{script}' /etc/nsswitch.conf");
    finds(&[
        (
            "rm /usr/lib/libnss_sup.so.2",
            "problem module libnss_sup.so.2 does not load",
        ),
        (
            ": >/usr/lib/libnss_sup.so.2",
            "problem lookup `getent passwd amara` gives nothing",
        ),
        (
            &edit("/^shadow/s/ sup//"),
            "problem lookup `getent shadow amara` gives nothing",
        ),
        (
            &edit("/^group/s/ sup//"),
            "problem nsswitch nsswitch.conf does not name sup for group",
        ),
        (
            &edit("s/files sup/sup files/"),
            "warning nsswitch sup comes before files",
        ),
        (
            &edit("s/files sup/files [NOTFOUND=return] sup/"),
            "problem nsswitch passwd lookups stop",
        ),
        (
            &edit("$a initgroups: files sup"),
            "problem nsswitch initgroups stops at files",
        ),
        (
            &edit("$a initgroups: files"),
            "problem lookup `getent initgroups amara` lacks gid 62002",
        ),
        (
            &edit("s/files sup/sss files sup/"),
            "warning rivals sss, which is SSSD, is asked before sup",
        ),
        (
            "mkdir /run/nscd; nscd; until [ -S /run/nscd/socket ]; do sleep 0.01; done",
            "warning rivals nscd answers",
        ),
    ]);
}

#[test]
fn it_finds_a_cache_that_is_unsound_or_badly_placed() {
    finds(&[
        (
            "rm /var/lib/sup/cache.db",
            "problem cache there is no cache",
        ),
        (
            "chown 1 /var/lib/sup/cache.db",
            "problem cache-location /var/lib/sup/cache.db belongs to uid 1",
        ),
        (
            "chmod 777 /var/lib/sup",
            "problem cache-location others than root can replace",
        ),
        (
            "chmod 700 /var/lib/sup",
            "problem cache-location /var/lib/sup is closed",
        ),
        (
            "cd /var/lib/sup; mount --bind cache.db cache.db",
            "problem cache-location the cache is a mount of a single file",
        ),
    ]);
}

#[test]
fn it_finds_what_keeps_people_from_logging_in() {
    let early = |line: &str| format!("echo '{line}' >/etc/ssh/sshd_config.d/10-early.conf");
    finds(&[
        (
            &early("AuthorizedKeysCommand /bin/true"),
            "problem sshd AuthorizedKeysCommand is /bin/true",
        ),
        (
            &early("AuthorizedKeysCommandUser gone"),
            "problem sshd AuthorizedKeysCommandUser gone does not exist",
        ),
        (&early("UsePAM no"), "problem sshd UsePAM is off"),
        (&early("AllowGroups root"), "warning sshd AllowGroups root"),
        (&early("Nonsense"), "problem sshd sshd failed"),
        (
            "chmod 777 /usr/bin/sup-builder",
            "problem sshd sshd will not run /usr/bin/sup-builder",
        ),
        (
            "sed -i /mkhomedir/d /etc/pam.d/common-session",
            "problem homes /etc/pam.d/common-session makes no homes",
        ),
        (
            "sed -i s/61001/61002/ /etc/sudoers.d/sup",
            "problem sudo /etc/sudoers.d/sup is not what",
        ),
        (
            "sed -i s,/bin/sh,/bin/nosh, /etc/sup/source/passwd; sup-builder sync",
            "problem shells /bin/nosh is not installed, so sshd refuses amara, boris",
        ),
    ]);
}

#[test]
fn it_finds_clashes_a_source_that_is_down_and_secrets_that_others_can_read() {
    let local = "echo backup2:x:61002:100::/:/bin/sh >>/etc/passwd";
    let scim = "cd /etc/sup; echo s3cret >token
        printf '[source]\\ntype=\"scim\"\\nurl=\"http://127.0.0.1:9\"\\ntoken_file=\"token\"\\nretries=0\\n' >sup.toml";
    finds(&[
        (
            local,
            "problem local-accounts a local account has the name or the id of user boris",
        ),
        (
            &format!("{local}; sup-builder sync"),
            "warning source user \"boris\" is refused: its uid 61002 is that of the local",
        ),
        (scim, "problem source a sync would fail"),
        (
            scim,
            "problem secrets everyone can read the secret in /etc/sup/token",
        ),
        ("echo nonsense >>/etc/sup/sup.toml", "problem configuration"),
    ]);
}
