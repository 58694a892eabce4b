//! sudo-rs, in each way that a host comes to have it.

use sup_tests::host::{Host, Layer, Release, SWITCH_TO_SUDO_RS};

use crate::with_servers::sudo_rules::table;

const AHEAD_ON_THE_PATH: &str = "ln -s /usr/bin/sudo-rs /usr/local/bin/sudo";
const ALONE: &str = "rm /usr/bin/sudo /usr/sbin/visudo";

fn host(release: Release, installation: &str) -> Host {
    let host = Host::new(&Layer::LOGIN.on(release));
    let people = "amara:x:61001:62000::/:/bin/sh\nboris:x:61002:62000::/:/bin/sh\n";
    host.map("passwd", people)
        .map("group", "people:x:62000:\nwardens:x:62002:amara\n")
        .configure("access.sudo = ['wardens']\nnode.sudo = true");
    host.sh(installation).succeeds();
    host
}

fn sudoers(host: &Host) -> [bool; 2] {
    ["61001", "61002"].map(|uid| {
        let sudo = host.run("setpriv", &["--reuid", uid, "sudo-rs", "-n", "true"]);
        sudo.never_shows("/etc/sudoers").status.success()
    })
}

#[test]
fn a_grant_for_a_time_works_ends_at_a_sync_and_holds_up_no_revocation() {
    for release in [Release::Trixie, Release::Sid] {
        for installation in [SWITCH_TO_SUDO_RS, AHEAD_ON_THE_PATH, ALONE] {
            let host = host(release, installation);
            host.builder(&["setup"]).succeeds();
            host.builder(&["grant", "boris", "--sudo", "--until", "1h"])
                .succeeds()
                .complains("sudo-rs knows no time limits");
            assert_eq!(sudoers(&host), [true, true], "{installation}");
            host.builder(&["doctor"])
                .says("sudo-rs knows no time limits");
            host.builder(&["lock", "amara"]).succeeds();
            assert_eq!(sudoers(&host), [false, true], "{installation}");

            // With the source down too.
            host.copy_in(&sup_tests::artifacts::wrong_clock(), "/run/clock.so")
                .sh("rm /etc/sup/source/passwd; CLOCK_ERROR=3601 LD_PRELOAD=/run/clock.so sup-builder sync")
                .exits(1);
            assert_eq!(sudoers(&host), [false, false], "{installation}");
        }
    }
}

#[test]
fn a_uid_of_ten_digits_gets_sudo_or_a_warning() {
    for installation in [SWITCH_TO_SUDO_RS, AHEAD_ON_THE_PATH] {
        let host = host(Release::Trixie, installation);
        let people =
            "amara:x:1500000001:62000::/:/bin/sh\namara@ad:x:1500000002:62000::/:/bin/sh\n";
        host.map("passwd", people)
            .map("group", "people:x:62000:\nwardens:x:62002:amara,amara@ad\n");
        let sudo = || host.sh("setpriv --reuid 1500000001 sudo-rs -n true");
        host.builder(&["setup"]).succeeds();
        sudo().succeeds();
        host.builder(&["doctor"]).says("amara@ad gets no sudo");

        // Where the file cannot be replaced, the line is found by its uid.
        let file = "/etc/sudoers.d/sup";
        host.sh(&format!("mount --bind {file} {file}")).succeeds();
        host.builder(&["lock", "amara"]).exits(4);
        assert!(!host.read(file).contains("amara"));
        sudo().exits(1);
    }
}

#[test]
fn a_main_file_of_its_own_must_lead_to_the_rule() {
    let host = host(Release::Sid, SWITCH_TO_SUDO_RS);
    host.write("/etc/sudoers-rs", "root ALL=(ALL:ALL) ALL\n");
    host.builder(&["setup"])
        .exits(1)
        .complains("/etc/sudoers-rs does not read /etc/sudoers.d");
    host.sh("echo '@includedir /etc/sudoers.d' >>/etc/sudoers-rs; sup-builder setup")
        .succeeds();
    assert_eq!(sudoers(&host), [true, false]);
}

#[test]
fn the_directorys_rules_allow_no_more_than_under_sudo_ldap() {
    for release in [Release::Trixie, Release::Sid] {
        table::check_sup(&Layer::LOGIN.on(release), SWITCH_TO_SUDO_RS, true);
        table::check_sup(&Layer::LOGIN.on(release), AHEAD_ON_THE_PATH, true);
        table::check_sup(&Layer::LOGIN.on(release), ":", false);
    }
}
