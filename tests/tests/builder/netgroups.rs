//! Netgroups from a file. The compliance suite compares their answers with glibc's own.

use sup_tests::{Run, Site, artifacts};

use crate::{pairs, refusals, users};

fn site(netgroup: &str) -> Site {
    let site = Site::new();
    site.map("passwd", users(0..1)).map("netgroup", netgroup);
    site
}

#[test]
fn innetgr_is_safe_in_threads_beside_a_walk_and_leaks_nothing() {
    let site = site("outer (n1,,) inner\ninner (n2,,) outer\n");
    site.sync().succeeds();
    let program = artifacts::compile_c("tests/c/netgroups.c", "netgroups", &[]);
    site.command(program)
        .run()
        .succeeds()
        .prints("2 triples, 0 pages\n");
}

#[test]
fn a_backslash_continues_a_line_but_not_across_a_gap() {
    let site = site("a (n2,,) \\\n  (n1,,) c # note\nb (n3,,) \\\n\nc\n");
    site.sync()
        .succeeds()
        .has_no_complaint()
        .says("netgroups: 3 added");
    site.builder(&["show", "netgroup"])
        .run()
        .prints("a (n1,,) (n2,,) c\nb (n3,,)\nc\n");
}

#[test]
fn a_bad_member_is_dropped_alone_and_a_bad_or_doubled_netgroup_is_refused() {
    let site = site("ok (n1,,) (two,fields) a:b\nopen (n1,,\ntwice (n1,,)\ntwice (n2,,)\n-x\n");
    site.sync()
        .succeeds()
        .complains("its member \"(two,fields)\" is neither a triple nor a name");
    let expected = [
        ("-x", "bad-name"),
        ("open", "malformed"),
        ("twice", "duplicate-name"),
        ("twice", "duplicate-name"),
    ];
    assert_eq!(refusals(&site), pairs(&expected));
    site.builder(&["show", "netgroup"])
        .run()
        .prints("ok (n1,,)\n");
}

#[test]
fn the_guard_stops_a_mass_loss_of_netgroups() {
    let site = site(&String::from_iter(
        (0..20).map(|n| format!("ng{n} (n{n},,)\n")),
    ));
    site.sync().succeeds();
    site.map("netgroup", "")
        .sync()
        .exits(3)
        .complains("20 of 20 netgroups");
}
