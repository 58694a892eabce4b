//! What `setup` and `teardown` do to the host's files, also when they fail.

use super::{Cluster, DROP_IN, EVERYTHING, NSSWITCH, SUDOERS, host, replace_program};

const SESSION: &str = "/etc/pam.d/common-session";

#[test]
fn each_switch_changes_its_own_file_and_switching_it_off_undoes_that() {
    let host = host("");
    let before = host.files("/etc");
    for (switch, file) in [
        ("users = true", NSSWITCH),
        ("users = false\nhomes = true", SESSION),
        ("users = false\nssh_keys = true", DROP_IN),
        ("users = false\nsudo = true", SUDOERS),
    ] {
        host.switch(switch).set_up();
        assert_eq!(host.files("/etc").differences(&before), [file]);
    }
    host.switch("users = false").set_up();
    host.files("/etc").assert_same(&before);
}

#[test]
fn a_dry_run_lists_the_lines_and_a_second_run_has_nothing_to_do() {
    let host = host(EVERYTHING);
    let before = host.files("/etc");
    let dry_run = host.builder(&["setup", "--dry-run"]).succeeds();
    (dry_run.says("edit /etc/nsswitch.conf\n  - passwd:"))
        .says("  + session optional pam_mkhomedir.so umask=0077\n")
        .says("  + AuthorizedKeysCommand /usr/bin/sup-builder keys %u\n");
    host.files("/etc").assert_same(&before);
    assert!(!host.has("/var/lib/sup"));

    let wired = host.set_up().files("/etc");
    host.builder(&["setup"]).prints("No file needs a change.\n");
    host.builder(&["teardown", "-n"])
        .says("remove /etc/sudoers.d/sup");
    host.sync()
        .succeeds()
        .has_no_complaint()
        .never_shows("> node");
    host.files("/etc").assert_same(&wired);
}

#[test]
fn teardown_on_a_host_that_was_never_set_up_touches_nothing() {
    let host = host(EVERYTHING);
    let before = host.write(NSSWITCH, "passwd: files sup").files("/etc");
    host.builder(&["teardown"])
        .succeeds()
        .says("No file needs a change.\nnsswitch.conf still names sup");
    host.files("/etc").assert_same(&before);
    assert!(!host.has("/var/lib/sup"));
}

#[test]
fn teardown_keeps_what_the_admin_has_edited_since() {
    let host = host(EVERYTHING);
    let session = host.read(SESSION);
    host.write(NSSWITCH, "passwd: files\ngroup: files\n")
        .set_up();
    let script = format!(
        "sed -i 's/^passwd:.*/& sss/' {NSSWITCH}; echo '# mine' >>{SESSION}; echo 'MaxSessions 3' >>{DROP_IN}"
    );
    host.sh(&script).succeeds();
    host.set_up().builder(&["teardown"]).succeeds();
    assert_eq!(host.read(NSSWITCH), "passwd: files sss\ngroup: files\n");
    assert_eq!(host.read(SESSION), session + "# mine\n");
    assert_eq!(host.read(DROP_IN), "MaxSessions 3\n");
}

#[test]
fn odd_bytes_links_modes_and_mounted_files_come_back_as_they_were() {
    let host = host(EVERYTHING);
    host.write(
        "/etc/real.conf",
        b"# Jos\xe9\r\npasswd:\tcompat\r\ngroup: files",
    );
    host.sh(&format!(
        "chown 0:4 /etc/real.conf; chmod 664 /etc/real.conf; ln -sf real.conf {NSSWITCH}
         head -c -1 {SESSION} >/run/session; mount --bind /run/session {SESSION}"
    ))
    .succeeds();
    let before = host.files("/etc");
    host.sh("umask 077; sup-builder setup").succeeds();
    host.run("id", &["boris"]).succeeds();
    assert!(
        host.read("/run/session")
            .contains("\nsession optional pam_mkhomedir.so")
    );
    host.builder(&["teardown"]).succeeds();
    host.files("/etc").assert_same(&before);
}

#[test]
fn an_initgroups_line_goes_on_to_sup_for_a_member_of_a_local_group() {
    let host = host("");
    host.write(NSSWITCH, "passwd: files\ngroup: files\ninitgroups: files\n");
    host.sh("echo local:x:900:boris >>/etc/group").succeeds();
    host.set_up()
        .run("id", &["-G", "boris"])
        .prints("62000 900 62001\n");
}

#[test]
fn another_keys_command_is_reported_whether_it_would_win_or_lose() {
    let host = host(EVERYTHING);
    let rival = "AuthorizedKeysCommand=/usr/bin/true %u\nAuthorizedKeysCommandUser nobody\n";
    for name in ["10-cloud.conf", "60-cloud.conf"] {
        let file = format!("/etc/ssh/sshd_config.d/{name}");
        let before = host.write(&file, rival).files("/etc");
        let setup = host.builder(&["setup"]).exits(1);
        setup.complains(&format!(
            "{file}:1 already sets AuthorizedKeysCommand /usr/bin/true %u"
        ));
        host.files("/etc").assert_same(&before);
        host.run("rm", &[&file]).succeeds();
    }
}

#[test]
fn a_step_that_fails_puts_back_those_before_it() {
    let host = host(EVERYTHING);
    let early = "/etc/ssh/sshd_config.d/10-early.conf";
    let fails = |complaint: &str| {
        let before = host.files("/etc");
        let setup = host.builder(&["setup"]).exits(1);
        setup.complains(complaint).complains("Nothing was changed");
        host.files("/etc").assert_same(&before);
        host.builder(&["state", "show", "setup"]).exits(2);
    };
    host.write(early, "AuthorizedKeysCommand none\n");
    fails("10-early.conf:1 sets AuthorizedKeysCommand none");
    host.write(early, "AuthorizedKeysCommandUser gone\n");
    fails("10-early.conf:1 has it run as gone, who does not exist");
    host.write(early, "Match all\nAuthorizedKeysCommand /bin/true\n");
    fails("10-early.conf:2 already sets");
    host.write(early, "NoSuchOption yes\n");
    fails("sshd rejects its configuration");
    host.write(early, "");

    host.sh("mount --bind -o ro /etc/sudoers.d /etc/sudoers.d")
        .succeeds();
    fails("Read-only file system");
    host.sh("umount /etc/sudoers.d").succeeds();
    host.write(SUDOERS, "%admin ALL=(ALL) ALL\n");
    fails("was not written by SUP");
    host.run("rm", &[SUDOERS]).succeeds();
    replace_program(&host, "visudo", "echo syntax error >&2; exit 1");
    fails("syntax error");
    host.sh("sed -i /includedir/d /etc/sudoers").succeeds();
    fails("does not read /etc/sudoers.d");
}

#[test]
fn a_setup_that_was_killed_can_be_finished_or_torn_down() {
    let host = host(EVERYTHING);
    let before = host.files("/etc");
    for next in ["teardown", "setup"] {
        replace_program(&host, "visudo", "kill -9 $PPID");
        assert!(!host.builder(&["setup"]).status.success());
        assert!(host.has(DROP_IN) && !host.has(SUDOERS));
        host.sh("rm /usr/local/sbin/visudo").succeeds();
        host.builder(&[next]).succeeds();
        assert_eq!(host.has(SUDOERS), next == "setup");
        host.builder(&["teardown"]).succeeds();
        host.files("/etc").assert_same(&before);
    }
}

#[test]
fn without_its_record_teardown_still_removes_all_that_is_marked() {
    let host = host(EVERYTHING);
    let before = host.files("/etc");
    host.set_up().sh("rm -r /var/lib/sup").succeeds();
    host.builder(&["teardown"]).succeeds();
    assert_eq!(host.files("/etc").differences(&before), [NSSWITCH]);
}

#[test]
fn a_command_that_sshd_would_not_run_is_not_given_to_it() {
    let host = host(EVERYTHING);
    host.sh("cp /usr/bin/sup-builder /tmp; /tmp/sup-builder setup")
        .succeeds();
    assert!(host.read(DROP_IN).contains(" /usr/bin/sup-builder keys"));
    let setup = host.sh("rm /usr/bin/sup-builder; /tmp/sup-builder setup");
    setup
        .exits(1)
        .complains("others than root can write to /tmp");
}

#[test]
fn only_root_sets_up_and_a_source_that_is_down_does_not_undo_it() {
    let host = host("");
    let as_nobody = host.sh("setpriv --reuid 65534 sup-builder setup");
    as_nobody.exits(1).complains("only root");
    host.sh("rm -r /etc/sup/source").succeeds();
    host.builder(&["setup"])
        .succeeds()
        .complains("its first sync failed");
    assert!(host.read(NSSWITCH).contains("files sup"));
}

#[test]
fn setup_succeeds_only_if_the_caches_users_resolve() {
    for (breakage, complaint) in [
        ("rm /usr/lib/libnss_sup.so.2", "Install libnss-sup"),
        (
            "echo 'shadow: files [NOTFOUND=return] sup' >>",
            "`getent shadow amara` gives nothing",
        ),
        (
            "echo 'group: files [NOTFOUND=return] sup\ninitgroups: sup' >>",
            "`getent group 62002` gives nothing",
        ),
    ] {
        let host = host("");
        host.sh(&breakage.replace(">>", &format!(">>{NSSWITCH}")))
            .succeeds();
        host.builder(&["setup"]).exits(4).complains(complaint);
        host.builder(&["setup", "--dry-run"]).succeeds();
        host.switch("users = false").builder(&["setup"]).succeeds();
    }
}

#[test]
fn users_who_are_locked_or_clash_with_a_local_account_do_not_fail_setup() {
    let host = host("");
    let local = "printf 'amara:x:900:900::/:\\nother:x:61002:900::/:\\n' >>/etc/passwd";
    host.set_up()
        .sh("sup-builder lock amara; sup-builder lock boris")
        .succeeds();
    host.builder(&["setup"]).succeeds();
    host.sh(local).succeeds();
    host.builder(&["setup"]).succeeds();
}
