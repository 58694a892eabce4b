//! The guard.

use sup_tests::{Run, Site, ssh_key};

use crate::{group, names, users};

fn site_of(count: u32) -> Site {
    let site = Site::new();
    site.map("passwd", users(0..count)).sync().succeeds();
    site
}

#[track_caller]
fn refuses(site: &Site, reason: &str) {
    let before = std::fs::read(site.cache()).unwrap();
    site.sync()
        .exits(3)
        .complains(reason)
        .complains("sync --force");
    site.builder(&["sync", "--dry-run"])
        .run()
        .exits(3)
        .complains(reason);
    assert_eq!(std::fs::read(site.cache()).unwrap(), before);
}

#[test]
fn a_run_that_leaves_no_users_is_refused_even_as_the_first() {
    let first = Site::new();
    first
        .map("passwd", "")
        .sync()
        .exits(3)
        .complains("no users");
    assert!(!first.cache().exists());

    let site = site_of(2);
    refuses(site.map("passwd", "# nobody\n"), "it would leave no users");
    site.builder(&["sync", "--force"])
        .run()
        .succeeds()
        .complains("--force passes the guard");
    site.getent(&["passwd", "u0"]).exits(2);
    site.sync().succeeds().says("No change");
}

#[test]
fn a_loss_must_be_both_more_than_ten_and_more_than_the_percentage() {
    site_of(11).map("passwd", users(0..1)).sync().succeeds();
    refuses(
        site_of(12).map("passwd", users(0..1)),
        "11 of 12 active users",
    );
    site_of(100).map("passwd", users(0..80)).sync().succeeds();
    refuses(
        site_of(100).map("passwd", users(0..79)),
        "21 of 100 active users",
    );
}

#[test]
fn newcomers_do_not_make_up_for_leavers() {
    refuses(
        site_of(50).map("passwd", users(30..200)),
        "30 of 50 active users",
    );
}

#[test]
fn force_passes_it_once_and_the_percentage_can_be_set() {
    let site = site_of(100);
    site.map("passwd", users(0..60))
        .builder(&["sync", "--force"])
        .run()
        .succeeds();
    assert_eq!(names(&site, "passwd").len(), 60);
    refuses(site.map("passwd", users(0..30)), "30 of 60");
    site.configure("guard.max_removed_percent = 50")
        .sync()
        .succeeds();
}

#[test]
fn parking_counts_as_taking_away_and_those_already_parked_do_not() {
    let site = site_of(40);
    let expired: String = (0..20).map(|n| format!("u{n}:*::::::1:\n")).collect();
    refuses(site.map("shadow", expired), "20 of 40 active users");
    site.builder(&["sync", "--force"]).run().succeeds();
    site.map("passwd", users(20..40))
        .sync()
        .succeeds()
        .says("20 removed");
}

#[test]
fn groups_memberships_and_keys_are_each_guarded() {
    let site = site_of(30);
    let empty_groups: String = (0..20)
        .map(|n| group(&format!("g{n}"), 800_000 + n, 0..0))
        .collect();
    let everyone = group("all", 810_000, 0..30);
    let keys: String = (0..30).map(|n| format!("u{n}:{}\n", ssh_key(n))).collect();
    site.map("group", empty_groups.clone() + &everyone)
        .map("sshkey", keys)
        .sync()
        .succeeds();

    refuses(site.map("group", &everyone), "20 of 21 groups");
    refuses(
        site.map("group", empty_groups.clone() + &group("all", 810_000, 0..5)),
        "25 of 30 memberships",
    );
    refuses(
        site.map("group", empty_groups + &everyone)
            .map("sshkey", ""),
        "30 of 30 keys",
    );
}

#[test]
fn an_existing_set_of_sudoers_cannot_grow_by_more_than_ten() {
    let site = site_of(60);
    site.configure("access.sudo = ['ops']");
    site.map("group", group("ops", 800_000, 0..15))
        .sync()
        .succeeds();
    site.map("group", group("ops", 800_000, 0..25))
        .sync()
        .succeeds();
    refuses(
        site.map("group", group("ops", 800_000, 0..36)),
        "add 11 sudoers to the present 25",
    );
}

/// A shadow map in which these users end on this day.
fn ending(users: std::ops::Range<u32>, day: u32) -> String {
    users.map(|n| format!("u{n}:*::::::{day}:\n")).collect()
}

#[test]
fn an_empty_or_cut_shadow_map_brings_nobody_back_but_a_renewal_passes() {
    let site = site_of(200);
    site.map("shadow", ending(0..14, 1)).sync().succeeds();
    refuses(site.map("shadow", ""), "14 of 14 parked users back in");
    refuses(site.map("shadow", ending(0..3, 1)), "11 of 14 parked");
    site.map("shadow", ending(0..13, 1)).sync().succeeds();
    site.getent(&["passwd", "u13"]).says("/bin/sh");
    site.map("shadow", "")
        .builder(&["sync", "--force"])
        .run()
        .succeeds();
    site.getent(&["passwd", "u0"]).says("/bin/sh");
}

#[test]
fn expiry_dates_may_be_put_off_but_not_vanish() {
    let site = site_of(30);
    site.map("shadow", ending(0..20, 90_000)).sync().succeeds();
    site.map("shadow", ending(0..20, 90_365)).sync().succeeds();
    refuses(site.map("shadow", ""), "20 of 20 expiry dates");
}

#[test]
fn a_first_grant_is_no_return_and_those_without_one_hide_none() {
    let site = Site::new();
    site.configure("[access]\nlogin = ['hpc']\nothers = 'park'");
    let granting = |count| site.map("group", group("hpc", 800_000, 0..count));
    granting(100).map("passwd", users(0..400));
    site.map("shadow", ending(0..12, 1) + &ending(300..400, 1))
        .sync()
        .succeeds();
    granting(250).sync().succeeds();
    refuses(site.map("shadow", ""), "12 of 12 parked");
}

#[test]
fn leavers_who_stay_away_hide_no_return_and_their_own_is_weighed() {
    let site = site_of(200);
    site.configure("accounts.on_departure = 'disable'");
    site.map("passwd", users(0..100))
        .map("shadow", ending(0..12, 1));
    site.builder(&["sync", "--force"]).run().succeeds();
    refuses(site.map("passwd", users(0..200)), "100 of 112 parked");
    refuses(
        site.map("passwd", users(0..100)).map("shadow", ""),
        "12 of 12 parked",
    );
}

#[test]
fn mending_refused_records_is_no_return_unless_they_had_expired() {
    let site = site_of(100);
    let doubled = users(0..100) + &users(0..15).replace(":/home", "2:/home");
    site.map("passwd", &doubled).sync().succeeds();
    site.getent(&["passwd", "u0"]).says("nologin");
    site.sync().succeeds();
    site.map("passwd", users(0..100)).sync().succeeds();

    site.map("shadow", ending(0..15, 1)).sync().succeeds();
    site.map("passwd", &doubled)
        .map("shadow", "")
        .sync()
        .succeeds();
    refuses(site.map("passwd", users(0..100)), "15 of 15 parked");
}

#[test]
fn a_shared_group_that_gives_root_cannot_grow_by_more_than_ten() {
    let site = site_of(30);
    site.configure("accounts.share_local = ['docker']");
    site.map("group", group("docker", 800_000, 0..2))
        .sync()
        .succeeds();
    refuses(
        site.map("group", group("docker", 800_000, 0..13)),
        "add 11 sudoers to the present 2",
    );
}
