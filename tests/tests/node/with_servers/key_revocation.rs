//! A key in a file is revoked, or its owner is named until it is.

use sup_tests::host::Host;
use sup_tests::ssh_key;

use super::{ACCESS, Cluster, IN_FILES, REFUSED, host, sync_leaves_unrevoked};

const FILE: &str = "/home/boris/.ssh/authorized_keys";
const LOSSES: [&str; 4] = [
    "sup-builder state reset key-files",
    "echo '{' >key-files.json",
    "echo damaged >state.db",
    "rm state.db",
];

fn with_homes() -> Host {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    host.set_up();
    host
}

/// amara keeps hers.
fn give_boris<'a>(host: &'a Host, keys: &[&str]) -> &'a Host {
    let keys = String::from_iter(keys.iter().map(|key| format!("boris:{key}\n")));
    host.map("sshkey", format!("amara:{}\n{keys}", host.key_of("amara")))
}

fn has_key(host: &Host, file: &str) -> bool {
    let found = host.run("grep", &["-aqF", &host.key_of("boris"), file]);
    found.status.success()
}

fn lose_record(host: &Host, how: &str) {
    host.sh(&format!("cd /var/lib/sup/state; {how}")).succeeds();
}

#[test]
fn a_key_in_a_home_that_is_away_is_named_and_goes_when_the_home_is_back() {
    let cover = "mount -t tmpfs -o mode=755 away";
    for (away, back) in [
        (format!("{cover} /home"), "umount /home"),
        (format!("{cover} /home/boris"), "umount /home/boris"),
        (
            format!("{cover} -o uid=61002 /home/boris"),
            "umount /home/boris",
        ),
        (
            "mv /home/boris /home/b".into(),
            "rm -rf /home/boris; mv /home/b /home/boris",
        ),
    ] {
        for keys in [&[][..], &[&*ssh_key(1)]] {
            let host = with_homes();
            host.sh(&away).succeeds();
            // With `homes`, this makes a stand-in for a home that is missing.
            sync_leaves_unrevoked(&host, &[]);
            for _ in 0..2 {
                sync_leaves_unrevoked(give_boris(&host, keys), &["boris"]);
            }
            host.sh(back).succeeds();
            sync_leaves_unrevoked(&host, &[]);
            assert!(!has_key(&host, FILE), "{away}");
        }
    }
}

#[test]
fn a_home_that_is_gone_for_good_can_be_forgotten() {
    let host = with_homes();
    host.people(&["amara"]).sh("rm -r /home/boris").succeeds();
    sync_leaves_unrevoked(&host, &["boris"]).complains("state forget-home boris");
    host.builder(&["doctor"])
        .exits(1)
        .says("not revoked from boris");
    let forget = |name| host.builder(&["state", "forget-home", name]);
    forget("bors").exits(1).complains("no home of bors");
    forget("boris").succeeds().says("/home/boris");
    sync_leaves_unrevoked(&host, &[]).never_shows("forget-home");
}

#[test]
fn a_key_that_was_never_written_needs_no_revoking() {
    let host = host(IN_FILES);
    host.sh("install -d /home/other").succeeds();
    host.builder(&["setup"])
        .succeeds()
        .complains("there is no home");
    sync_leaves_unrevoked(host.map("sshkey", ""), &[]).has_no_complaint();
    host.populate(IN_FILES).sync().succeeds();
    lose_record(&host, LOSSES[0]);
    sync_leaves_unrevoked(&host, &[]);
    sync_leaves_unrevoked(host.people(&["amara"]), &[]).complains("has not seen");
    sync_leaves_unrevoked(&host, &[]).never_shows("revoked");
    host.builder(&["teardown"]).succeeds();
}

#[test]
fn nothing_that_a_user_can_do_to_the_file_keeps_a_revoked_key() {
    let host = with_homes();
    host.start_sshd();
    let key = host.key_of("boris");
    for (trick, file) in [
        ("chmod 500 .", FILE),
        ("chmod 400 authorized_keys; chmod 500 .", FILE),
        ("chmod 0 authorized_keys; chmod 0 . ~", FILE),
        (
            "mv authorized_keys ../k; ln -s ../k authorized_keys",
            "/home/boris/k",
        ),
        ("truncate -s 17M authorized_keys", FILE),
        ("sed -i '/^# END/d' authorized_keys", FILE),
        ("sed -i '/^#/d; s/$/\\r/' authorized_keys", FILE),
        ("rm authorized_keys; mkfifo authorized_keys", "/dev/null"),
        ("rm -r ~/.ssh", FILE),
    ] {
        for keys in [&[][..], &[&*ssh_key(1)]] {
            host.sh("chmod 700 /home/boris; rm -rf /home/boris/.ssh")
                .succeeds();
            give_boris(&host, &[&key]).sync().succeeds();
            host.ssh("boris", &format!("cd .ssh; {trick}")).succeeds();
            let modes = || {
                host.sh("stat -c %a /home/boris /home/boris/.ssh || :")
                    .stdout
            };
            let before = modes();
            sync_leaves_unrevoked(give_boris(&host, keys), &[]);
            assert!(
                !has_key(&host, file) && modes().starts_with(&before),
                "{trick}"
            );
        }
    }
    host.ssh("boris", "true").exits(REFUSED);
}

#[test]
fn a_key_goes_from_a_full_home_and_the_users_own_stay() {
    let host = with_homes();
    host.sh(&format!("echo '{}' >>{FILE}", ssh_key(9)))
        .succeeds();
    host.move_to_tmpfs("/home").leave_room("/home", 0, 0);
    let sync = sync_leaves_unrevoked(give_boris(&host, &[&ssh_key(1)]), &[]);
    sync.complains("No space left");
    assert!(!has_key(&host, FILE) && host.read(FILE).ends_with(&format!("{}\n", ssh_key(9))));
}

#[test]
fn a_key_that_only_root_can_take_out_is_named_until_it_is_gone() {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    host.mount_disk("/home").set_up();
    let (key, hide) = (
        host.key_of("boris"),
        "(head -c 17M /dev/zero; echo; cat ~/k) >authorized_keys",
    );
    for (bar, lift) in [
        ("chattr +i authorized_keys", "chattr -i authorized_keys"),
        ("mount -o remount,ro /home", "mount -o remount,rw /home"),
        ("chown 0 . *; chmod go+rX . *", "chown 61002 . *"),
        ("chown 0 .; chmod 700 .", "chown 61002 ."),
        (
            "mv authorized_keys k; ln -s away authorized_keys",
            "mv k authorized_keys",
        ),
        (
            &format!(
                "cp authorized_keys ~/k; mount -t tmpfs -o uid=61002 big $PWD; cd $PWD; {hide}"
            ),
            "cd /; umount /home/boris/.ssh",
        ),
    ] {
        give_boris(&host, &[&key]).sync().succeeds();
        host.sh(&format!("cd /home/boris/.ssh; {bar}")).succeeds();
        host.sync().succeeds();
        for _ in 0..2 {
            sync_leaves_unrevoked(give_boris(&host, &[]), &["boris"]);
        }
        host.sh(&format!("cd /home/boris/.ssh; {lift}")).succeeds();
        sync_leaves_unrevoked(&host, &[]);
        assert!(!has_key(&host, FILE), "{bar}");
    }
}

#[test]
fn a_key_that_cannot_be_added_or_only_has_a_new_comment_fails_nothing() {
    let host = with_homes();
    host.sh("mount --bind -o ro /home /home").succeeds();
    let key = format!("{} at work", host.key_of("boris"));
    sync_leaves_unrevoked(give_boris(&host, &[&key, &ssh_key(1)]), &[]).complains("Read-only");
    sync_leaves_unrevoked(give_boris(&host, &[&key]), &[]);
}

#[test]
fn switching_off_and_teardown_name_a_block_that_stays() {
    let host = with_homes();
    host.sh("mv /home/boris /home/b").succeeds();
    sync_leaves_unrevoked(host.switch("homes = true"), &["boris"]);
    let teardown = || host.builder(&["teardown"]);
    teardown().exits(4).complains("not revoked from boris");
    host.sh("mv /home/b /home/boris").succeeds();
    teardown().succeeds();
    assert!(!host.has(FILE) && !host.has("/var/lib/sup/state/key-files-rota"));
}

#[test]
fn without_the_record_a_leavers_key_is_still_named_and_still_goes() {
    for loss in LOSSES {
        let host = with_homes();
        host.sh("mv /home/boris /home/b").succeeds();
        lose_record(&host, loss);
        for _ in 0..2 {
            sync_leaves_unrevoked(host.people(&["amara"]), &["boris"]);
        }
        host.sh("mv /home/b /home/boris").succeeds();
        sync_leaves_unrevoked(&host, &[]);
        assert!(
            !host.has(FILE) && host.has("/home/amara/.ssh/authorized_keys"),
            "{loss}"
        );
    }
}

#[test]
fn the_ledger_knows_the_home_of_one_who_left_long_before_the_record_was_lost() {
    let host = with_homes();
    host.sh("mv /home/boris /home/b").succeeds();
    host.people(&["amara", "chiyo"]).sync().exits(4);
    host.grant("chiyo", "amara").sync().exits(4);
    lose_record(&host, LOSSES[3]);
    host.sync().succeeds();
    host.sh("mv /home/b /home/boris").succeeds();
    host.sync().succeeds();
    assert!(!host.has(FILE));
}

#[test]
fn with_the_whole_folder_lost_a_sync_revokes_keys_and_adds_none() {
    let host = with_homes();
    host.sh("rm -r /var/lib/sup").succeeds();
    let sync = give_boris(&host, &[&ssh_key(1)]).sync().succeeds();
    sync.complains("Run `sup-builder setup`");
    assert!(!host.read(FILE).contains("ssh-ed25519"));
    host.builder(&["setup"]).succeeds();
    assert!(host.read(FILE).contains(&ssh_key(1)));
}

#[test]
fn a_key_follows_a_move_a_rename_and_a_renumbering_and_is_revoked_after_each() {
    for (edit, by_admin, file) in [
        ("s,/home/boris,/home/new,", "true", FILE),
        (
            "s,/home/boris,/home/new,",
            "cp -a /home/boris /home/new",
            "/home/new/.ssh/authorized_keys",
        ),
        (
            "s,/home/boris,/home/new,",
            "mv /home/boris /home/new",
            "/home/new/.ssh/authorized_keys",
        ),
        ("s/^boris/bors/; s/:boris/:bors/", "true", FILE),
        ("s/:61002:/:61009:/", "true", FILE),
        ("s/:61002:/:61009:/", "chown -R 61009 /home/boris", FILE),
    ] {
        let host = with_homes();
        let node = format!("[node]\n{IN_FILES}\nhomes = true");
        host.configure(&format!(
            "accounts.on_id_mismatch = 'adopt'\n{ACCESS}{node}"
        ));
        host.sh(&format!("sed -i '{edit}' /etc/sup/source/*; {by_admin}"))
            .succeeds();
        sync_leaves_unrevoked(&host, &[]);
        sync_leaves_unrevoked(host.people(&["amara"]), &[]);
        assert!(!host.has(FILE) && !host.has(file), "{edit}; {by_admin}");
    }
}

#[test]
fn a_record_from_a_backup_does_not_forget_a_key_that_was_written_since() {
    let host = with_homes();
    host.sh("cp /var/lib/sup/state/state.db /run").succeeds();
    host.grant("boris,chiyo", "amara").sync().succeeds();
    let file = "/home/chiyo/.ssh/authorized_keys";
    assert!(host.has(file));
    lose_record(&host, "cp /run/state.db .");
    sync_leaves_unrevoked(host.grant("boris", "amara"), &[]);
    assert!(!host.has(file) && host.has(FILE));
}

#[test]
fn a_key_that_is_revoked_as_its_home_moves_goes_from_the_new_place() {
    let host = with_homes();
    host.sh("sed -i s,/home/boris,/home/new, /etc/sup/source/passwd; mv /home/boris /home/new")
        .succeeds();
    sync_leaves_unrevoked(give_boris(&host, &[]), &[]);
    assert!(!host.has("/home/new/.ssh/authorized_keys"));
}

#[test]
fn forgetting_a_home_that_is_there_leaves_no_key_in_it() {
    let host = with_homes();
    host.builder(&["state", "forget-home", "boris"]).succeeds();
    sync_leaves_unrevoked(give_boris(&host, &[]), &[]);
    assert!(!host.has(FILE));
}
