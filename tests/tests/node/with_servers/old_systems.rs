//! The service's sandbox, without the system calls that systemd 239 or Linux 4.18 lacks.

use sup_tests::host::{Host, Layer};

use super::revocation::is_running;
use super::{Cluster, EVERYTHING};

const UNIT: &str = include_str!("../../../../debian/sup-builder.service");
/// But for `clone3`, which only a newer glibc than theirs calls.
const NEWER_CALLS: &str =
    "pidfd_send_signal pidfd_open faccessat2 openat2 close_range epoll_pwait2 rseq";

#[test]
fn processes_end_and_sshd_is_reloaded_however_the_newer_calls_are_refused() {
    for error in ["EPERM", "ENOSYS"] {
        let host = Host::new(&Layer::LOGIN).boot_systemd();
        let in_the_sandbox = |command: &str| {
            let unit = format!(
                "{UNIT}SystemCallFilter=~{NEWER_CALLS}\nSystemCallErrorNumber={error}\n\
                ExecStart=\nExecStart=/usr/bin/sup-builder {command}\n"
            );
            host.write("/etc/systemd/system/old.service", unit);
            host.sh("systemctl daemon-reload
                systemctl start old || { journalctl --sync; journalctl -o cat; exit 1; }")
                .succeeds();
        };
        // Outside its unit, SUP has to signal it itself.
        host.sh("systemctl stop ssh").succeeds();
        host.start_sshd();
        host.populate(&format!("{EVERYTHING}\nend_processes = true"));
        in_the_sandbox("setup");
        host.wait_for_sshd();
        let _sessions = ["amara", "boris"].map(|name| host.session(name));

        host.grant("", "amara");
        in_the_sandbox("sync");
        assert!(is_running(&host, 61001) && !is_running(&host, 61002));
        in_the_sandbox("lock amara --end");
        assert!(!is_running(&host, 61001));
    }
}

#[test]
fn each_unit_allows_the_call_that_signals_by_name() {
    for unit in [
        UNIT,
        include_str!("../../../../debian/sup-builder.sup-builder-serve.service"),
        include_str!("../../../../debian/sup-builder.sup-builder-watch.service"),
    ] {
        assert!(unit.contains("\nSystemCallFilter=@system-service pidfd_send_signal\n"));
    }
}
