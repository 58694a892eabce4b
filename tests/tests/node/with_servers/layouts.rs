//! Red Hat's layouts, laid out by hand on Debian's programs.

use sup_tests::host::Host;

use super::{Cluster, DROP_IN, EVERYTHING, host};

const STACK: &str = "auth required pam_unix.so\naccount required pam_unix.so\n\
    session [success=1 default=ignore] pam_succeed_if.so service in crond quiet use_uid\n\
    session required pam_unix.so\n";

fn red_hat() -> Host {
    let host = host(EVERYTHING);
    host.sh("rm /etc/pam.d/common-* /etc/pam.d/other")
        .succeeds();
    let includes = ["auth", "account", "session"].map(|it| format!("{it} include password-auth\n"));
    host.write("/etc/pam.d/sshd", includes.concat());
    host
}

#[test]
fn both_stacks_make_homes_and_an_sshd_without_drop_ins_is_edited_in_place() {
    let host = red_hat();
    host.write("/etc/pam.d/system-auth", STACK);
    host.write("/etc/pam.d/password-auth-ac", STACK);
    host.sh("ln -s password-auth-ac /etc/pam.d/password-auth")
        .succeeds();
    host.write(
        "/etc/ssh/sshd_config",
        "UsePAM yes\nMatch User ftp\n  X11Forwarding no",
    );
    let before = host.files("/etc");

    host.set_up()
        .start_sshd()
        .ssh("boris", "pwd")
        .prints("/home/boris\n");
    assert!(
        host.read("/etc/pam.d/system-auth")
            .contains("pam_mkhomedir")
    );
    assert!(!host.has(DROP_IN));
    host.builder(&["teardown"]).succeeds();
    host.files("/etc").assert_same(&before);
}
