//! `[node] order = "first"` on a host, with its own useradd, sshd, sudo and nscd.

use super::doctor::findings;
use super::{Cluster, EVERYTHING, NSSWITCH, deliver, host, node_of};

const PLAIN: &str = "passwd: files\ngroup: files\nshadow: files\ngshadow: files\nnetgroup: files\n";
/// Only a busy process gets early answers.
const EARLY: &str = "getent -s sup_first passwd $(yes boris | head -n 1000) | uniq";

fn first() -> String {
    format!("{EVERYTHING}\norder = 'first'")
}

#[test]
fn setup_applies_either_order_and_teardown_leaves_no_trace() {
    let host = host(EVERYTHING);
    let before = host.write(NSSWITCH, PLAIN).files("/etc");
    let usual = host.set_up().read(NSSWITCH);
    (host.switch(&first()).sync().succeeds()).complains("order");
    let early = host.set_up().read(NSSWITCH);
    assert_eq!(early, usual.replacen(": files", ": sup_first files", 2));
    assert_eq!(findings(&host, &[]), [""; 0]);
    host.sh(EARLY).says("boris:x:61002:");
    host.builder(&["setup"]).prints("No file needs a change.\n");
    assert_eq!(host.switch(EVERYTHING).set_up().read(NSSWITCH), usual);
    host.switch(&first())
        .set_up()
        .builder(&["teardown"])
        .succeeds();
    host.files("/etc").assert_same(&before);
}

#[test]
fn people_log_in_and_local_changes_count_without_a_sync() {
    let host = host(&first());
    host.write(NSSWITCH, PLAIN).set_up().start_sshd();
    host.ssh("amara", "id -Gn; sudo -n id -un")
        .prints("people wardens\nroot\n");
    host.sh("groupadd -g 990 docker; gpasswd -a boris docker; useradd -ou 61001 newcomer")
        .succeeds();
    host.ssh("boris", "id -Gn; id -un 61001")
        .prints("people docker cluster\nnewcomer\n");
    host.sh("getent passwd | cut -d: -f1 | tail -n 3")
        .prints("newcomer\namara\nboris\n");
}

#[test]
fn nscd_still_learns_a_users_groups() {
    let host = host(&first());
    host.write(NSSWITCH, PLAIN).set_up();
    host.sh("mkdir -p /run/nscd; nscd; until nscd -g >/dev/null; do sleep 0.01; done")
        .succeeds();
    host.sh("SUP_DIR=/nonexistent id -Gn boris")
        .prints("people cluster\n");
}

#[test]
fn doctor_says_why_lookups_are_no_faster() {
    let host = host(&first());
    host.write(
        NSSWITCH,
        PLAIN.replace("group: files", "group: files systemd"),
    );
    (host.set_up().builder(&["doctor"])).says("a user's groups take the usual path");
    host.sh(
        "rm /usr/lib/libnss_sup_first.so.2; echo 'odd:x: 990:' >>/etc/group
        sed -i 's/^passwd: sup_first/& nis/' /etc/nsswitch.conf",
    )
    .succeeds();
    let found = findings(&host, &[]).join("\n");
    for why in [
        "warning order lookups are no faster, since libnss_sup_first.so.2 does not load",
        "warning order passwd lookups are no faster, since another service",
        "of /etc/group starts with + or -, or has a NUL or no plain id",
    ] {
        assert!(found.contains(why), "{found}");
    }
    host.sh("id -Gn boris").prints("people cluster\n");
}

#[test]
fn a_node_takes_the_order_from_its_publisher() {
    let publisher = host("order = 'first'");
    let node = node_of(&publisher);
    publisher.sync().succeeds();
    deliver(&publisher, &node).set_up();
    node.sh(EARLY).says("boris:x:61002:");
}
