//! /etc/subuid and /etc/subgid, as shadow's tools and `unshare` read and rewrite them.

use sup_tests::Outcome;
use sup_tests::host::{Host, Layer};

use super::{Cluster, deliver, node_of};

const FILES: [&str; 2] = ["/etc/subuid", "/etc/subgid"];
const SETTINGS: &str = "[accounts]\nsubid_pool = '2147483648-4294901759'\n[node]\nsubids = true\n";
const AMARA: &str = "amara:2147483648:65536";
const BORIS: &str = "boris:2147549184:65536";

fn host(local_lines: &[u8]) -> Host {
    let host = Host::new(&Layer::LOGIN);
    for file in FILES {
        host.write(file, local_lines);
    }
    host.people(&["amara", "boris"])
        .grant("", "")
        .configure(SETTINGS);
    host
}

/// All but the comments, in order.
#[track_caller]
fn assert_lines(host: &Host, expected: &[&str]) {
    for file in FILES {
        let text = host.read(file);
        let lines = text.lines().filter(|it| !it.starts_with('#'));
        assert_eq!(Vec::from_iter(lines), expected, "{file}");
    }
}

fn map_auto(host: &Host, name: &str) -> Outcome {
    host.sh(&format!(
        "setpriv --reuid {name} --regid 62000 --clear-groups unshare --map-auto \
         cat /proc/self/uid_map /proc/self/gid_map | xargs"
    ))
}

#[test]
fn a_range_works_for_as_long_as_its_owner_is_active() {
    let host = host(b"# Jos\xe9's\r\nold:100000:65536");
    let before = host.files("/etc");
    host.sync().succeeds();
    host.builder(&["setup", "-n"])
        .says("write /etc/subuid, with 2 ranges");
    host.files("/etc").assert_same(&before);
    host.set_up();
    host.sh("getsubids boris; getsubids -g boris")
        .prints(&"0: boris 2147549184 65536\n".repeat(2));
    map_auto(&host, "amara").prints("0 2147483648 65536 0 2147483648 65536\n");
    host.builder(&["explain", "amara"])
        .says("2147483648-2147549183, from the ledger: given here");

    host.builder(&["lock", "amara"]).succeeds();
    assert!(!host.read(FILES[0]).contains("amara"));
    host.builder(&["explain", "amara"]).says("parked or absent");
    host.builder(&["unlock", "amara"]).succeeds();
    host.map("passwd", "ama:x:61001:62000:::\n4711:x:61003:62000:::\n")
        .write(
            "/etc/sup/sup.d/more.toml",
            "accounts.allow_numeric_names = true",
        );
    host.sync().succeeds();
    host.sh("grep -av '^#' /etc/subgid")
        .prints("old:100000:65536\nama:2147483648:65536\n61003:2147614720:65536\n");
    map_auto(&host, "ama").says("2147483648");
    host.builder(&["rollback"]).succeeds();
    map_auto(&host, "boris").says("2147549184");

    host.builder(&["teardown"]).succeeds();
    host.builder(&["sync", "--force"])
        .complains("not set up as [node] subids says");
    host.files("/etc").assert_same(&before);
}

#[test]
fn only_sups_own_lines_are_rewritten_whatever_has_edited_the_files() {
    let host = host(b"amara:300000:10");
    host.set_up();
    assert_lines(&host, &["amara:300000:10", AMARA, BORIS]);
    // useradd sorts the lines, and moves the marks behind them.
    host.sh(
        "useradd new; usermod --del-subuids 2147483700-2147483799 new
        sed -i 's/^amara:2147483648:65536/amara:2147483648:9/; s/^boris.*/&\r/' /etc/subuid",
    )
    .succeeds();
    host.people(&["amara"]).sync().succeeds().has_no_complaint();
    let local = ["amara:300000:10", "new:100000:65536"];
    assert_lines(&host, &[local[0], local[1], AMARA]);

    host.sh("sed -i '/^# BEGIN/a inside:400000:5' /etc/subuid /etc/subgid; echo $$ > /etc/subuid.lock; echo 1 > /etc/subgid.lock")
        .succeeds();
    host.configure("")
        .sync()
        .exits(4)
        .complains("/etc/subgid.lock is there");
    host.sh("rm /etc/subgid.lock; ! ls /etc/subuid.lock")
        .succeeds();
    host.sync().succeeds();
    assert_lines(&host, &[local[0], local[1], "inside:400000:5"]);
    assert!(!host.read(FILES[0]).contains('#') && !host.has("/etc/subuid.sup"));
}

#[test]
fn a_node_has_the_publishers_ranges_but_withholds_one_that_meets_anything_local() {
    let publisher = host(b"");
    let node = node_of(&publisher);
    publisher.sync().succeeds().has_no_complaint();
    assert_lines(&publisher, &[]);
    node.sh("rm -f /etc/subuid /etc/subgid").succeeds();
    deliver(&publisher, &node).set_up();
    assert_lines(&node, &[AMARA, BORIS]);
    node.builder(&["doctor"]).says("have the cache's ranges");

    for (change, undo, warning) in [
        (
            "echo late:2147549183:1 >> /etc/subgid",
            "sed -i /^late/d /etc/subgid",
            "the line for late in /etc/subgid",
        ),
        (
            "echo late:x:2147483700: >> /etc/group",
            "sed -i /^late/d /etc/group",
            "uid or gid 2147483700",
        ),
    ] {
        node.sh(change).succeeds();
        node.sync().succeeds().complains(warning);
        node.sh("cat /etc/subuid /etc/subgid")
            .says(BORIS)
            .never_shows("amara");
        node.builder(&["explain", "amara"]).says("withheld here");
        node.sh(undo).succeeds();
        node.sync().succeeds().has_no_complaint();
    }
    node.sh(
        "echo 'subid: sss' >> /etc/nsswitch.conf; echo 'SUB_GID_MAX 4000000000' >> /etc/login.defs",
    )
    .succeeds();
    node.builder(&["doctor"])
        .says("`subid: sss`")
        .says("SUB_GID_MAX")
        .never_shows("SUB_UID_MAX");
    node.builder(&["teardown"]).succeeds();
    assert!(!FILES.iter().any(|it| node.has(it)));
}
