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
