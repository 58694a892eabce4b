//! From the built packages to a login, and out again.

use sup_tests::host::{Host, Layer};

use super::{Cluster, EVERYTHING, REFUSED};

fn installed(node: &str) -> Host {
    let host = Host::from_packages(&Layer::LOGIN);
    host.write("/root/.ssh/authorized_keys", host.key_of("root"));
    host.populate(node).start_sshd();
    host
}

#[test]
fn after_setup_the_granted_log_in_by_key_and_get_a_home_and_their_sudo() {
    let host = installed(EVERYTHING);
    host.ssh("amara", "true").exits(REFUSED);
    host.set_up().wait_for_sshd();

    let session = host.ssh(
        "boris",
        "id; pwd; stat -c '%a %U' .; ls -A | grep -x .profile",
    );
    let id = "uid=61002(boris) gid=62000(people) groups=62000(people),62001(cluster)";
    session.prints(&format!("{id}\n/home/boris\n700 boris\n.profile\n"));
    host.ssh("boris", "sudo -n true").exits(1);
    host.ssh("amara", "sudo -n id -un").prints("root\n");
    host.ssh("chiyo", "true").exits(REFUSED);
    host.sh("cp /run/keys/chiyo /run/keys/boris; rm /run/keys/boris.pub")
        .succeeds();
    host.ssh("boris", "true").exits(REFUSED);
    host.builder(&["doctor"]).succeeds().never_shows("warning");
}

#[test]
fn the_parked_and_the_expired_are_refused_even_with_a_key_in_their_home() {
    let host = installed(EVERYTHING);
    host.configure(&format!(
        "{}others = 'park'\n[node]\n{EVERYTHING}",
        super::ACCESS
    ));
    host.set_up().wait_for_sshd();
    for name in ["amara", "boris"] {
        let key = host.key_of(name);
        host.ssh(
            name,
            &format!("mkdir .ssh; echo '{key}' >.ssh/authorized_keys"),
        )
        .succeeds();
    }

    host.grant("", "amara")
        .map("shadow", "amara:*::::::20000:\n");
    host.sync().succeeds();
    for name in ["amara", "boris", "chiyo"] {
        host.run("id", &[name]).succeeds();
        host.ssh(name, "echo in").never_shows("in\n").exits(REFUSED);
    }
    host.ssh("root", "true").succeeds();

    host.grant("boris", "amara")
        .map("shadow", "")
        .sync()
        .succeeds();
    host.ssh("boris", "true").succeeds();
}

#[test]
fn sudo_is_lost_and_won_inside_an_open_session() {
    let host = installed(EVERYTHING);
    host.set_up().wait_for_sshd();
    let (mut amara, mut boris) = (host.session("amara"), host.session("boris"));
    assert_eq!(amara.status_of("sudo -n true"), Some(0));

    host.grant("amara", "boris").sync().succeeds();
    assert_eq!(amara.status_of("id -G | grep 62002"), Some(0));
    assert_eq!(amara.status_of("sudo -n true"), Some(1));
    assert_eq!(boris.status_of("sudo -n true"), Some(0));
}

#[test]
fn the_sessions_of_those_who_lose_a_grant_are_ended() {
    let host = installed(&format!("{EVERYTHING}\nend_processes = true"));
    host.grant("boris,chiyo", "amara").set_up().wait_for_sshd();
    let mut sessions = ["amara", "boris", "chiyo", "root"].map(|name| host.session(name));
    sessions[1].status_of("setsid -f sleep 600");

    let sync = host.grant("amara,chiyo", "").sync().succeeds();
    sync.says("amara (uid 61001), who lost sudo")
        .says("boris (uid 61002), who lost login");
    let answers = sessions.each_mut().map(|session| session.status_of("true"));
    assert_eq!(answers, [None, None, Some(0), Some(0)]);
    host.sh("ps -o stat= -U 61001,61002 | grep -v Z").exits(1);
    host.ssh("amara", "true").succeeds();
}

#[test]
fn teardown_leaves_every_file_as_it_was_and_the_homes_too() {
    let host = installed(&format!("{EVERYTHING}\nhome_key_pair = true"));
    let before = host.files("/etc");
    host.set_up().wait_for_sshd();
    host.ssh("amara", "echo kept >notes").succeeds();

    host.sh("echo broken >>/etc/sup/sup.toml").succeeds();
    host.builder(&["teardown"]).succeeds().has_no_complaint();
    host.files("/etc").assert_same(&before);
    assert_eq!(host.read("/home/amara/notes"), "kept\n");
    host.wait_for_sshd().ssh("amara", "true").exits(REFUSED);
    host.ssh("root", "sudo -n true").succeeds();

    let sync = host.use_files_source().sync().succeeds();
    sync.complains("not set up as [node] homes, home_key_pair, ssh_keys, sudo says");
    host.files("/etc").assert_same(&before);
}
