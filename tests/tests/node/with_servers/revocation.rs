//! `end_processes`: whose processes end, and whose never do.

use sup_tests::Outcome;
use sup_tests::host::Host;
use sup_tests::loopback::wait_until;

use super::{ACCESS, Cluster, host, replace_program, sync_leaves_unrevoked};

const ENDING: &str = "end_processes = true\nkill_after = '300ms'";
const BORIS: u32 = 61002;

/// Returns once the script has got to its `ready`.
pub fn start(host: &Host, uid: u32, script: &str) {
    let run = r#"rm -f /tmp/ready; setsid -f setpriv --reuid "$1" --regid 62000 --clear-groups \
        sh -c "ready() { : >/tmp/ready; }; $2" </dev/null >/dev/null 2>&1"#;
    host.run("sh", &["-ec", run, "sh", &uid.to_string(), script])
        .succeeds();
    wait_until("the process runs", || host.has("/tmp/ready"));
}

pub fn idle(host: &Host, uid: u32) {
    start(host, uid, "ready; exec sleep 600");
}

pub fn is_running(host: &Host, uid: u32) -> bool {
    let states = host.run("ps", &["-o", "stat=", "-U", &uid.to_string()]);
    states.stdout.lines().any(|state| !state.starts_with('Z'))
}

fn with_boris_at_work(node: &str) -> Host {
    let host = host(node);
    host.sync().succeeds();
    idle(&host, BORIS);
    host
}

#[test]
fn term_comes_first_and_kill_takes_what_ignores_it_or_keeps_forking() {
    let host = with_boris_at_work(ENDING);
    start(
        &host,
        BORIS,
        "trap 'echo TERM >/tmp/heard; exit' TERM; ready; kill -STOP $$; sleep 600 & wait",
    );
    start(
        &host,
        BORIS,
        "trap '' TERM; ready; while :; do sleep 600 & sleep 0.02; done",
    );
    idle(&host, 61001);

    host.grant("", "amara");
    let dry_run = host.builder(&["sync", "--dry-run"]).succeeds();
    dry_run
        .says("> node: end the processes of boris (uid 61002), who lost login: ")
        .says(" (sleep)");
    assert!(is_running(&host, BORIS) && !host.has("/tmp/heard"));

    host.sync().succeeds();
    assert_eq!(host.read("/tmp/heard"), "TERM\n");
    assert!(!is_running(&host, BORIS) && is_running(&host, 61001));

    idle(&host, BORIS);
    host.sync().succeeds().never_shows("> node");
    assert!(is_running(&host, BORIS));
}

#[test]
fn leaving_expiring_and_a_rollback_all_count() {
    let host = with_boris_at_work(ENDING);
    host.people(&["amara"]).sync().succeeds();
    assert!(!is_running(&host, BORIS));

    host.people(&["amara", "boris"]).sync().succeeds();
    idle(&host, BORIS);
    host.builder(&["rollback"])
        .succeeds()
        .says("end the processes of boris");
    assert!(!is_running(&host, BORIS));

    host.builder(&["sync", "--force"]).succeeds();
    idle(&host, BORIS);
    host.map("shadow", "boris:*::::::20000:\n")
        .sync()
        .succeeds();
    assert!(!is_running(&host, BORIS));
}

#[test]
fn nothing_ends_without_the_switch_even_once_it_is_on() {
    let host = with_boris_at_work("");
    host.grant("", "amara").sync().succeeds();
    host.switch(ENDING).sync().succeeds();
    assert!(is_running(&host, BORIS));
}

#[test]
fn a_rename_a_promotion_and_a_renumbering_end_nothing() {
    let host = with_boris_at_work(ENDING);
    host.configure(&format!(
        "accounts.on_id_mismatch = 'adopt'\n{ACCESS}[node]\n{ENDING}"
    ));
    for edit in [
        "s/boris/bors/g",
        "s/62002:amara/62002:amara,bors/",
        "s/:61002:/:61009:/",
    ] {
        host.sh(&format!("sed -i {edit} /etc/sup/source/*"))
            .succeeds();
        host.sync().succeeds().says("Published");
        assert!(is_running(&host, BORIS), "{edit}");
    }
}

#[test]
fn a_refused_record_ends_nothing_until_it_turns_out_to_be_a_departure() {
    for ledger in [true, false] {
        let host = with_boris_at_work(ENDING);
        host.configure(&format!(
            "accounts.ledger = {ledger}\n{ACCESS}[node]\n{ENDING}"
        ));
        for (damage, mended) in [("s/:61002:/:x:/", true), ("/^boris/s/:62000::.*//", false)] {
            host.sh(&format!("sed -i '{damage}' /etc/sup/source/passwd"))
                .succeeds();
            for _ in 0..2 {
                sync_warns_of_boris(&host).complains("their record is refused");
            }
            if mended {
                host.people(&["amara", "boris"]).sync().succeeds();
            }
            assert!(is_running(&host, BORIS), "{damage}");
        }
        host.people(&["amara"]).sync().succeeds();
        assert!(!is_running(&host, BORIS));
    }
}

#[test]
fn a_refused_group_ends_nothing() {
    let host = with_boris_at_work(ENDING);
    host.sh("sed -i s/62001/12/ /etc/sup/source/group")
        .succeeds();
    let sync = sync_warns_of_boris(&host).says("- user boris");
    sync.complains("the processes of boris stay while the group \"cluster\" is refused");
    assert!(is_running(&host, BORIS));
    host.grant("", "amara").sync().succeeds();
    assert!(!is_running(&host, BORIS));
}

#[test]
fn a_local_account_is_never_touched() {
    for (local, share) in [
        ("boris:x:61002", "'boris'"),
        ("other:x:61002", ""),
        ("boris:x:900", ""),
    ] {
        let host = with_boris_at_work(ENDING);
        host.configure(&format!(
            "accounts.share_local = [{share}]\n{ACCESS}[node]\n{ENDING}"
        ));
        host.sh(&format!("echo {local}:62000::/:/bin/sh >>/etc/passwd"))
            .succeeds();
        sync_leaves_unrevoked(&host, &[]);
        assert!(is_running(&host, BORIS), "{local}");
        if local.ends_with("61002") {
            host.people(&["amara"]).sync().succeeds();
            assert!(is_running(&host, BORIS), "{local}");
        }
    }
}

#[test]
fn a_daemon_that_only_borrows_the_uid_is_spared() {
    let host = with_boris_at_work(ENDING);
    host.sh("setsid -f setpriv --euid 61002 sleep 601 </dev/null >/dev/null 2>&1")
        .succeeds();
    let daemon = || {
        host.run("pgrep", &["-u", "61002", "-U", "0"])
            .status
            .success()
    };
    wait_until("it runs", daemon);
    host.grant("", "amara").sync().succeeds();
    assert!(daemon() && !is_running(&host, BORIS));
}

#[test]
fn a_run_that_the_guard_stops_ends_nothing() {
    let host = with_boris_at_work(ENDING);
    host.grant("", "").sync().exits(3);
    host.grant("boris", "amara").sync().succeeds();
    assert!(is_running(&host, BORIS));
    host.grant("", "").builder(&["sync", "--force"]).succeeds();
    assert!(!is_running(&host, BORIS));
}

#[test]
fn a_run_that_dies_after_publishing_is_finished_by_the_next_even_if_that_fails() {
    for (meanwhile, status) in [
        ("true", 0),
        ("rm /etc/sup/source/passwd", 1),
        (": >/etc/sup/source/passwd", 3),
    ] {
        let host = host(&format!("{ENDING}\nsudo = true"));
        idle(host.set_up(), BORIS);
        replace_program(&host, "visudo", "kill -9 $PPID");
        assert!(!host.grant("amara", "").sync().status.success());
        host.run("id", &["boris"]).exits(1);
        assert!(is_running(&host, BORIS));

        host.sh(&format!("rm /usr/local/sbin/visudo; {meanwhile}"))
            .succeeds();
        host.sync().exits(status);
        assert!(!is_running(&host, BORIS));
    }
}

#[test]
fn a_group_that_never_granted_anything_is_no_excuse() {
    let host = with_boris_at_work(ENDING);
    host.configure(&format!("{ACCESS}admin = ['wheel']\n[node]\n{ENDING}"));
    host.grant("", "amara")
        .sh("echo wheel:x:62009:amara >>/etc/sup/source/group")
        .succeeds();
    host.sync().succeeds().complains("\"wheel\" is refused");
    assert!(!is_running(&host, BORIS));
}

#[test]
fn a_rollback_to_a_generation_with_a_refused_group_waits_for_the_source() {
    let host = with_boris_at_work(ENDING);
    host.sh("sed -i s/62001/12/ /etc/sup/source/group; sup-builder sync")
        .succeeds();
    host.grant("boris", "amara").sync().succeeds();
    let rollback = host.builder(&["rollback"]).succeeds();
    rollback.complains("the processes of boris stay until the source is asked again");
    host.builder(&["sync", "--force"]).succeeds();
    assert!(is_running(&host, BORIS));
}

fn edit(host: &Host, map: &str, script: &str) {
    host.run("sed", &["-i", script, &format!("/etc/sup/source/{map}")])
        .succeeds();
}

#[test]
fn a_refused_record_shelters_nobody_who_is_plainly_out() {
    for (ledger, map, text) in [
        (true, "group", "cluster:x:62001:\nwardens:x:62002:amara\n"),
        (true, "shadow", "boris:*::::::20000:\n"),
        (false, "shadow", "boris:*::::::20000:\n"),
    ] {
        let host = with_boris_at_work(ENDING);
        host.configure(&format!(
            "accounts.ledger = {ledger}\n{ACCESS}[node]\n{ENDING}"
        ));
        edit(&host, "passwd", "s/:61002:/:x:/");
        sync_warns_of_boris(&host);
        sync_leaves_unrevoked(host.map(map, text), &[]);
        assert!(!is_running(&host, BORIS), "{map}");
    }
}

#[track_caller]
fn sync_warns_of_boris(host: &Host) -> Outcome {
    let sync = sync_leaves_unrevoked(host, &[]);
    (host.builder(&["status"])).complains("warning: the processes of boris stay");
    sync
}

#[test]
fn a_refusal_that_hides_the_groups_fails_once_no_group_lists_the_user() {
    for (ledger, flaw) in [(false, "s/:61002:/:x:/"), (true, "s/^boris:/bo ris:/")] {
        let host = with_boris_at_work(ENDING);
        host.configure(&format!(
            "accounts.ledger = {ledger}\n{ACCESS}[node]\n{ENDING}"
        ));
        edit(&host, "passwd", flaw);
        sync_warns_of_boris(&host);
        sync_leaves_unrevoked(host.grant("", "amara"), &["boris"]);
        assert!(is_running(&host, BORIS), "{flaw}");
    }
}

#[test]
fn a_refusal_that_shelters_no_process_fails_nothing() {
    let host = host(ENDING);
    host.sync().succeeds();
    edit(&host, "passwd", "s/:61002:/:x:/");
    sync_leaves_unrevoked(&host, &[]);
}

#[test]
fn a_refused_group_that_gave_no_grant_is_no_excuse() {
    let host = with_boris_at_work(ENDING);
    edit(&host, "group", "$a lab:x:62009:boris");
    host.sync().succeeds();
    edit(&host, "group", "s/62009/12/; s/62001:boris/62001:/");
    sync_leaves_unrevoked(&host, &[]).complains("is refused");
    assert!(!is_running(&host, BORIS));
}

#[test]
fn processes_under_a_former_uid_end_too() {
    let host = with_boris_at_work(ENDING);
    host.configure(&format!(
        "accounts.on_id_mismatch = 'adopt'\n{ACCESS}[node]\n{ENDING}"
    ));
    edit(&host, "passwd", "s/:61002:/:61009:/");
    host.sync().succeeds();
    idle(&host, 61009);
    host.people(&["amara"]).sync().succeeds();
    assert!(!is_running(&host, BORIS) && !is_running(&host, 61009));
}

#[test]
fn a_process_that_cannot_be_signalled_is_named_and_ended_later() {
    let host = with_boris_at_work(ENDING);
    let sync = host
        .grant("", "amara")
        .sh("setpriv --bounding-set -kill sup-builder sync");
    sync.exits(4)
        .complains("not revoked from boris: cannot signal");
    sync_leaves_unrevoked(&host, &[]);
    assert!(!is_running(&host, BORIS));
}

#[test]
fn a_process_that_outlives_kill_is_named_until_it_has_gone() {
    let host = with_boris_at_work(ENDING);
    host.mount_disk("/home/disk")
        .sh("chmod 777 /home/disk")
        .succeeds();
    let frozen = host.freeze("/home/disk");
    start(&host, BORIS, "ready; : >/home/disk/file");
    host.grant("", "amara");
    for _ in 0..2 {
        sync_leaves_unrevoked(&host, &["boris"]).complains("KILL has reached them");
    }
    drop(frozen);
    wait_until("it has gone", || !is_running(&host, BORIS));
    sync_leaves_unrevoked(&host, &[]);
}

#[test]
fn what_a_former_sudoer_left_running_as_root_is_named_but_not_ended() {
    let host = host(&format!("{ENDING}\nsudo = true"));
    start(
        host.set_up(),
        61001,
        "sudo setsid -f sh -c 'echo $$ >/run/left; exec sleep 600'; ready",
    );
    sync_leaves_unrevoked(host.grant("amara,boris", ""), &["amara"]).complains("as root");
    idle(&host, 61001);
    sync_leaves_unrevoked(&host, &["amara"]);
    host.sh("kill $(cat /run/left)").succeeds();
    sync_leaves_unrevoked(&host, &[]);
    assert!(is_running(&host, 61001));
}

#[test]
fn after_the_loss_of_the_record_whoever_may_be_due_is_named() {
    for loss in [
        "rm state.db",
        "echo x >state.db",
        "sup-builder state reset revocations",
    ] {
        let host = with_boris_at_work(ENDING);
        idle(&host, 61001);
        edit(&host, "passwd", "s/:61002:/:x:/");
        sync_warns_of_boris(&host);
        host.sh(&format!("cd /var/lib/sup/state; {loss}"))
            .succeeds();
        for _ in 0..2 {
            sync_leaves_unrevoked(host.people(&["amara"]), &["boris"]).complains("was lost");
        }
        host.sh("kill $(ps -o pid= -U 61002)").succeeds();
        sync_leaves_unrevoked(&host, &[]);
    }
}
