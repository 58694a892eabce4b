//! `lock --end` under a real systemd and logind.

use sup_tests::host::{Booted, Host, Layer};
use sup_tests::loopback::wait_until;

use super::revocation::is_running;
use super::{Cluster, EVERYTHING, sync_leaves_unrevoked};

const AMARA: u32 = 61001;
const MINER: &str = "[Service]\nExecStart=/bin/sleep 601\nRestart=always
ExecStopPost=/bin/touch /tmp/heard\n[Install]\nWantedBy=default.target\n";

fn boot() -> Booted {
    let host = Host::new(&Layer::LOGIN).boot_systemd();
    host.start_logind().populate(EVERYTHING).set_up();
    host.wait_for_sshd();
    host
}

fn runs(host: &Host, command: &str) -> bool {
    host.run("pgrep", &["-fx", command]).status.success()
}

#[test]
fn sessions_and_lingering_end_under_the_services_sandbox_and_unlock_brings_lingering_back() {
    let host = boot();
    host.sh("loginctl enable-linger amara").succeeds();
    let start = format!(
        "mkdir -p .config/systemd/user; echo '{MINER}' >.config/systemd/user/miner.service
        systemctl --user enable --now miner
        sudo env -i setsid -f sh -c 'trap \"\" TERM HUP; exec sleep 602' >&- 2>&-"
    );
    host.ssh("amara", &start).succeeds();
    let (mut thief, mut other) = (host.session("amara"), host.session("boris"));
    assert!(runs(&host, "/bin/sleep 601") && runs(&host, "sleep 602"));

    let unit = include_str!("../../../../debian/sup-builder.service");
    let unit = format!("{unit}ExecStart=\nExecStart=/usr/bin/sup-builder lock amara --end\n");
    host.write("/etc/systemd/system/lock.service", unit);
    host.sh("systemctl start lock || { journalctl --sync; journalctl -o cat; exit 1; }")
        .succeeds();
    assert!(!is_running(&host, AMARA) && !runs(&host, "sleep 602") && !host.has("/tmp/heard"));
    assert_eq!(
        (thief.status_of("true"), other.status_of("true")),
        (None, Some(0))
    );
    let is_known = || host.sh("loginctl list-users").stdout.contains("amara");
    wait_until("logind forgets her", || !is_known());

    // As at a boot.
    host.sh("systemctl restart systemd-logind").succeeds();
    assert!(!is_known());
    host.sh("systemctl is-active user@61001")
        .prints("inactive\n");
    host.sync().succeeds().never_shows("> node");

    host.sh("sed -i 's/^amara/amy/; s/:amara$/:amy/' /etc/sup/source/*; sup-builder sync")
        .succeeds();
    let unlock = host.builder(&["unlock", "amy"]);
    unlock.succeeds().never_shows("wait for a login");
    host.sh("loginctl show-user -P Linger amy").prints("yes\n");
    wait_until("her service runs again", || runs(&host, "/bin/sleep 601"));
}

#[test]
fn a_local_accounts_process_in_their_session_and_a_service_of_the_hosts_are_named() {
    let host = boot();
    host.ssh("amara", "sudo -u games setsid -f sleep 603 >&- 2>&-")
        .succeeds();
    host.sh(
        "systemd-run -u lab --uid boris -p Type=exec -p Restart=always -p RestartSec=1h sleep 600",
    )
    .succeeds();
    let lock = host.builder(&["lock", "amara", "--end"]);
    lock.exits(4).complains("another account: ");
    assert!(runs(&host, "sleep 603") && !is_running(&host, AMARA));
    host.sh("kill $(pgrep -fx 'sleep 603')").succeeds();

    let lock = host.builder(&["lock", "boris", "--end"]);
    lock.exits(4).complains("systemd starts lab.service again");
    host.sh("systemctl stop lab").succeeds();
    sync_leaves_unrevoked(&host, &[]);
}
