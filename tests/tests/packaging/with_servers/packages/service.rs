//! The timer and the service, run by a real systemd.

use sup_tests::host::{Booted, Host, Layer};
use sup_tests::loopback::wait_until;
use sup_tests::scim::TOKEN;

use super::make_later_version;
use crate::in_use::{ACCESS, enrol};

/// With the timer stopped, so that only the test starts the service.
fn boot() -> Booted {
    boot_with(&Layer::LOGIN)
}

fn boot_with(layer: &Layer) -> Booted {
    let host = Host::bare(layer).boot_systemd();
    host.install_packages();
    host.sh("systemctl stop sup-builder.timer").succeeds();
    host
}

fn drop_in(host: &Host, unit: &str, settings: &str) {
    host.write(&format!("/etc/systemd/system/{unit}.d/test.conf"), settings);
    host.sh("systemctl daemon-reload").succeeds();
}

#[track_caller]
fn run_service(host: &Host) {
    host.sh("systemctl start sup-builder || { journalctl --sync; journalctl -o cat; exit 1; }")
        .succeeds();
}

#[test]
fn the_timer_runs_from_install_to_removal_and_syncs_once_there_is_a_configuration() {
    let host = Host::bare(&Layer::LOGIN).boot_systemd();
    let timer_is = |state| {
        host.sh("systemctl is-active sup-builder.timer")
            .prints(state)
    };
    host.install_packages();
    timer_is("active\n");
    host.sh("systemctl show -P TimersCalendar sup-builder.timer")
        .says("OnCalendar=*-*-* *:*:00 ");
    run_service(&host);
    assert!(!host.has("/var/lib/sup"));

    make_later_version(&host);
    host.sh("dpkg -i /tmp/later/*.deb").succeeds();
    timer_is("active\n");

    enrol(&host, "/home", &["amara"]);
    let sooner = "[Timer]\nOnCalendar=*:*:*\nRandomizedDelaySec=0\nAccuracySec=1ms\n";
    drop_in(&host, "sup-builder.timer", sooner);
    host.sh("systemctl restart sup-builder.timer").succeeds();
    wait_until("the timer syncs", || host.has("/var/lib/sup/cache.db"));

    host.sh("dpkg --remove sup-builder").succeeds();
    timer_is("inactive\n");
}

#[test]
fn the_sandbox_lets_a_sync_look_after_the_node() {
    let host = boot();
    enrol(&host, "/mnt/home", &["amara", "boris"]);
    host.configure(&format!(
        "{ACCESS}[node]
        homes = true
        ssh_keys = true
        ssh_keys_method = 'file'
        sudo = true
        end_processes = true
        [target.text]
        dir = '/etc'
        [status]
        metrics_file = '/var/lib/metrics/sup.prom'"
    ));
    host.sh(
        "install -d -o nobody /var/lib/metrics; mkdir /mnt/home /run/nscd
        mount -o remount,hidepid=invisible,gid=12345 /proc",
    )
    .succeeds();
    host.builder(&["setup"]).succeeds();
    host.sh("rm /etc/*.cache.* /var/lib/metrics/*; systemd-run --service-type=forking nscd")
        .succeeds();
    wait_until("nscd listens", || host.has("/run/nscd/socket"));
    let mut leaver = host.session("boris");
    host.sh("getent passwd chiyo").exits(2);

    let key = host.key_of("chiyo");
    host.sh(&format!(
        "cd /etc/sup/source
        sed -i 's/boris/chiyo/g; s/61002/61003/' passwd
        sed -i 's/amara/chiyo/' group
        echo 'chiyo:{key}' >>sshkey"
    ))
    .succeeds();
    run_service(&host);

    assert_eq!(leaver.status_of("true"), None);
    host.ssh("chiyo", "stat -c %U . .ssh/authorized_keys; sudo -n id -un")
        .prints("chiyo\nchiyo\nroot\n");
    host.sh("grep ^chiyo: /etc/passwd.cache; stat -c %G /etc/shadow.cache")
        .says("\nshadow\n");
    host.sh("grep -x 'sup_last_run_success 1' /var/lib/metrics/sup.prom")
        .succeeds();
    assert!(!host.has("/var/lib/sup/state/unsettled"));
}

#[test]
fn the_sandbox_lets_setup_edit_the_host_and_reload_sshd() {
    let host = boot();
    enrol(&host, "/home", &["amara"]);
    host.configure(&format!(
        "{ACCESS}[node]\nhomes = true\nssh_keys = true\nsudo = true"
    ));
    let more = "[Service]
        ExecStartPre=/usr/bin/sup-builder setup
        ExecStartPost=/usr/bin/cp /var/lib/sup/cache.db /srv/www";
    drop_in(&host, "sup-builder.service", more);
    host.sh("install -d -o www-data /srv/www").succeeds();
    run_service(&host);
    host.wait_for_sshd();
    host.ssh("amara", "sudo -n id -un").says("root\n");
    assert!(host.has("/srv/www/cache.db"));
}

#[test]
fn the_service_reaches_a_server_with_a_secret_from_its_environment_file() {
    let host = boot_with(&Layer::new("slapd", &["openssh-server", "slapd"]));
    host.write(
        "/tmp/slapd.conf",
        "include /etc/ldap/schema/core.schema\n\
        include /etc/ldap/schema/cosine.schema\n\
        include /etc/ldap/schema/nis.schema\n\
        database ldif\ndirectory /tmp/ldap\nsuffix o=test\n\
        rootdn cn=reader,o=test\nrootpw sesame\n",
    );
    host.write(
        "/tmp/people.ldif",
        "dn: o=test\nobjectClass: organization\no: test\n\n\
        dn: uid=amara,o=test\nobjectClass: account\nobjectClass: posixAccount\nuid: amara\n\
        cn: Amara\nuidNumber: 61001\ngidNumber: 62000\nhomeDirectory: /home/amara\n",
    );
    host.sh("cd /tmp; mkdir ldap; slapadd -f slapd.conf -l people.ldif
        slapd -f slapd.conf -h ldap://127.0.0.1")
        .succeeds();
    host.write(
        "/etc/sup/sup.toml",
        "[source]
        type = 'ldap'
        uri = 'ldap://localhost'
        base = 'o=test'
        bind_dn = 'cn=reader,o=test'
        bind_password_env = 'LDAP_PASSWORD'",
    );
    host.sh("systemctl start sup-builder").exits(1);
    host.write("/etc/sup/environment", "LDAP_PASSWORD=sesame\n");
    run_service(&host);
    host.builder(&["show", "passwd"]).says("amara:x:61001:");
}

#[test]
fn the_receiver_runs_once_enabled_and_follows_upgrade_and_removal() {
    let host = boot();
    let process = || {
        host.sh("systemctl show -P MainPID sup-builder-serve")
            .stdout
    };
    assert_eq!(process(), "0\n");
    host.write("/etc/sup/token", TOKEN);
    host.write(
        "/etc/sup/sup.toml",
        "source = { type = 'scim-push', listen = '127.0.0.1:443', token_file = 'token' }
        accounts.id_pool = '200000-299999'",
    );
    host.sh("systemctl enable --now sup-builder-serve")
        .succeeds();
    let push = format!(
        r#"curl -fsS --noproxy '*' --oauth2-bearer '{TOKEN}' -d '{{"userName": "amara"}}' \
        http://127.0.0.1:443/scim/v2/Users"#
    );
    let works = |script: &str| host.sh(script).status.success();
    wait_until("it takes a push", || works(&push));
    wait_until("it publishes", || works("getent -s sup passwd amara"));

    let before = process();
    make_later_version(&host);
    host.sh("dpkg -i /tmp/later/*.deb").succeeds();
    assert!(![before.as_str(), "0\n"].contains(&process().as_str()));
    host.sh("dpkg --purge sup-builder")
        .succeeds()
        .says("pushed.db");
    assert_eq!(process(), "0\n");
}

#[test]
fn the_watch_is_restarted_by_an_upgrade_and_stopped_by_a_removal() {
    let host = boot();
    let process = || {
        host.sh("systemctl show -P MainPID sup-builder-watch")
            .stdout
    };
    assert_eq!(process(), "0\n");
    enrol(&host, "/home", &["amara"]);
    host.sh("systemctl enable --now sup-builder-watch")
        .succeeds();
    let before = process();
    make_later_version(&host);
    host.sh("dpkg -i /tmp/later/*.deb").succeeds();
    assert!(![before.as_str(), "0\n"].contains(&process().as_str()));
    host.sh("dpkg --purge sup-builder").succeeds();
    assert_eq!(process(), "0\n");
    assert!(!host.has("/var/lib/sup/state/watching"));
}

/// Otherwise the tests above would prove nothing about it.
#[test]
fn the_sandbox_is_in_force() {
    let host = boot();
    enrol(&host, "/home", &["amara"]);
    host.write(
        "/etc/sup/look.sh",
        "exec >/run/seen 2>&1; touch /usr/bin/new; unshare --mount true; cat /proc/self/status",
    );
    let look = "[Service]\nExecStartPost=/bin/sh /etc/sup/look.sh";
    drop_in(&host, "sup-builder.service", look);
    run_service(&host);
    host.sh("cat /run/seen")
        .says("Read-only file system")
        .says("unshare failed")
        .says("CapBnd:\t00000000000800eb\n")
        .says("NoNewPrivs:\t1\n")
        .says("Seccomp:\t2\n");
}

#[test]
fn the_tighter_sandbox_of_the_manual_is_enough_for_users_alone() {
    let host = boot();
    let manual = host.read("/usr/share/doc/sup-builder/docs/operations/packages.md");
    let mut examples = manual.split("```ini\n").skip(1);
    let tighter = examples.find(|text| text.contains("=strict")).unwrap();
    drop_in(
        &host,
        "sup-builder.service",
        tighter.split_once("```").unwrap().0,
    );
    enrol(&host, "/home", &["amara"]);
    host.sync().succeeds();
    enrol(&host, "/home", &["amara", "boris"]);
    run_service(&host);
    host.sh("getent -s sup passwd boris").succeeds();
}
