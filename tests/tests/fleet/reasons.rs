//! `explain` on a node tells what only the publisher saw.

use std::fs;

use sup_tests::{Run, Site};

use crate::people::publisher;

#[test]
fn a_node_names_what_the_publisher_refused_even_while_it_is_cut_off() {
    let publisher = publisher(3);
    publisher
        .configure("access.login = ['all', 'lab']")
        .sync()
        .succeeds();
    let node = publisher.node();
    node.sync().succeeds();
    publisher.map(
        "passwd",
        "zero:x:61000:62000::/h:/bin/sh\nu1:x:61001:0::/h:/bin/sh\nu2:x:61002:62000::/h:sh\n\
         low:x:5:62000::/h:/bin/sh\ntwin:x:61009:62000::/h:/bin/sh\n",
    );
    publisher
        .map("group", "all:x:62001:zero,u1,u2\nlab:x:5:twin\n")
        .map("sshkey", "");
    publisher.sync().succeeds();
    node.sync().succeeds();

    let explain = |node: &Site, name| node.builder(&["explain", name]).run().succeeds();
    for is_cut_off in [false, true] {
        if is_cut_off {
            fs::remove_file(publisher.file()).unwrap();
            explain(&node, "low").says("a sync would fail");
        }
        for (name, reason) in [
            (
                "low",
                "on the publisher, user \"low\" is refused: its uid 5 is below min_id",
            ),
            ("u1", "its gid 0 is reserved\n  remedy: On the publisher: "),
            ("u2", "its shell is not an absolute path"),
            (
                "twin",
                "login through lab, but on the publisher, group \"lab\" is refused: its gid 5",
            ),
            ("u0", "renamed to zero"),
            ("61000", "user zero\n"),
        ] {
            explain(&node, name).says(reason).never_shows("inactive");
        }
    }
}

#[test]
fn a_node_advises_no_group_that_gives_sudo_on_other_nodes() {
    let publisher = publisher(3);
    publisher.map("group", "hpc:x:62001:u0\ngpu:x:62002:u1\n");
    publisher.configure("access = { login = ['hpc', 'gpu'], sudo = ['gpu'] }");
    publisher.sync().succeeds();
    let node = publisher.node();
    node.configure("access.sudo = []").sync().succeeds();
    let explain = |name| node.builder(&["explain", name]).run().succeeds();
    explain("u2").says("add them to one of: hpc.");
    explain("u2@example.org").says("on the publisher");
}
