//! Install, upgrade, remove and purge, with real logins after each.

use sup_tests::host::Layer;

use super::make_later_version;
use crate::in_use::{RULE, assert_is_admin, enrol, host_in_use, set_up};

const LEDGER: &str = "/var/lib/sup/state/ledger.db";

#[test]
fn installing_changes_nothing_about_logins_and_purging_leaves_no_trace() {
    let host = host_in_use(&Layer::LOGIN);
    // Otherwise the loader's cache would also change for libraries that are not SUP's.
    host.sh("ldconfig").succeeds();
    let before = host.files("/etc");
    host.install_packages();
    let timer = "/etc/systemd/system/timers.target.wants/sup-builder.timer";
    let installed = host.files("/etc");
    let mut changed = before.differences(&installed);
    changed.retain(|path| !path.starts_with("/etc/apparmor.d"));
    assert_eq!(changed, ["/etc/ld.so.cache", timer]);
    host.sh("cd /etc/apparmor.d; cat abstractions/nameservice*.d/sup local/unix-chkpwd")
        .says("/var/lib/sup/cache.db r,")
        .says("authentication.d/sup");
    assert_is_admin(&host, "keeper");

    host.sh("dpkg --purge sup-builder libnss-sup")
        .succeeds()
        .never_shows("failed")
        .never_shows("/var/lib/sup");
    before.assert_same(&host.files("/etc"));
    assert!(!host.has("/etc/sup") && !host.has("/var/lib/sup"));
    assert_is_admin(&host, "keeper");
}

#[test]
fn logins_work_at_every_step_of_an_upgrade() {
    let host = host_in_use(&Layer::LOGIN);
    set_up(host.install_packages());
    make_later_version(&host);
    let mut session = host.session("amara");
    let before = host.files("/etc");
    for step in [
        "--unpack /tmp/later/sup-builder.deb",
        "--unpack /tmp/later/libnss-sup.deb",
        "--configure libnss-sup sup-builder",
    ] {
        host.sh(&format!("dpkg {step}")).succeeds();
        assert_is_admin(&host, "keeper");
        assert_is_admin(&host, "amara");
        assert_eq!(session.status_of("sudo -n true"), Some(0));
    }
    host.sh("dpkg-query -W sup-builder").says(".later\n");
    before.assert_same(&host.files("/etc"));
    host.sync().succeeds();
}

#[test]
fn removing_tears_down_and_purging_keeps_what_cannot_be_made_again() {
    let host = host_in_use(&Layer::LOGIN);
    host.sh("ldconfig").succeeds();
    let before = host.files("/etc");
    set_up(host.install_packages());
    host.map("shadow", "amara:$6$salt$0123456789abcdef:19000::::::\n");
    host.write(
        "/etc/sup/sup.d/hashes.toml",
        "[source]\npassword_hashes = true\n",
    );
    host.sync().succeeds();
    assert!(host.has("/var/lib/sup/shadow.db"));
    let mut session = host.session("amara");

    host.sh("SUP_DIR=/tmp/elsewhere dpkg --remove sup-builder")
        .succeeds()
        .never_shows("failed");
    assert_is_admin(&host, "keeper");
    host.ssh("amara", "true").exits(255);
    assert_eq!(session.status_of("sudo -n true"), Some(1));
    assert!(host.has("/var/lib/sup/cache.db") && !host.has(RULE));

    host.sh("dpkg --purge sup-builder libnss-sup")
        .succeeds()
        .says(LEDGER);
    assert_is_admin(&host, "keeper");
    host.ssh("amara", "true").exits(255);
    before.assert_same(&host.files("/etc"));
    host.sh("find /var/lib/sup -type f | sort")
        .prints(&format!("{LEDGER}\n/var/lib/sup/state/log\n"));
    assert!(host.has("/etc/sup/sup.toml") && host.has("/home/amara"));

    // A later install picks up the ledger that was kept.
    let ids = host.install_packages().builder(&["ids", "list"]);
    ids.succeeds().says("61001").says("amara");
    set_up(&host);
}

#[test]
fn a_purge_takes_the_copy_of_each_of_several_sources() {
    let host = host_in_use(&Layer::LOGIN);
    enrol(host.install_packages(), "/home", &["amara"]);
    host.sh(
        r"sed -i 's/^\[source\]/[sources.campus]\npriority = 1/' /etc/sup/sup.toml
        mkdir /etc/sup/guests; touch /etc/sup/guests/group
        echo guest:x:64001:64001::/home/guest:/bin/sh >/etc/sup/guests/passwd",
    )
    .succeeds();
    let guests = "[sources.guests]\ntype = 'files'\ndir = '/etc/sup/guests'\npriority = 2\n";
    host.write("/etc/sup/sup.d/guests.toml", guests)
        .sync()
        .succeeds();
    let copy = "/var/lib/sup/state/sources/campus/last-good.json";
    assert!(host.has(copy));
    host.sh("dpkg --purge sup-builder libnss-sup").succeeds();
    assert!(!host.has(copy));
}

#[test]
fn the_sudoers_rule_goes_even_if_teardown_fails() {
    let host = host_in_use(&Layer::LOGIN);
    set_up(host.install_packages());
    let mut session = host.session("amara");
    host.sh("ln -sf /usr/bin/false /usr/bin/sup-builder")
        .succeeds();
    host.sh("dpkg --remove sup-builder")
        .succeeds()
        .complains("teardown failed");
    assert!(!host.has(RULE));
    assert_eq!(session.status_of("sudo -n true"), Some(1));
    host.ssh("keeper", "sudo -n id -un").says("root\n");

    // The record stays, so that a later teardown can finish the job.
    host.sh("dpkg --purge sup-builder libnss-sup").succeeds();
    host.ssh("keeper", "sudo -n id -un").says("root\n");
    host.install_packages().builder(&["teardown"]).succeeds();
    assert!(!host.has("/etc/ssh/sshd_config.d/50-sup.conf"));
    assert_is_admin(&host, "keeper");
}

#[test]
fn what_the_admin_wrote_by_hand_stays_and_does_no_harm() {
    let host = host_in_use(&Layer::LOGIN);
    host.sh(&format!("mv /etc/sudoers.d/keeper {RULE}"))
        .succeeds();
    enrol(host.install_packages(), "/home", &["amara"]);
    host.sh("sed -i -E '/^(passwd|group|g?shadow|netgroup):/s/$/ sup/' /etc/nsswitch.conf")
        .succeeds();
    host.sync().succeeds();
    host.sh("id -u amara").prints("61001\n");
    let nsswitch = host.read("/etc/nsswitch.conf");

    host.sh("dpkg --purge sup-builder libnss-sup").succeeds();
    assert_eq!(host.read("/etc/nsswitch.conf"), nsswitch);
    assert_is_admin(&host, "keeper");
    host.ssh("keeper", "id -Gn").prints("keeper users\n");
    host.sh("getent passwd amara").exits(2).has_no_complaint();
    host.sh("getent passwd").succeeds().says("keeper:");
    host.sh("useradd newcomer").succeeds().has_no_complaint();
}
