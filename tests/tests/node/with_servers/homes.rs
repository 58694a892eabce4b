//! Homes and key pairs, made at the first login.

use super::{Cluster, EVERYTHING, host};

const SSH_ONWARD: &str = "ssh -o BatchMode=yes -o StrictHostKeyChecking=no -q 127.0.0.1 id -un";

#[test]
fn the_first_login_makes_a_key_pair_that_leads_to_the_next_node() {
    let host = host(&format!("{EVERYTHING}\nhome_key_pair = true"));
    host.write("/root/.ssh/authorized_keys", host.key_of("root"));
    host.sh("useradd -m -U -u 900 amara; usermod -p '*' amara; echo \"accounts.share_local = ['amara']\" >/etc/sup/sup.d/share.toml").succeeds();
    host.set_up().start_sshd();
    host.ssh("amara", "ls .ssh").exits(2);
    let listing = host.ssh("boris", "cd .ssh; stat -c '%n %a %U' . *");
    listing.prints(
        ". 700 boris\nauthorized_keys 600 boris\nid_ed25519 600 boris\nid_ed25519.pub 644 boris\n",
    );
    let home = host.files("/home/boris/.ssh");
    host.ssh("boris", "true").succeeds();
    host.files("/home/boris/.ssh").assert_same(&home);
    host.ssh("boris", SSH_ONWARD).prints("boris\n");
    host.ssh("root", "ls .ssh").prints("authorized_keys\n");
}

#[test]
fn no_key_pair_is_made_over_an_existing_one_or_with_roots_rights() {
    let host = host(&format!("{EVERYTHING}\nhome_key_pair = true"));
    host.write("/home/amara/.ssh/id_rsa", "mine");
    host.sh(
        "mkdir /home/boris /etc/roots; ln -s /etc/roots /home/boris/.ssh
        chown -R 61001 /home/amara; chown -h 61002 /home/boris /home/boris/.ssh",
    )
    .succeeds();
    let before = host.files("/home");
    host.set_up().start_sshd();
    for name in ["amara", "boris"] {
        host.ssh(name, "true").succeeds();
    }
    host.files("/home").assert_same(&before);
    host.run("ls", &["/etc/roots"]).prints("");
}

#[test]
fn the_source_cannot_have_a_system_folder_made_for_a_user() {
    let host = host(EVERYTHING);
    let folder = "/etc/systemd/system/cron.service.d";
    host.map("passwd", format!("boris:x:61002:62000::{folder}:/bin/sh\n"));
    host.builder(&["setup"])
        .succeeds()
        .complains("system or hidden folder");
    host.start_sshd().ssh("boris", "pwd").prints("/\n");
    assert!(!host.has(folder));

    host.configure("accounts.home = '/var/people/%u'\nnode.homes = true")
        .sync()
        .succeeds();
    host.ssh("boris", "pwd").prints("/var/people/boris\n");
}
