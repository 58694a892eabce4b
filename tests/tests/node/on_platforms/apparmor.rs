//! The drop-ins, expanded in the real profiles, and `doctor` where `unix_chkpwd` is kept from the cache.

use sup_tests::artifacts::checkout;
use sup_tests::host::{Host, Layer, Release};

const APPARMOR: Layer = Layer::new("apparmor", &["apparmor"]);
const CACHE_RULE: &str = "/var/lib/sup/cache.db r,";
const HASHES_RULE: &str = "/var/lib/sup/shadow.db r,";
const ADDITIONS: &str = "/etc/apparmor.d/local/unix-chkpwd";
const LOAD_POLICY: &str = "/usr/share/sup/load-policy";
/// This kernel has no AppArmor. The helper is the real one, which finds its folder empty.
const CONFINE_HELPER: &str = r#"cd /usr/sbin; mv unix_chkpwd unconfined
printf '#!/bin/sh\nexec /usr/bin/unshare -m /bin/sh -c %s sh "$@"\n' \
    "'/bin/mount -t tmpfs tmpfs /var/lib/sup; exec /usr/sbin/unconfined \"\$@\"'" >unix_chkpwd
chmod 755 unix_chkpwd"#;
const CLAIM_ENFORCEMENT: &str =
    "mount -t tmpfs tmpfs /sys/kernel; mkdir -p /sys/kernel/security/apparmor
echo 'unix-chkpwd (enforce)' >/sys/kernel/security/apparmor/profiles";

fn install_drop_ins(host: &Host) {
    let packaging = checkout().join("packaging");
    for folder in ["nameservice.d", "nameservice-strict.d", "authentication.d"] {
        let file = format!("abstractions/{folder}/sup");
        let from = packaging.join("apparmor").join(&file);
        host.copy_in(&from, &format!("/etc/apparmor.d/{file}"));
    }
    host.copy_in(&packaging.join("load-policy"), LOAD_POLICY);
}

/// Whether a profile, which must compile, has the rules for the cache and for the hashes.
#[track_caller]
fn may_read(host: &Host, profile: &str) -> [bool; 2] {
    host.run("apparmor_parser", &["-QK", profile]).succeeds();
    let expanded = host.run("apparmor_parser", &["-QKp", profile]).succeeds();
    [CACHE_RULE, HASHES_RULE].map(|rule| expanded.stdout.lines().any(|line| line.trim() == rule))
}

#[track_caller]
fn may_read_with(host: &Host, abstraction: &str) -> [bool; 2] {
    let text = format!(
        "include <tunables/global>\nprofile test {{\ninclude <abstractions/{abstraction}>\n}}\n"
    );
    may_read(host.write("/run/profile", text), "/run/profile")
}

#[test]
fn every_nss_client_may_read_the_cache_and_only_readers_of_shadow_the_hashes() {
    for release in [Release::OfThisMachine, Release::Trixie, Release::Sid] {
        let host = Host::bare(&APPARMOR.on(release));
        assert_eq!(may_read_with(&host, "nameservice"), [false, false]);
        install_drop_ins(&host);
        assert_eq!(may_read_with(&host, "base"), [false, false]);
        assert_eq!(may_read_with(&host, "nameservice"), [true, false]);
        assert!(may_read_with(&host, "authentication")[1], "{release:?}");
        if release != Release::OfThisMachine {
            assert_eq!(may_read_with(&host, "nameservice-strict"), [true, false]);
        }
    }
}

#[test]
fn unix_chkpwd_may_read_both_and_the_admins_own_rules_stay() {
    const PROFILE: &str = "/etc/apparmor.d/unix-chkpwd";
    for release in [Release::Trixie, Release::Sid] {
        let host = Host::bare(&APPARMOR.on(release));
        host.write(ADDITIONS, "/etc/site r,");
        assert_eq!(may_read(&host, PROFILE), [false, false]);
        install_drop_ins(&host);
        for _ in 0..2 {
            let loaded = host.run(LOAD_POLICY, &["install"]);
            loaded.succeeds().has_no_complaint();
            assert_eq!(may_read(&host, PROFILE), [true, true], "{release:?}");
            assert_eq!(host.read(ADDITIONS).lines().count(), 2);
        }
        host.run(LOAD_POLICY, &["remove"]).succeeds();
        assert_eq!(host.read(ADDITIONS), "/etc/site r,\n");
    }
}

fn trixie_with_a_user() -> Host {
    let host = Host::new(&Layer::LOGIN.on(Release::Trixie));
    host.map("passwd", "amara:x:61001:62000::/:/bin/sh\n")
        .map("group", "people:x:62000:\n")
        .map("shadow", "amara:$6$salt$0123456789:19000::::::\n")
        .map("sshkey", format!("amara:{}\n", host.key_of("amara")))
        .configure("source.password_hashes = true\nnode.ssh_keys = true");
    host.builder(&["setup"]).succeeds();
    host
}

#[test]
fn doctor_fails_as_logins_do_while_unix_chkpwd_cannot_read_the_cache() {
    let host = trixie_with_a_user();
    host.start_sshd().ssh("amara", "true").succeeds();
    host.builder(&["doctor"]).succeeds().says("ok       pam: ");

    host.sh(CONFINE_HELPER).succeeds();
    host.sh("unix_chkpwd root chkexpiry </dev/null").succeeds();
    host.ssh("amara", "true").exits(255);
    let doctor = || host.builder(&["doctor"]).exits(1);
    (doctor().says("ok       lookup: "))
        .says("PROBLEM  pam: PAM refuses amara (")
        .says("unix_chkpwd cannot read their shadow entry");

    host.sh(CLAIM_ENFORCEMENT).succeeds();
    (doctor().says("AppArmor enforces the profile unix-chkpwd"))
        .says("nameservice.d/sup is missing");
    install_drop_ins(&host);
    (doctor().says("remedy: Run `/usr/share/sup/load-policy install`"))
        .says("PROBLEM  apparmor: the profile unix-chkpwd has no rule for shadow.db");

    let reload = "#!/bin/sh\nmv /usr/sbin/unconfined /usr/sbin/unix_chkpwd; echo \"$@\"\n";
    host.write("/usr/sbin/apparmor_parser", reload);
    host.sh("chmod 755 /usr/sbin/apparmor_parser; /usr/share/sup/load-policy install")
        .succeeds()
        .says("--replace --skip-read-cache --write-cache /etc/apparmor.d/unix-chkpwd");
    (host.builder(&["doctor"]).succeeds()).says("ok       apparmor: ");
}

#[test]
fn doctor_gives_up_on_a_pam_module_that_hangs() {
    let host = trixie_with_a_user();
    host.sh("echo 'account required pam_exec.so /bin/sleep 3600' >>/etc/pam.d/sshd")
        .succeeds();
    (host.builder(&["doctor"]).exits(1)).says("PROBLEM  pam: PAM's account check gave no answer");
}
