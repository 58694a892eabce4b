//! The guide's settings, under a real systemd and the sandbox of the shipped service.

use sup_tests::host::{Host, Layer};

const GUIDE: &str = include_str!("../../../../docs/guides/hook.md");
const UNIT: &str = include_str!("../../../../debian/sup-builder.service");

fn blocks(language: &str) -> Vec<&'static str> {
    let inside = GUIDE.split("```").skip(1).step_by(2);
    inside
        .filter_map(|it| it.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

#[test]
fn the_program_runs_in_the_services_sandbox_or_by_systemd_run_outside_it() {
    let host = Host::new(&Layer::LOGIN).boot_systemd();
    host.start_logind()
        .write("/etc/systemd/system/sup-builder.service", UNIT);
    let script = "#!/bin/sh\ncat >>/srv/seen; grep NoNewPrivs /proc/self/status >>/srv/seen; test ! -e /srv/fail";
    host.write("/usr/local/sbin/sup-hook", script);
    host.sh("chmod 755 /usr/local/sbin/sup-hook; systemctl daemon-reload")
        .succeeds();
    let (inside, outside) = (
        blocks("toml")[0],
        format!("[target.command]\n{}", blocks("toml")[1]),
    );
    let mut passwd = String::new();
    for (settings, uid, is_confined) in [(inside, 70001, 1), (&outside, 70002, 0)] {
        passwd += &format!("u{uid}:x:{uid}:70900::/home/u{uid}:/bin/sh\n");
        host.configure(settings);
        host.write("/etc/sup/source/passwd", &passwd);
        host.sh("touch /srv/fail; systemctl start sup-builder || systemctl show -P ExecMainStatus sup-builder")
            .prints("4\n");
        (host.sh("rm /srv/fail /srv/seen; systemctl start sup-builder && cat /srv/seen"))
            .says(&format!("\"uid\":{uid}"))
            .says(&format!("NoNewPrivs:\t{is_confined}"));
    }
}
