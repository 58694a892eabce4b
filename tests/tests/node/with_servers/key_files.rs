//! `ssh_keys_method = "file"`.

use sup_tests::ssh_key;

use super::{Cluster, DROP_IN, IN_FILES, REFUSED, host};

const BORIS: &str = "/home/boris/.ssh/authorized_keys";

#[test]
fn keys_reach_a_new_home_and_go_with_the_key_or_the_grant() {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    host.set_up().start_sshd();
    assert!(!host.has(DROP_IN) && !host.has("/home/chiyo"));
    let listing = host.ssh("boris", "stat -c '%a %U' . .ssh .ssh/*");
    listing.prints("700 boris\n700 boris\n600 boris\n");
    host.sync().succeeds().never_shows("> node");

    host.map(
        "sshkey",
        format!("amara:{}\nboris:{}\n", host.key_of("amara"), ssh_key(1)),
    );
    let dry_run = host.builder(&["sync", "--dry-run"]);
    dry_run.says("> node: keep 1 key in the authorized_keys of boris");
    host.ssh("boris", "true").succeeds();
    host.sync().succeeds();
    host.ssh("boris", "true").exits(REFUSED);

    host.grant("", "amara").sync().succeeds();
    assert!(!host.has(BORIS) && host.has("/home/boris/.profile"));
    host.ssh("amara", "true").succeeds();
}

#[test]
fn a_users_own_lines_stay_and_teardown_gives_the_file_back_byte_for_byte() {
    let host = host(IN_FILES);
    host.write(BORIS, b"# Jos\xe9\r\nssh-rsa AAAA no-newline");
    host.write("/home/amara/.ssh/authorized_keys", "");
    host.sh("chown -R 61001:62000 /home/amara; chown -R 61002:62000 /home/boris")
        .succeeds();
    let before = host.files("/home");
    host.set_up();
    let kept = host.read(BORIS);
    assert!(kept.contains(&host.key_of("boris")) && kept.ends_with("no-newline"));

    host.sh(&format!("sed -i /ssh-ed25519/d {BORIS}"))
        .succeeds();
    host.sync().succeeds();
    assert!(host.read(BORIS).contains(&host.key_of("boris")));
    host.builder(&["teardown"]).succeeds();
    host.files("/home").assert_same(&before);
}

#[test]
fn what_a_user_plants_in_their_home_gains_them_nothing_and_stops_nobody() {
    let host = host(IN_FILES);
    host.write("/root/.ssh/authorized_keys", "root's own\n");
    host.sh("install -d -o 61001 /home/amara; install -d -o 61002 /home/boris")
        .succeeds();
    host.set_up();
    let roots = host.files("/root");
    for (plant, complaint) in [
        ("ln -s /root/.ssh .ssh", "Permission denied"),
        (
            "mkdir .ssh; ln -s /root/.ssh/authorized_keys .ssh",
            "not a plain file",
        ),
        (
            "mkdir .ssh; mkfifo .ssh/authorized_keys",
            "not a plain file",
        ),
        (
            "mkdir .ssh; truncate -s 1T .ssh/authorized_keys",
            "not a plain file",
        ),
        ("cd /; rm -r /home/amara", "there is no home"),
    ] {
        host.sh(&format!("rm {BORIS}; cd /home/amara; rm -r .ssh; {plant}"))
            .succeeds();
        let sync = host.sync().succeeds();
        sync.complains("authorized_keys of amara")
            .complains(complaint);
        host.files("/root").assert_same(&roots);
        assert!(host.has(BORIS));
    }
}

#[test]
fn a_block_that_another_node_wrote_stays() {
    let host = host(IN_FILES);
    host.sh("install -d -o 61001 /home/amara; install -d -o 61002 /home/boris")
        .succeeds();
    let block = host.set_up().read(BORIS);
    host.grant("", "amara").sync().succeeds();
    host.write(BORIS, &block).sync().succeeds();
    assert_eq!(host.read(BORIS), block);
}

#[test]
fn neither_a_lost_record_nor_another_method_takes_keys_away_before_setup_has_run() {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    let homes = host.set_up().files("/home");
    host.write("/var/lib/sup/state/setup.json", "{")
        .sync()
        .succeeds();
    host.switch("ssh_keys = true").sync().succeeds();
    host.files("/home").assert_same(&homes);
    host.builder(&["setup"]).succeeds();
    assert!(!host.has(BORIS) && host.has(DROP_IN));
}

#[test]
fn a_revoked_key_goes_even_if_the_whole_state_is_lost() {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    host.set_up()
        .write("/var/lib/sup/state/state.db", "damaged");
    host.map("sshkey", format!("boris:{}\n", ssh_key(1)));
    host.sync().succeeds().complains("state.db was damaged");
    assert!(!host.read(BORIS).contains(&host.key_of("boris")));
}

#[test]
fn sshd_itself_drops_a_key_when_its_account_ends() {
    let host = host(&format!("{IN_FILES}\nhomes = true"));
    host.sh("ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime")
        .succeeds();
    host.map("shadow", "boris:*::::::30000:\n")
        .set_up()
        .start_sshd();
    let line = format!("expiry-time=\"20520220085959\" {}", host.key_of("boris"));
    assert!(host.read(BORIS).contains(&line), "{}", host.read(BORIS));
    host.ssh("boris", "true").succeeds();
    host.sync().succeeds().never_shows("> node");
    host.sh(&format!("sed -i s/20520220/20020220/ {BORIS}"))
        .succeeds();
    host.ssh("boris", "true").exits(REFUSED);
}

#[test]
fn among_very_many_homes_a_change_is_made_at_once_and_damage_is_mended_in_turn() {
    let host = host(IN_FILES);
    let people = (0..15_000).map(|it| (format!("u{it}"), 100_000 + it));
    let (passwd, keys): (String, String) = people
        .map(|(name, uid)| {
            let line = format!("{name}:x:{uid}:62001::/home/{name}:/bin/sh\n");
            (line, format!("{name}:{}\n", ssh_key(uid)))
        })
        .unzip();
    host.sh("install -d -o 100000 /home/u0; install -d -o 114999 /home/u14999")
        .succeeds();
    host.map("passwd", passwd)
        .map("sshkey", &keys)
        .builder(&["setup"])
        .succeeds();
    let files = ["u0", "u14999"].map(|it| format!("/home/{it}/.ssh/authorized_keys"));
    let kept = || files.iter().filter(|it| host.has(it)).count();
    host.sh("rm /home/*/.ssh/*; echo 0 >/var/lib/sup/state/key-files-rota")
        .succeeds();
    for expected in [1, 2] {
        host.sync().succeeds();
        assert_eq!(kept(), expected);
    }
    let (others, _) = keys.split_once("u14999:").unwrap();
    host.sh("echo 0 >/var/lib/sup/state/key-files-rota")
        .succeeds();
    host.map("sshkey", others).sync().succeeds();
    assert!(!host.has(&files[1]));
}
