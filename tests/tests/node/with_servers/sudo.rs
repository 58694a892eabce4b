//! The sudoers rule and the sudo group, as each sync keeps them.

use sup_tests::ODD_GROUP_NAMES;
use sup_tests::host::{Host, has_chosen_sudo_rs};

use super::{Cluster, REFUSED, SUDOERS, host, replace_program};

const WITH_GROUP: &str = "sudo = true\nsudo_group = 'pwsudo'\nsudo_gid = 60000";

fn sudoers(host: &Host) -> Vec<u32> {
    let rule = host.read(SUDOERS);
    let uids = rule
        .lines()
        .filter_map(|line| line.strip_suffix(" ALL=(ALL:ALL) NOPASSWD: ALL"));
    uids.map(|uid| uid[1..].parse().unwrap()).collect()
}

#[test]
fn each_sync_rewrites_the_rule_whatever_became_of_it() {
    let host = host("sudo = true");
    assert_eq!(sudoers(host.set_up()), [61001]);
    host.grant("", "amara,boris");
    host.builder(&["sync", "-n"])
        .says("> node: write /etc/sudoers.d/sup, with 2 sudoers");
    assert_eq!(sudoers(&host), [61001]);
    host.sync().succeeds();
    for damage in [
        "rm",
        "chmod 666",
        "echo 'ALL ALL=ALL' >",
        "sup-builder state reset setup; echo x >>",
    ] {
        let before = host.files("/etc");
        host.sh(&format!("{damage} {SUDOERS}")).succeeds();
        host.sync().succeeds();
        host.files("/etc").assert_same(&before);
    }
    host.builder(&["rollback"]).succeeds();
    assert_eq!(sudoers(&host), [61001]);
}

#[test]
fn a_groups_name_stays_text_for_sudo_and_sshd() {
    let host = host("");
    let lines = ODD_GROUP_NAMES.iter().zip(63000..).map(|(name, gid)| {
        let member = if *name == "R&D" { "amara" } else { "boris" };
        format!("{name}:x:{gid}:{member}\n")
    });
    host.map("group", String::from_iter(lines) + "others:x:62001:chiyo\n")
        .configure("access.sudo = ['R&D']\n[node]\nsudo = true\nssh_keys = true\n");
    // sudo-rs 0.2.5 has no way to write such a name.
    let place = ODD_GROUP_NAMES.iter().position(|it| *it == "Team (Optics)");
    let team = match has_chosen_sudo_rs() {
        true => format!("%#{}", 63000 + place.unwrap()),
        false => "\"%Team (Optics)\"".into(),
    };
    host.set_up()
        .write(
            "/etc/sudoers.d/own",
            format!("{team} ALL=(root) NOPASSWD: /usr/bin/id\n"),
        )
        .write(
            "/etc/ssh/sshd_config.d/own.conf",
            "AllowGroups R&D \"Team (Optics)\"\n",
        );
    host.sh("chmod 440 /etc/sudoers.d/own && visudo -c")
        .succeeds();
    assert_eq!(sudoers(&host), [61001]);
    host.start_sshd();
    host.ssh("amara", "sudo -n whoami").prints("root\n");
    host.ssh("boris", "sudo -n id -u").prints("0\n");
    host.ssh("boris", "sudo -n whoami").exits(1);
    host.ssh("chiyo", "true").exits(REFUSED);
}

#[test]
fn switching_it_off_takes_the_rule_away_at_the_next_sync() {
    let host = host("sudo = true");
    host.set_up()
        .switch("")
        .sync()
        .succeeds()
        .says("> node: remove /etc/sudoers.d/sup");
    assert!(!host.has(SUDOERS));
}

#[test]
fn a_builder_with_another_folder_leaves_the_rule_alone() {
    let host = host("sudo = true");
    host.set_up().grant("", "boris");
    for switches in ["sudo = true", ""] {
        host.switch(switches)
            .sh("SUP_DIR=/run/other sup-builder sync")
            .succeeds();
        assert_eq!(sudoers(&host), [61001]);
    }
}

#[test]
fn a_rule_that_fails_its_check_is_not_put_in_place_and_the_next_run_catches_up() {
    let host = host("sudo = true");
    host.set_up().grant("amara", "boris");
    replace_program(&host, "visudo", "echo syntax error >&2; exit 1");
    host.sync()
        .exits(4)
        .complains("the new rule did not pass")
        .complains("not revoked from amara");
    assert_eq!(sudoers(&host), [61001]);
    host.builder(&["status"])
        .exits(1)
        .complains("[node] failed");

    host.sh("rm /usr/local/sbin/visudo /etc/sup/source/passwd")
        .succeeds();
    host.sync()
        .exits(1)
        .complains("left over from an earlier run");
    assert_eq!(sudoers(&host), [61002]);
}

#[test]
fn the_sudo_group_has_the_sudoers_and_the_source_has_no_other_way_into_it() {
    let host = host(WITH_GROUP);
    let group = || host.run("getent", &["group", "pwsudo"]);
    host.set_up();
    group().prints("pwsudo:x:60000:amara\n");

    host.map("group", "cluster:x:62001:boris,chiyo\nwardens:x:62002:amara\nPWSUDO:x:62003:boris\ntwin:x:60000:boris\n");
    host.sh("sed -i s/61003:62000/61003:60000/ /etc/sup/source/passwd")
        .succeeds();
    let refused = host.builder(&["sync", "--json"]).json()["refused"].clone();
    let names = refused
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["name"].as_str().unwrap());
    assert_eq!(Vec::from_iter(names), ["chiyo", "PWSUDO", "twin"]);
    group().prints("pwsudo:x:60000:amara\n");

    host.grant("amara", "boris").sync().succeeds();
    group().prints("pwsudo:x:60000:boris\n");
    host.sh("echo disks:x:60000: >>/etc/group").succeeds();
    host.sync()
        .complains("a local group has only its name or only its gid");
    group().exits(2);
}

#[test]
fn on_a_full_disk_the_rule_still_loses_a_sudoer() {
    let host = host("sudo = true");
    host.set_up()
        .move_to_tmpfs("/etc/sudoers.d")
        .leave_room("/etc/sudoers.d", 0, 0);
    host.grant("amara", "boris")
        .sync()
        .exits(4)
        .never_shows("not revoked");
    assert!(!host.read(SUDOERS).contains("#61001"));
    host.run("visudo", &["-c"]).succeeds();
}

#[test]
fn whoever_stays_in_a_rule_that_cannot_be_changed_is_named() {
    let host = host("sudo = true");
    host.set_up()
        .sh("mount --bind -o ro /etc/sudoers.d /etc/sudoers.d")
        .succeeds();
    super::sync_leaves_unrevoked(host.switch(""), &["amara"]);
    super::sync_leaves_unrevoked(host.switch("sudo = true").people(&["boris"]), &["amara"]);
    host.sh("umount /etc/sudoers.d").succeeds();
    super::sync_leaves_unrevoked(&host, &[]);
}
