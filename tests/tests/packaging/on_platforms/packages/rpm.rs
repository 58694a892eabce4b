//! The RPMs of `make dist`, as Debian's rpm installs them on a host that people log in to.

use std::env::consts::ARCH;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use sup_tests::host::{Host, Layer, PACKAGES};
use sup_tests::loopback::wait_until;
use sup_tests::{Run, artifacts, dist};

use super::Lookups;
use crate::in_use::{RULE, assert_is_admin, enrol, host_in_use, set_up};

const RPM: Layer = Layer::new("rpm", &["rpm", "openssh-server", "sudo", "procps"]);

/// Tells rpm that the host has the libraries of EL8 and no others, and has it search /usr/lib64.
const AS_EL8: &str = r#"cd /tmp
{
    printf '%s\n' 'Name: el8' 'Version: 1' 'Release: 1' 'Summary: -' 'License: -'
    {
        printf '%s\n' /bin/sh /sbin/ldconfig 'rtld(GNU_HASH)'
        printf 'libgcc_s.so.1(%s)(64bit)\n' '' GCC_3.0 GCC_3.3 GCC_4.2.0
        printf '%s\n' "$1"
    } | sed '/./s/^/Provides: /'
    printf '%s\n' %description %files
} >el8.spec
rpmbuild --quiet -bb --define '_rpmdir /tmp' el8.spec
rpm -i /tmp/*/el8-*.rpm
echo /usr/lib64 >/etc/ld.so.conf.d/lib64.conf; ldconfig"#;

/// Leaves the packages in `/tmp/dist`, and a later release of them in `/tmp/later`.
fn offer_packages(host: &Host) {
    static LATER: LazyLock<PathBuf> = LazyLock::new(|| {
        let built = dist::folder().with_file_name(format!("cross/{ARCH}-unknown-linux-gnu"));
        let folder = artifacts::target_dir("later-rpm");
        let mut build = Command::new(artifacts::checkout().join("scripts/build-rpms"));
        build.env("SUP_PACK_BUILT", built).arg(&folder);
        build.args(["--define", "dist .later"]).run().succeeds();
        folder
    });
    for package in PACKAGES {
        let later = dist::rpm_in(&LATER, package, ARCH);
        host.copy_in(
            &dist::rpm(package, ARCH),
            &format!("/tmp/dist/{package}.rpm"),
        );
        host.copy_in(&later, &format!("/tmp/later/{package}.rpm"));
    }
    let mut list = Command::new("sh");
    list.args(["-c", "ls $PWD/*-2.28.so | /usr/lib/rpm/elfdeps --provides"]);
    let glibc = list.current_dir(dist::sysroot(ARCH).join("lib64")).run();
    host.run("sh", &["-ec", AS_EL8, "sh", &glibc.succeeds().stdout])
        .succeeds();
}

/// A script that fails gives only a warning.
#[track_caller]
fn rpm(host: &Host, arguments: &str) {
    let outcome = host.sh(&format!("rpm {arguments}")).succeeds();
    outcome
        .never_shows("scriptlet failed")
        .never_shows("teardown failed")
        .never_shows("Failed")
        .never_shows("cannot");
}

#[test]
fn logins_work_from_install_through_upgrade_to_removal() {
    let host = host_in_use(&RPM);
    offer_packages(&host);
    let before = host.files("/etc");
    rpm(&host, "-i /tmp/dist/*.rpm");
    // No systemd runs, as when an image is built.
    let timer = "/etc/systemd/system/timers.target.wants/sup-builder.timer";
    assert_eq!(
        before.differences(&host.files("/etc")),
        ["/etc/ld.so.cache", timer]
    );
    assert_is_admin(&host, "keeper");
    set_up(&host);
    let (mut session, in_use) = (host.session("amara"), host.files("/etc"));

    let lookups = Lookups::start(&host);
    for step in [
        "-U /tmp/later/*.rpm",
        "--reinstall /tmp/later/*.rpm",
        "-U --oldpackage /tmp/dist/*.rpm",
    ] {
        rpm(&host, step);
        assert_is_admin(&host, "amara");
        assert_eq!(session.status_of("sudo -n true"), Some(0));
        in_use.assert_same(&host.files("/etc"));
    }
    lookups.assert_none_failed();
    rpm(&host, "--verify nss-sup sup-builder");

    host.sh("rpm -e nss-sup").exits(1).complains("needed by");
    rpm(&host, "-e nss-sup sup-builder");
    assert_is_admin(&host, "keeper");
    host.ssh("amara", "true").exits(255);
    assert_eq!(session.status_of("sudo -n true"), Some(1));
    before.assert_same(&host.files("/etc"));
    assert!(host.has("/etc/sup/sup.toml") && host.has("/var/lib/sup/state/ledger.db"));
    host.sh("find /usr/bin /usr/lib64 /usr/lib/systemd /usr/share/doc -maxdepth 2 -name '*sup-builder*' -o -name '*nss?sup*'")
        .prints("");
}

#[test]
fn the_sudoers_rule_goes_even_if_teardown_fails() {
    let host = host_in_use(&RPM);
    offer_packages(&host);
    rpm(&host, "-i /tmp/dist/*.rpm");
    set_up(&host);
    host.sh("ln -sf false /usr/bin/sup-builder; rpm -e sup-builder")
        .succeeds()
        .complains("teardown failed");
    assert!(!host.has(RULE));
    host.ssh("keeper", "sudo -n id -un").says("root\n");
}

#[test]
fn the_units_follow_install_upgrade_and_removal_and_the_admins_choice_stays() {
    let host = Host::bare(&RPM).boot_systemd();
    let ask = |question| {
        host.sh(&format!(
            "systemctl {question} sup-builder.timer sup-builder-watch"
        ))
    };
    let watch = || {
        host.sh("systemctl show -P MainPID sup-builder-watch")
            .stdout
    };
    offer_packages(&host);
    rpm(&host, "-i /tmp/dist/*.rpm");
    ask("is-active").prints("active\ninactive\n");
    ask("is-enabled").prints("enabled\ndisabled\n");

    enrol(&host, "/home", &["amara"]);
    host.sh("systemctl disable --now sup-builder.timer; systemctl enable --now sup-builder-watch")
        .succeeds();
    let before = watch();
    rpm(&host, "-U /tmp/later/*.rpm");
    wait_until("the watch runs anew", || {
        watch() != before && ask("is-active").stdout == "inactive\nactive\n"
    });
    ask("is-enabled").prints("disabled\nenabled\n");

    host.sh("systemctl enable --now sup-builder.timer; systemctl enable sup-builder-boot.target")
        .succeeds();
    rpm(&host, "-e sup-builder");
    ask("is-active").prints("inactive\ninactive\n");
    host.sh("find /etc/systemd -name 'sup-*'").prints("");
}

/// semodule and the policy are real, but no kernel loads what they make.
#[test]
fn the_selinux_policy_is_there_from_install_to_removal() {
    let host = Host::bare(&Layer::new(
        "rpm-selinux",
        &["rpm", "selinux-policy-default"],
    ));
    let label = || host.sh("grep -h '^/var/lib/sup(' /etc/selinux/*/contexts/files/file_contexts");
    offer_packages(&host);
    for step in ["-i /tmp/dist/*.rpm", "-U /tmp/later/*.rpm"] {
        rpm(&host, step);
        label().says("sup_cache_t");
    }
    rpm(&host, "-e nss-sup sup-builder");
    label().exits(1);
}

#[test]
fn the_name_nsscache_comes_with_a_package_of_its_own() {
    let host = Host::bare(&RPM);
    offer_packages(&host);
    let package = artifacts::package_in(&dist::folder().join("optional"), "sup-nsscache", ".rpm");
    rpm(
        host.copy_in(&package, "/tmp/nsscache.rpm"),
        "-i /tmp/dist/*.rpm",
    );
    assert!(!host.has("/usr/bin/nsscache"));
    rpm(&host, "-i /tmp/nsscache.rpm");
    host.sh("nsscache --version").says("nsscache (SUP)");
}
