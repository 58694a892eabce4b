//! How the program is run, and programs that misbehave.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use sup_tests::loopback::wait_until;
use sup_tests::{Run, Site};

use super::delivery::is_running;
use super::{Hooked, write_people};

#[test]
fn it_gets_its_arguments_as_written_and_no_secret() {
    let site = Hooked::on(Site::new());
    site.configure("target.command.args = ['a b', '$(id); *']");
    let show = "(printf '<%s>' \"$@\"; pwd; env; getent -s sup passwd ann) >$here/shown";
    let mut sync = write_people(&site, "ann:1")
        .write("then", show)
        .builder(&["sync"]);
    sync.env("LDAP_PASSWORD", "hunter2").run().succeeds();
    let shown = fs::read_to_string(site.path("shown")).unwrap();
    assert!(
        shown.starts_with("<a b><$(id); *>/\n") && shown.contains("ann:x:70001"),
        "{shown}"
    );
    assert!(!shown.contains("hunter2"), "{shown}");
}

#[test]
fn only_its_exit_counts_and_a_failed_try_leaves_nothing_running() {
    let site = Hooked::begun("", "ann:1");
    let child = "(trap '' TERM; while [ -e $here ]; do sleep 0.1; done) & echo $! >$here/pid";
    let pid = || fs::read_to_string(site.path("pid")).unwrap();
    write_people(&site, "ann:1 bo:2");
    for (timeout, then, complaint) in [
        ("2s", "yes", "did not finish within 2s"),
        ("5m", "kill -9 $$", "SIGKILL"),
        (
            "5m",
            "head -c 9000000 /dev/zero; printf '\\33last'; exit 3",
            "\\u{1b}last",
        ),
    ] {
        site.configure(&format!("target.command.timeout = '{timeout}'"));
        site.write("then", format!("{child}; {then}"));
        site.sync().exits(4).complains(complaint);
        wait_until("its child has ended", || !is_running(pid().trim()));
    }
    site.write("then", child).sync().succeeds();
    assert!(is_running(pid().trim()));

    // It reads none of an input that no pipe would hold.
    site.configure("target.command = { program = '/bin/true', batch_size = 5000 }");
    let many = Vec::from_iter((1000..2000).map(|it| format!("u{it}:{it}")));
    site.change_to(&many.join(" "))
        .succeeds()
        .says("command: join u1000");
}

#[test]
fn a_program_that_others_can_change_or_that_is_missing_is_not_run() {
    let site = Hooked::begun("", "ann:1");
    write_people(&site, "ann:1 bo:2");
    let set_mode = |name, mode| fs::set_permissions(site.path(name), Permissions::from_mode(mode));
    for (name, mode, complaint) in [
        ("hook", 0o757, "others than root"),
        ("hook", 0o775, "others than root"),
        ("", 0o777, "others than root"),
        ("hook", 0o644, "not an executable"),
    ] {
        set_mode(name, mode).unwrap();
        site.sync().exits(4).complains(complaint);
        site.run("doctor").says(complaint);
        set_mode(name, 0o755).unwrap();
    }
    site.configure("target.command.program = 'true'");
    site.sync().exits(4).complains("/true cannot be run");
    site.was_told("");
    site.configure("").sync().succeeds();
    site.was_told("join bo");
}
