//! `doctor` runs the account stack with the real PAM.

use sup_tests::host::Host;

use super::doctor::findings;
use super::without_root::as_nobody;
use super::{Cluster, REFUSED, host};

const WELL: &str = "ok       pam: the account check of sshd lets a cached user in";
/// As EL8's, which lacks that function.
const MAKE_PAM_OLD: &str =
    "sed -i --follow-symlinks s/pam_start_confdir/pam_start_confdiX/g /usr/lib/*/libpam.so.0";

/// Gives sshd the stock stack, with these lines ahead of it.
fn stack(host: &Host, lines: &str) {
    host.write("/etc/pam.d/site", format!("{lines}\n"));
    host.sh("grep -q site$ /etc/pam.d/sshd || sed -i '1i account include /etc/pam.d/site' /etc/pam.d/sshd")
        .succeeds();
}

#[test]
fn a_stack_that_refuses_everybody_is_a_problem_however_it_is_written() {
    let host = host("ssh_keys = true");
    host.set_up().start_sshd();
    host.builder(&["doctor"]).succeeds().says(WELL);
    host.write("/etc/pam.d/closed", "account required pam_deny.so\n");
    for (lines, module) in [
        ("account required pam_deny.so", "pam_deny"),
        (
            "  ACCOUNT\t[success=ok \\\n default=die]\tpam_deny.so # no",
            "pam_deny",
        ),
        ("account substack closed", "pam_deny"),
        ("@include closed", "pam_deny"),
        ("account required pam_gone.so", "pam_gone"),
        (
            "account required pam_exec.so stdout /bin/sh -c [echo no; exit 1]",
            "pam_exec",
        ),
        (
            "account [success=1] pam_nologin.so successok\naccount required pam_permit.so\naccount required pam_deny.so",
            "pam_deny",
        ),
    ] {
        stack(&host, lines);
        host.ssh("boris", "true").exits(REFUSED);
        let found = findings(&host, &[]).join("\n");
        let start = "problem pam PAM refuses amara, boris for sshd (";
        assert!(
            found.starts_with(start) && found.contains(module),
            "{lines}: {found}"
        );
    }
    host.sh("ls /tmp").never_shows("sup-pam");
}

#[test]
fn what_goes_by_the_place_or_the_time_is_no_fault_and_no_counter_is_reset() {
    let host = host("");
    host.set_up();
    let fail_once = "echo 'auth required pam_faillock.so authfail' >/etc/pam.d/su
        mkdir /run/faillock; su amara -c true </dev/null || true; cp /run/faillock/amara /run/tally; test -s /run/tally";
    host.sh(fail_once).succeeds();
    host.write("/etc/nologin", "closed\n");
    host.write("/etc/security/access.conf", "-:ALL:ALL\n");
    host.write("/etc/security/time.conf", "*;*;*;!Al0000-2400\n");
    stack(
        &host,
        "account required pam_faillock.so\naccount required pam_access.so\n\
         account required pam_time.so\naccount optional pam_exec.so /bin/touch /run/greeted\n\
         account [success=1 default=ignore] /usr/lib/security/pam_slurm_adopt.so\n\
         account requisite pam_deny.so",
    );
    let left_out = "pam_access, pam_exec, pam_faillock, pam_nologin, pam_slurm_adopt, pam_time";
    for change in ["true", MAKE_PAM_OLD] {
        host.sh(change).succeeds();
        let before = host.files("/etc/pam.d");
        let doctor = host.builder(&["doctor"]).succeeds();
        doctor.says(&format!("{WELL}; not run: {left_out}\n"));
        host.sh("cmp /run/tally /run/faillock/amara; test ! -e /run/greeted")
            .succeeds();
        host.files("/etc/pam.d").assert_same(&before);
    }
    stack(&host, "account required pam_deny.so");
    host.builder(&["doctor"]).exits(1).says("PROBLEM  pam: ");
}

#[test]
fn only_somebody_who_should_get_in_is_tried_and_only_by_root() {
    let host = host("");
    let shadow = "amara:*:19000:::::1:\nboris:$6$salt$0123456789:100::90::::\n";
    host.map("shadow", shadow);
    host.write(
        "/etc/sup/sup.d/hashes.toml",
        "source.password_hashes = true",
    );
    host.builder(&["setup"]).succeeds();
    host.builder(&["doctor"]).says(WELL);
    as_nobody(&host, "sup-builder doctor").says("warning  pam: not checked: only root can");

    stack(
        &host,
        "account required pam_succeed_if.so user ingroup wardens",
    );
    host.builder(&["doctor"])
        .succeeds()
        .says("warning  pam: PAM refuses boris for sshd");
    host.builder(&["lock", "boris"]).succeeds();
    host.builder(&["doctor"]).never_shows(" pam: ");
}
