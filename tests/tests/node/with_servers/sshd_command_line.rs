//! Options that sshd gets from its unit, or from whoever started it.

use sup_tests::host::{Host, Layer};
use sup_tests::loopback::wait_until;

use super::{Cluster, DROP_IN, EVERYTHING, IN_FILES, host};

const AGENT: &str =
    "-o \"AuthorizedKeysCommand /usr/bin/true %u %f\" -o AuthorizedKeysCommandUser=nobody";
const UNITS: &str = "/etc/systemd/system";

fn starting(options: &str) -> String {
    let options = options.replace('%', "%%");
    format!("[Service]\nExecStart=\nExecStart=/usr/sbin/sshd -D {options} $SSHD_OPTS\n")
}

#[track_caller]
fn setup_stops(host: &Host, origin: &str) {
    let before = host.files("/etc");
    (host.builder(&["setup"]).exits(1))
        .complains(&format!("command line ({origin}"))
        .complains("sets AuthorizedKeysCommand /usr/bin/true %u");
    host.files("/etc").assert_same(&before);
}

#[test]
fn a_keys_command_is_found_in_every_file_of_a_unit_that_is_not_running() {
    let host = host(EVERYTHING);
    let own =
        "[Service]\nEnvironment=A=b 'SSHD_OPTS=-o \"authorizedkeyscommand /usr/bin/true %%u\"'\n";
    host.write("/etc/default/ssh", "");
    for (file, line, text) in [
        (
            "/usr/lib/systemd/system/ssh.service.d/a.conf",
            3,
            starting(AGENT),
        ),
        (
            "/etc/systemd/system/sshd.service.d/a.conf",
            3,
            starting(AGENT),
        ),
        (
            "/etc/systemd/system/ssh@.service",
            3,
            starting(&format!("-i \\\n# why\n {AGENT}")),
        ),
        ("/run/systemd/system/ssh.service.d/a.conf", 2, own.into()),
        (
            "/etc/default/ssh",
            2,
            format!("SSHD_OPTS=\nSSHD_OPTS='-u0\n{AGENT}'\r\n"),
        ),
        (
            "/etc/default/ssh",
            1,
            r#"SSHD_OPTS="-4o\"AuthorizedKeysCommand=/usr/bin/true %u\"""#.into(),
        ),
    ] {
        setup_stops(host.write(file, text), &format!("{file}:{line})"));
        host.run("rm", &[file]).succeeds();
    }
    host.write(
        "/usr/lib/systemd/system/ssh.service.d/a.conf",
        starting(AGENT),
    );
    host.sh(&format!(
        "mkdir {UNITS}/ssh.service.d; ln -s /dev/null {UNITS}/ssh.service.d/a.conf"
    ))
    .succeeds();
    host.set_up();
}

#[test]
fn a_running_sshd_counts_until_it_is_restarted_and_nothing_approves_meanwhile() {
    let host = Host::new(&Layer::LOGIN).boot_systemd();
    let file = format!("{UNITS}/ssh.service.d/agent.conf");
    host.populate(EVERYTHING)
        .set_up()
        .write(&file, starting(AGENT));
    let restart = || {
        host.sh("systemctl daemon-reload; systemctl restart ssh")
            .succeeds()
    };
    restart();
    host.wait_for_sshd().ssh("boris", "true").exits(255);
    for origin in [file.as_str(), "running as process"] {
        setup_stops(&host, origin);
        (host.builder(&["doctor"]).exits(1))
            .says("AuthorizedKeysCommand is /usr/bin/true %u %f")
            .says(origin);
        for command in ["check", "explain"] {
            host.builder(&[command, "boris"])
                .says("sshd does not get their keys from SUP");
        }
        host.run("rm", &["-f", &file]).succeeds();
    }
    restart();
    host.set_up().builder(&["doctor"]).succeeds();
    host.wait_for_sshd().ssh("boris", "true").succeeds();
}

#[test]
fn another_file_has_to_ask_sup_unless_it_is_a_second_daemons() {
    let host = host(EVERYTHING);
    let start = |options: &str, count: usize| {
        host.sh(&format!("mkdir -p /run/sshd; /usr/sbin/sshd {options}"))
            .succeeds();
        wait_until("it listens", || {
            host.run("pgrep", &["-cf", r"\[listener"]).stdout == format!("{count}\n")
        });
    };
    host.write("/etc/ssh/other", "Port 2222\nPidFile none\n");
    start("-f /etc/ssh/other", 1);
    (host.builder(&["setup"]).exits(1))
        .complains("has it read /etc/ssh/other. Put `AuthorizedKeysCommand /usr/bin/sup-builder");
    assert!(!host.has(DROP_IN));
    start("", 2);
    host.set_up().builder(&["doctor"]).succeeds();
}

#[test]
fn doctor_goes_by_the_other_options_too() {
    for (node, option, finding) in [
        (EVERYTHING, "UsePAM=no", "UsePAM is off"),
        (
            EVERYTHING,
            "AuthorizedKeysCommandUser=gone",
            "gone does not exist",
        ),
        (
            IN_FILES,
            "AuthorizedKeysFile=/etc/keys/%u",
            "off sshd's command line (/etc/default/ssh:1)",
        ),
    ] {
        let host = host(node);
        host.builder(&["setup"]).succeeds();
        host.write("/etc/default/ssh", format!("SSHD_OPTS=-o {option}\n"));
        host.builder(&["doctor"]).exits(1).says(finding);
    }
}

#[test]
fn an_sshd_that_a_socket_started_goes_on_listening_after_setup() {
    let host = Host::new(&Layer::LOGIN).boot_systemd();
    host.sh(&format!(
        "systemctl stop ssh; cp /tmp/stock-units/ssh.socket {UNITS}
        systemctl daemon-reload; systemctl start ssh.socket"
    ))
    .succeeds();
    host.write("/root/.ssh/authorized_keys", host.key_of("root"));
    let mut admin = host.wait_for_sshd().session("root");
    host.populate(EVERYTHING).set_up();
    assert_eq!(admin.status_of("true"), Some(0));
    host.wait_for_sshd().ssh("boris", "true").succeeds();
    host.sh("journalctl --sync; journalctl -u ssh -o cat")
        .never_shows("Cannot bind");
}

#[test]
fn a_packages_own_configuration_is_not_hidden_by_a_new_file() {
    let host = host(EVERYTHING);
    host.write("/usr/etc/ssh/sshd_config", "UsePAM yes\n");
    host.sh("rm /etc/ssh/sshd_config").succeeds();
    let setup = host.builder(&["setup"]).exits(1);
    setup.complains("Copy it to /etc/ssh/sshd_config");
}
