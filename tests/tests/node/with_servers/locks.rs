//! What locks and grants do to processes, key files and sudo on a host without systemd.

use sup_tests::host::Host;
use sup_tests::loopback::wait_until;

use super::revocation::{idle, is_running, start};
use super::{
    ACCESS, Cluster, IN_FILES, REFUSED, SUDOERS, deliver, host, node_of, replace_program,
    sync_leaves_unrevoked,
};

const AMARA: u32 = 61001;
const BORIS: u32 = 61002;
const CHIYO: u32 = 61003;
const LINGER: &str = "/var/lib/systemd/linger";

fn synced(node: &str) -> Host {
    let host = host(node);
    host.sync().succeeds();
    host
}

fn lingering(host: &Host) -> String {
    host.run("ls", &["-A", LINGER]).succeeds().stdout
}

#[test]
fn a_plain_lock_ends_nothing_and_says_so_until_end_is_added() {
    let host = synced("");
    start(
        &host,
        BORIS,
        "trap ': >/tmp/heard' TERM; sleep 600 & ready; wait",
    );
    start(&host, BORIS, "ready; kill -STOP $$");
    idle(&host, AMARA);
    let lock = host.builder(&["lock", "boris"]).succeeds();
    lock.says("boris still has 3 processes").says("--end");
    host.sync().succeeds();
    assert!(is_running(&host, BORIS));

    let lock = host.builder(&["lock", "boris", "--end"]).succeeds();
    lock.says("end the processes of boris (uid 61002), who is locked")
        .never_shows("still has");
    assert!(!is_running(&host, BORIS) && is_running(&host, AMARA));
    assert!(!host.has("/tmp/heard"));

    host.builder(&["unlock", "boris"]).succeeds();
    idle(&host, BORIS);
    host.sync().succeeds();
    assert!(is_running(&host, BORIS));
}

#[test]
fn while_the_lock_stands_every_kind_of_sync_ends_what_it_finds_under_any_of_their_uids() {
    let host = synced("");
    host.configure(&format!("accounts.on_id_mismatch = 'adopt'\n{ACCESS}"));
    host.sh("sed -i s/:61002:/:61009:/ /etc/sup/source/passwd; sup-builder sync")
        .succeeds();
    host.builder(&["lock", "boris", "--end"]).succeeds();
    idle(&host, BORIS);
    host.builder(&["sync", "--dry-run"])
        .says("end the processes of boris");
    assert!(is_running(&host, BORIS));

    for (meanwhile, status) in [
        ("true", 0),
        ("sed -i /^boris/d source/passwd", 0),
        ("echo x >/var/lib/sup/state/state.db", 0),
        (": >source/passwd", 3),
        ("rm source/passwd", 1),
    ] {
        idle(&host, BORIS);
        idle(&host, 61009);
        host.sh(&format!("cd /etc/sup; {meanwhile}")).succeeds();
        host.sync().exits(status);
        let is_any_left = is_running(&host, BORIS) || is_running(&host, 61009);
        assert!(!is_any_left, "{meanwhile}");
    }
}

#[test]
fn somebody_without_login_here_loses_their_processes_too_but_a_local_account_never_does() {
    let host = synced("");
    idle(&host, CHIYO);
    host.builder(&["lock", "chiyo", "--end"]).succeeds();
    assert!(!is_running(&host, CHIYO));

    host.sh("setsid -f setpriv --euid 61003 sleep 600 </dev/null >/dev/null 2>&1")
        .succeeds();
    let daemon = || host.sh("pgrep -u 61003 -U 0").status.success();
    wait_until("the daemon runs", daemon);
    idle(&host, CHIYO);
    host.sync().succeeds().complains("has borrowed their uid");
    assert!(daemon() && !is_running(&host, CHIYO));

    host.sh("echo chiyo:x:61003:62000::/:/bin/sh >>/etc/passwd")
        .succeeds();
    idle(host.write(&format!("{LINGER}/chiyo"), ""), CHIYO);
    host.sync().succeeds();
    assert!(is_running(&host, CHIYO));
    assert_eq!(lingering(&host), "chiyo\n");
}

#[test]
fn neither_forking_away_nor_a_rootless_container_escapes() {
    let host = synced("");
    idle(&host, AMARA);
    start(
        &host,
        BORIS,
        "echo $$ >/tmp/box; exec unshare --user sh -c ': >/tmp/ready; exec sleep 600'",
    );
    host.sh("box=$(cat /tmp/box)
        for map in uid_map gid_map; do echo '0 300000 10' >/proc/$box/$map; done
        setsid -f nsenter --target $box --user sleep 600 </dev/null >/dev/null 2>&1")
        .succeeds();
    wait_until("the container runs", || is_running(&host, 300_000));
    // Each of its processes holds the lock on the file, and lives only until it has forked.
    let hopper = "exec 9>/tmp/alive; flock 9; ready
        exec perl -MPOSIX -e 'while (1) { _exit 0 if fork; setsid }'";
    start(&host, BORIS, hopper);
    host.sh("flock -n /tmp/alive true").exits(1);

    let lock = host.builder(&["lock", "boris", "--end"]);
    lock.succeeds().never_shows("one by one");
    host.sh("flock -w 20 /tmp/alive true").succeeds();
    wait_until("the container ends", || !is_running(&host, 300_000));
    assert!(is_running(&host, AMARA));
}

#[test]
fn what_they_left_running_as_root_is_named_even_without_sudos_variables() {
    let host = host("ssh_keys = true\nsudo = true");
    host.set_up().start_sshd();
    let leave = "sudo env -i setsid -f sh -c 'echo $$ >/run/left; exec sleep 600' >&- 2>&-";
    host.ssh("amara", leave).succeeds();
    let mut session = host.session("amara");
    let lock = host.builder(&["lock", "amara", "--end"]).exits(4);
    let left = host.read("/run/left");
    lock.complains(&format!("another account: {} (sleep).", left.trim()));
    assert_eq!(session.status_of("true"), None);
    host.sh("kill $(cat /run/left)").succeeds();
    sync_leaves_unrevoked(&host, &[]);
}

#[test]
fn a_run_that_dies_or_cannot_signal_leaves_the_rest_to_the_next() {
    let host = host("sudo = true");
    idle(host.set_up(), AMARA);
    replace_program(&host, "visudo", "kill -9 $PPID");
    assert!(!host.builder(&["lock", "amara", "--end"]).status.success());
    let sync =
        host.sh("rm /usr/local/sbin/visudo; setpriv --bounding-set -kill,-setuid sup-builder sync");
    sync.exits(4)
        .complains("not revoked from amara: cannot signal");
    sync_leaves_unrevoked(&host, &[]);
    assert!(!is_running(&host, AMARA));
}

#[test]
fn lingering_comes_back_only_for_whoever_had_it_and_under_their_new_name() {
    let host = synced("");
    host.sh(&format!(
        "mkdir -p {LINGER}; cd {LINGER}; touch boris games"
    ))
    .succeeds();
    host.sh("sup-builder lock boris --end; sup-builder lock amara --end")
        .succeeds();
    assert_eq!(lingering(&host), "games\n");
    assert_eq!(
        host.read("/var/lib/sup/state/lingered"),
        r#"{"61002":"boris"}"#
    );

    // As if the run had died between the record and the removal.
    host.write(&format!("{LINGER}/boris"), "");
    host.sh("sed -i s/boris/bors/g /etc/sup/source/*; sup-builder sync")
        .succeeds();
    assert_eq!(lingering(&host), "games\n");

    host.sh("sup-builder unlock amara; sup-builder unlock bors")
        .succeeds();
    assert_eq!(lingering(&host), "bors\ngames\n");
    assert!(!host.has("/var/lib/sup/state/lingered"));
}

#[test]
fn a_node_that_was_off_acts_when_it_returns_and_again_when_it_is_cut_off() {
    let publisher = host("");
    let node = node_of(&publisher);
    publisher.sync().succeeds();
    deliver(&publisher, &node).sync().succeeds();
    node.write(&format!("{LINGER}/boris"), "");
    for uid in [AMARA, BORIS, CHIYO] {
        idle(&node, uid);
    }
    publisher
        .sh(
            "sup-builder lock boris --end; sup-builder lock chiyo --end; sup-builder lock amara
            sed -i s/boris/bors/g /etc/sup/source/*; sup-builder sync",
        )
        .succeeds();
    deliver(&publisher, &node).sync().succeeds();
    let running = || [AMARA, BORIS, CHIYO].map(|uid| is_running(&node, uid));
    assert_eq!(running(), [true, false, false]);
    assert_eq!(lingering(&node), "");

    idle(&node, BORIS);
    node.sh("rm /run/www/sup.snapshot; sup-builder sync")
        .exits(1);
    assert_eq!(running(), [true, false, false]);

    publisher.builder(&["unlock", "bors"]).succeeds();
    deliver(&publisher, &node).sync().succeeds();
    assert_eq!(lingering(&node), "bors\n");
}

#[test]
fn with_end_processes_no_refusal_and_no_dead_source_defers_a_lock_or_the_end_of_a_grant() {
    let host = synced("end_processes = true");
    host.sh("sup-builder grant chiyo --until 1h").succeeds();
    for uid in [AMARA, BORIS, CHIYO] {
        idle(&host, uid);
    }
    let refusal = host.sh("sed -i s/:61002:/:x:/ /etc/sup/source/passwd; sup-builder sync");
    refusal.succeeds().complains("the processes of boris stay");
    host.sh("mv /etc/sup/source/passwd /tmp").succeeds();
    for (command, uid) in [
        ("lock boris", BORIS),
        ("grant --remove chiyo", CHIYO),
        ("lock amara", AMARA),
    ] {
        assert!(is_running(&host, uid), "{command}");
        host.sh(&format!("sup-builder {command}")).succeeds();
        assert!(!is_running(&host, uid), "{command}");
    }

    idle(&host, CHIYO);
    host.sh("sup-builder grant chiyo --until 1s; sleep 2")
        .succeeds();
    host.sync().exits(1);
    assert!(!is_running(&host, CHIYO));
}

#[test]
fn with_end_processes_somebody_whom_the_source_disables_loses_them_while_the_guard_refuses() {
    let host = host("end_processes = true");
    let student = |n| format!("s{n}:x:{}:62001::/:/bin/sh\n", 63_000 + n);
    let staff = host.read("/etc/sup/source/passwd");
    host.map(
        "passwd",
        staff.clone() + &String::from_iter((0..100).map(student)),
    );
    host.sync().succeeds();
    idle(&host, BORIS);
    idle(&host, 63_000);
    host.map("passwd", staff).map("shadow", "boris:*::::::1:\n");
    host.sync().exits(3);
    assert!(!is_running(&host, BORIS) && is_running(&host, 63_000));
}

#[test]
fn key_files_and_sudo_follow_a_lock_an_unlock_and_a_grant_with_the_source_down() {
    let host = host(&format!("{IN_FILES}\nhomes = true\nsudo = true"));
    host.set_up().start_sshd();
    host.sh("rm /etc/sup/source/passwd").succeeds();
    for (command, name, uid, has_access) in [
        ("lock amara", "amara", AMARA, false),
        ("unlock amara", "amara", AMARA, true),
        ("grant chiyo --until 1h --sudo", "chiyo", CHIYO, true),
        ("lock chiyo", "chiyo", CHIYO, false),
        ("unlock chiyo", "chiyo", CHIYO, true),
        ("grant --remove chiyo", "chiyo", CHIYO, false),
    ] {
        host.sh(&format!("sup-builder {command}")).succeeds();
        let keys = host.run("cat", &[&format!("/home/{name}/.ssh/authorized_keys")]);
        let has_rule = host.read(SUDOERS).contains(&format!("#{uid} "));
        let found = [keys.stdout.contains("ssh-ed25519"), has_rule];
        assert_eq!(found, [has_access; 2], "{command}");
        (host.ssh(name, "sudo -n true")).exits(if has_access { 0 } else { REFUSED });
    }
}

#[test]
fn cron_and_at_start_nothing_for_somebody_who_is_locked() {
    let host = host("");
    host.set_up();
    host.sh(r#"cd /tmp; for name in amara boris; do
            echo "@reboot touch /tmp/cron-$name" | crontab -u $name -
            echo "touch /tmp/at-$name" | runuser -u $name at now
        done
        sup-builder lock boris; cron; atd"#)
        .succeeds();
    wait_until("amara's jobs have run, and both daemons are idle", || {
        host.has("/tmp/cron-amara")
            && host.has("/tmp/at-amara")
            && host.sh("pgrep -cx 'cron|atd'").stdout == "2\n"
    });
    assert!(!host.has("/tmp/cron-boris") && !host.has("/tmp/at-boris"));
}
