//! netgroup and gshadow.

use sup_tests::{Outcome, PrivateEtc, Run, Site};

const NETGROUP: &str = "all (,,)\n\
    compute (n1,,) (n2,-,lab.example) gpus loop missing\n\
    empty\n\
    gpus (g1,alice,) (g2,,)\n\
    loop (l1,,) compute\n";

/// Asks `files` and `sup` on a host that has the same data for both.
#[track_caller]
fn agree(site: &Site, words: &[&str]) -> Outcome {
    let host = PrivateEtc::new(site)
        .file("netgroup", NETGROUP)
        .file("gshadow", "lab:!::alice,bob\nnone:!::\n");
    let [files, sup] = ["files", "sup"].map(|service| {
        host.command("getent")
            .args(["-s", service])
            .args(words)
            .run()
    });
    assert_eq!(
        (sup.status, &sup.stdout),
        (files.status, &files.stdout),
        "{words:?}"
    );
    sup
}

fn site() -> Site {
    let site = Site::new();
    site.map("passwd", "alice:x:2001:2001:::\nbob:x:2002:2002:::\n")
        .map("netgroup", NETGROUP);
    site.map("group", "lab:x:5000:alice,bob\nnone:x:5001:\n");
    PrivateEtc::new(&site)
        .builder(&["sync"])
        .run()
        .succeeds()
        .has_no_complaint();
    site
}

#[test]
fn a_netgroup_expands_alike_through_nesting_and_cycles() {
    let site = site();
    agree(&site, &["netgroup", "compute"])
        .succeeds()
        .says("(g1,alice,)")
        .says("(l1,,)");
    agree(&site, &["netgroup", "all"]).succeeds();
    agree(&site, &["netgroup", "unknown"]).exits(2);
    site.getent(&["netgroup", "empty"])
        .succeeds()
        .never_shows("(");
}

#[test]
fn innetgr_matches_alike() {
    let site = site();
    for (question, answer) in [
        (["compute", "n1", "anyone", "*"], "= 1"),
        (["compute", "n2", "alice", "*"], "= 0"),
        (["compute", "g1", "alice", "*"], "= 1"),
        (["compute", "g1", "bob", "*"], "= 0"),
        (["loop", "g2", "*", "*"], "= 1"),
        (["gpus", "n1", "*", "*"], "= 0"),
        (["empty", "*", "*", "*"], "= 0"),
        (["all", "a", "b", "c"], "= 1"),
    ] {
        agree(&site, &[&["netgroup"], &question[..]].concat()).says(answer);
    }
}

#[test]
fn gshadow_lists_the_members_with_no_password() {
    let site = site();
    agree(&site, &["gshadow"]).prints("lab:!::alice,bob\nnone:!::\n");
    agree(&site, &["gshadow", "lab"]).succeeds();
    agree(&site, &["gshadow", "unknown"]).exits(2);
}
