//! The packages' `sup-builder-watch.service`, run by a real systemd.

use sup_tests::artifacts::checkout;
use sup_tests::host::{Host, Layer};
use sup_tests::loopback::wait_until;

use super::{Cluster, SUDOERS};

const UNITS: &str = "/etc/systemd/system";

#[test]
fn the_service_is_ready_with_a_cache_stands_in_for_the_timer_and_is_restarted_when_it_hangs() {
    let host = Host::new(&Layer::LOGIN).boot_systemd();
    let show = |unit, name| host.sh(&format!("systemctl show -P {name} {unit}")).stdout;
    let process = || show("sup-builder-watch", "MainPID");
    let resolves = |name| {
        host.run("getent", &["-s", "sup", "passwd", name])
            .status
            .success()
    };
    for (file, unit) in [
        ("sup-builder", "sup-builder"),
        ("sup-builder.sup-builder-watch", "sup-builder-watch"),
    ] {
        let file = checkout().join(format!("debian/{file}.service"));
        host.copy_in(&file, &format!("{UNITS}/{unit}.service"));
    }
    host.populate("sudo = true").people(&["amara"]);
    host.sh("systemctl daemon-reload; systemctl start sup-builder-watch")
        .succeeds();
    assert!(resolves("amara"));
    host.builder(&["setup"]).succeeds();
    host.builder(&["status"]).says("watch:         running");
    host.sh("systemctl start sup-builder").succeeds();
    assert_eq!(show("sup-builder", "ConditionResult"), "no\n");

    let first = process();
    host.people(&["amara", "boris"]).grant("amara", "boris");
    wait_until("it follows", || host.read(SUDOERS).contains("61002"));
    host.switch("sudo = true\n[accounts]\nignore_users = ['amara']");
    host.sh("systemctl reload sup-builder-watch").succeeds();
    wait_until("it reloads", || !resolves("amara"));
    assert_eq!(process(), first);

    // It starts although its source is gone.
    let sooner = "[Service]\nWatchdogSec=2s\nRestartSec=0\n";
    host.write(
        &format!("{UNITS}/sup-builder-watch.service.d/test.conf"),
        sooner,
    );
    host.sh(
        "rm /etc/sup/source/passwd; systemctl daemon-reload; systemctl restart sup-builder-watch",
    )
    .succeeds();
    let hung = process();
    host.sh(&format!("kill -STOP {hung}")).succeeds();
    wait_until("it is replaced", || ![&hung, "0\n"].contains(&&*process()));
    host.people(&["boris", "chiyo"]).grant("chiyo", "boris");
    wait_until("it follows again", || resolves("chiyo"));

    host.sh("systemctl stop sup-builder-watch").succeeds();
    host.people(&["boris"]);
    host.sh("systemctl start sup-builder").succeeds();
    assert!(!resolves("chiyo"));
}
