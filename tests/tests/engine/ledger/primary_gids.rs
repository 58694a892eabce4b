//! A primary gid can carry a grant, so it must not land in a group that the source did not mean.

use sup_tests::{Run, Site};

use super::{POOL, published};

/// Syncs `name:uid:gid` users and `name:gid:members` groups, and gives all that was printed.
#[track_caller]
fn sync(site: &Site, users: &str, groups: &str) -> String {
    let lines = |words: &str, rest: &str| -> String {
        let line = |word: &str| word.replacen(':', ":x:", 1) + rest;
        words.split_whitespace().map(line).collect()
    };
    site.map("group", lines(groups, "\n"));
    let outcome = site.map("passwd", lines(users, ":::\n")).sync().succeeds();
    outcome.stdout + &outcome.stderr
}

fn gid(site: &Site, name: &str) -> String {
    let line = site.getent(&["passwd", name]).succeeds().stdout;
    line.split(':').nth(3).unwrap().into()
}

fn groups(site: &Site) -> String {
    site.builder(&["show", "group"]).run().succeeds().stdout
}

#[test]
fn a_gid_that_is_kept_for_one_group_is_not_shared_with_a_new_one() {
    let site = Site::new();
    site.configure("access.sudo = ['admins']\n");
    sync(&site, "ann:2001:2001 bob:2002:2002", "admins:5000:ann");
    let said = sync(
        &site,
        "ann:2001:2001 bob:2002:5000",
        "admins:5001:ann lab:5000:bob",
    );
    assert!(said.contains("its gid would be 5000"), "{said}");
    assert_eq!(groups(&site), "admins:x:5000:ann\n");
    assert_eq!(published(&site), "ann:2001 bob:2002!");
}

#[test]
fn users_stay_with_their_groups_when_the_gids_shift_along() {
    let site = Site::new();
    sync(
        &site,
        "ann:2001:5001 bob:2002:5000",
        "lab:5000: admins:5001:",
    );
    sync(
        &site,
        "ann:2001:5002 bob:2002:5001",
        "lab:5001: admins:5002:",
    );
    assert_eq!([gid(&site, "ann"), gid(&site, "bob")], ["5001", "5000"]);
}

#[test]
fn a_users_own_gid_is_never_one_from_the_pool_or_that_of_a_group_that_left() {
    let site = Site::new();
    site.configure(POOL);
    sync(&site, "ann:2001:2001", "admins::ann secret:5000:ann");
    sync(
        &site,
        "ann:2001:2001 bob:900000:900000 cy:5000:",
        "admins::ann",
    );
    assert_eq!(published(&site), "ann:2001");
}

#[test]
fn a_new_group_cannot_take_the_gid_that_a_user_has_for_want_of_one() {
    let site = Site::new();
    sync(&site, "ann:2001: bob:2002:", "");
    sync(&site, "ann:2001: bob:2002:", "lab:2001:bob");
    assert_eq!(published(&site), "ann:2001 bob:2002");
    assert_eq!(groups(&site), "");
}

#[test]
fn a_pool_leaves_a_group_with_a_local_name_as_a_label_that_grants() {
    let site = Site::new();
    site.configure(&format!("{POOL}access.login = ['sudo']\n"));
    sync(&site, "ann:2001:2001 bob:2002:2002", "sudo::ann");
    assert_eq!(published(&site), "ann:2001");
    assert_eq!(groups(&site), "");
}
