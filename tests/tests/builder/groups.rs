//! Groups' names, and members that match nobody.

use sup_tests::{ODD_GROUP_NAMES, Run, Site};

use super::{group, pairs, refusals, user, users, warnings};

#[test]
fn a_group_with_any_name_that_can_be_written_resolves_and_grants() {
    let site = Site::new();
    let lines = (ODD_GROUP_NAMES.iter().zip(800_000..)).map(|(name, gid)| group(name, gid, 0..1));
    let lines = Vec::from_iter(lines);
    site.map("passwd", users(0..2)).map("group", lines.concat());
    site.configure("access.login = ['r&d']");
    site.sync().succeeds().has_no_complaint();
    for (name, line) in ODD_GROUP_NAMES.iter().zip(&lines) {
        site.getent(&["group", name]).prints(line);
        (site.builder(&["explain", name]).run().succeeds()).says("it lists 1 admitted user");
    }
    site.getent(&["passwd"]).prints(&users(0..1));
    site.builder(&["log"]).run().says("Team (Optics)");

    let export = site.builder(&["ids", "export"]).run().succeeds().stdout;
    let other = Site::new();
    let mut import = other.write("export", export).builder(&["ids", "import"]);
    import.arg(other.path("export")).run().succeeds();
}

#[test]
fn a_group_that_the_pool_cannot_number_is_warned_of_and_still_grants() {
    let site = Site::new();
    site.configure("accounts.id_pool = '800000-800999'\naccess.login = ['+x']");
    site.map("passwd", users(0..2))
        .map("group", "+x:x::u0\n1234:x::\nLab #2:x::u1\ndocker:x::\n");
    let unnumbered = ["+x", "1234", "docker"].map(|it| (it, "unnumbered-group"));
    assert_eq!(warnings(&site), pairs(&unnumbered));
    assert_eq!(refusals(&site), []);
    site.sync().never_shows("id_pool");
    site.getent(&["group"]).prints("Lab #2:x:800000:\n");
    site.getent(&["passwd"]).prints(&users(0..1));
}

#[test]
fn members_that_match_nobody_make_one_warning_and_a_dry_run_lists_them() {
    let site = Site::new();
    // A refused user has a warning of their own.
    site.map("passwd", users(0..1) + &user("low", 5));
    site.map("group", "web:x:800000:www-data,U0,a b,low\n");
    let sync = site.builder(&["sync"]).run().succeeds();
    sync.complains(r#"2 group members match nobody in the source: "a b" in "web", "www-data" in"#);
    site.getent(&["group"]).prints("web:x:800000:u0\n");
    site.builder(&["explain", "a b"]).run().says("\"web\"");

    site.map(
        "group",
        group("web", 800_000, 0..30) + &group("lab", 800_001, 0..3),
    );
    let sync = site.sync().succeeds().complains("31 group members match");
    assert_eq!(sync.stderr.matches("nobody").count(), 1, "{sync}");
    sync.complains("`sync --dry-run` lists").never_shows("u29");
    let listing = site.builder(&["sync", "--dry-run"]).run().succeeds();
    listing
        .says("\"u29\"")
        .says(r#"2 members match nobody in the source: "u1", "u2""#);
    site.builder(&["explain", "web"]).run().says("\"u29\"");
}
