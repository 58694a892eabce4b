//! More boots of a stateless node: on each release, with logind, and with mistakes in the image.

use sup_tests::host::{Booted, Layer, Release};
use sup_tests::loopback::wait_until;

use crate::with_servers::stateless::{
    Head, Sshd, assert_waits, block, boot, boot_with_a_slow_publisher,
    boot_with_the_publisher_down, wait_for_unit,
};

const LAYER: Layer = Layer::new(
    "stateless",
    &[
        "openssh-server",
        "openssh-client",
        "sudo",
        "dbus",
        "libpam-systemd",
        "munge",
        "slurmctld",
        "slurmd",
        "slurm-client",
    ],
);

macro_rules! boots_on {
    ($($name:ident: $release:ident),*) => {$(
        mod $name {
            use super::*;

            const ON: Layer = LAYER.on(Release::$release);

            #[test]
            fn a_slow_publisher_with_the_timer() {
                boot_with_a_slow_publisher(&ON, Sshd::RedHat, false);
            }

            #[test]
            fn a_slow_publisher_with_the_watch_and_a_socket() {
                boot_with_a_slow_publisher(&ON, Sshd::Socket, true);
            }

            #[test]
            fn no_publisher_with_the_timer_and_a_socket() {
                boot_with_the_publisher_down(&ON, Sshd::Socket, false);
            }

            #[test]
            fn no_publisher_with_the_watch() {
                boot_with_the_publisher_down(&ON, Sshd::Service, true);
            }
        }
    )*};
}

boots_on!(this_release: OfThisMachine, trixie: Trixie, sid: Sid);

fn page_without(command: &str) -> String {
    assert!(block("--image").contains(command));
    block("--image").replace(command, "")
}

fn holds_slurmd_back(node: &Booted) {
    wait_until("it has tried", || {
        let journal = node.sh("journalctl -u sup-builder-boot");
        journal.stdout.contains("Still waiting")
    });
    assert_waits(node, "slurmd");
}

/// So the order above is the units' doing.
#[test]
fn nothing_waits_unless_it_is_enabled() {
    let (head, image) = Head::with_image(&LAYER, Sshd::Service);
    let commands = page_without("systemctl enable sup-builder-boot");
    image.in_chroot(&commands).succeeds();
    head.serve().signal_server("STOP");
    let node = image.boot();
    wait_for_unit(&node, "multi-user.target");
    node.sh("cat /run/seen-by-ssh").says("no such user");
    node.sh("cat /run/seen-by-slurmd").says("no such user");
    node.sh("systemctl show -P JobTimeoutUSec sup-builder-boot.target")
        .prints("1min 30s\n");
}

#[test]
fn slurmd_waits_if_the_users_do_not_resolve_until_root_lets_it_go() {
    let (head, image) = Head::with_image(&LAYER, Sshd::Service);
    let commands = page_without("sup-builder setup --image");
    image.in_chroot(&commands).succeeds();
    head.serve();
    let node = boot(image, "3s");
    holds_slurmd_back(&node);
    node.builder(&["doctor"]).exits(1).says("nsswitch");
    node.sh("systemctl stop sup-builder-boot").succeeds();
    wait_for_unit(&node, "slurmd");
}

#[test]
fn a_cache_in_the_image_does_not_count_as_a_sync() {
    let (head, image) = Head::with_image(&LAYER, Sshd::Service);
    head.serve();
    image.in_chroot(block("--image")).succeeds();
    // It cannot set sshd up without host keys.
    image.in_chroot("sup-builder sync").exits(4);
    head.signal_server("KILL");
    let node = boot(image, "3s");
    holds_slurmd_back(&node);
    node.sh("id -u amara").prints("61001\n");
}

#[test]
fn a_target_that_fails_does_not_hold_slurmd_back() {
    let (head, image) = Head::with_image(&LAYER, Sshd::Service);
    image.in_chroot(block("--image")).succeeds();
    let rival = "AuthorizedKeysCommand /bin/true\nAuthorizedKeysCommandUser nobody\n";
    image.write("/etc/ssh/sshd_config.d/10-rival.conf", rival);
    head.serve();
    let node = boot(image, "1h");
    wait_for_unit(&node, "slurmd");
    assert_eq!(node.read("/run/seen-by-slurmd"), "people admins\n");
    node.sh("systemctl is-failed sup-builder").succeeds();
}
