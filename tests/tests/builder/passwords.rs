//! Password hashes, which are opt-in and have a file of their own.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use sup_tests::{Probe, Run, Site};

use crate::{user, users};

const HASH: &str = "$6$salt$0123456789abcdef";

fn site() -> Site {
    let shadow = format!(
        "u0:{HASH}:19000:0:90:7::99999:\nu1:!{HASH}:0:::::: \nu2:{HASH}::::::1:\nu3::0::::::\n"
    );
    let site = Site::new();
    site.configure("source.password_hashes = true")
        .map("passwd", users(0..4));
    site.map("shadow", shadow)
        .sync()
        .succeeds()
        .never_shows(HASH);
    site
}

#[test]
fn a_usable_hash_is_served_with_its_ageing_and_a_lock_without() {
    let site = site();
    let expected =
        format!("u0:{HASH}:19000:0:90:7::99999:\nu1:!{HASH}:::::::\nu2:*::::::1:\nu3:*:::::::\n");
    site.getent(&["shadow"]).prints(&expected);
    site.getent(&["shadow", "u0"]).says(HASH);
    site.getent(&["passwd"]).never_shows(HASH);
    site.builder(&["show", "shadow"])
        .run()
        .succeeds()
        .never_shows(HASH);
}

#[test]
fn hashes_are_only_in_files_that_nobody_else_can_read() {
    let site = site();
    let holders = site
        .files()
        .into_iter()
        .filter(|(_, file)| String::from_utf8_lossy(&file.bytes).contains(HASH));
    let holders = Vec::from_iter(holders.map(|(name, file)| (name, file.mode)));
    let private = ["var/shadow.db", "var/state/directory"];
    assert_eq!(holders, private.map(|it| (it.to_owned(), 0o600)));

    fs::set_permissions(site.path("var/shadow.db"), Permissions::from_mode(0o644)).unwrap();
    site.sync().succeeds();
    assert_eq!(site.files()["var/shadow.db"].mode, 0o600);
}

#[test]
fn no_process_keeps_the_hashes_mapped_and_a_change_is_seen_at_once() {
    let site = site();
    let mut probe = Probe::new(&site);
    assert!(probe.ask("spnam u0").contains(HASH));
    let maps = probe.proc_file("maps");
    assert!(
        maps.contains("cache.db") && !maps.contains("shadow.db"),
        "{maps}"
    );

    site.map(
        "shadow",
        "u0:$6$another$0123456789::::::99999:\nu2:*::::::1:\n",
    );
    site.sync()
        .succeeds()
        .says("~ user u0 (uid 700000): password\n")
        .never_shows("$6$");
    probe.expect("spnam u0", "u0:$6$another$0123456789::::::99999:");
}

#[test]
fn turning_them_off_removes_the_file() {
    let site = site();
    site.configure("").sync().succeeds();
    assert!(!site.path("var/shadow.db").exists());
    site.getent(&["shadow", "u0"]).prints("u0:*::::::99999:\n");
}

#[test]
fn without_a_sound_file_the_entry_stays_and_no_password_matches() {
    let site = site();
    let (path, without) = (site.path("var/shadow.db"), "u0:*::::::99999:\n");
    fs::set_permissions(&path, Permissions::from_mode(0o666)).unwrap();
    site.getent(&["shadow", "u0"]).prints(without);
    site.write("var/shadow.db", "damaged")
        .getent(&["shadow", "u0"])
        .prints(without);
    fs::remove_file(&path).unwrap();
    site.getent(&["shadow", "u0"]).prints(without);
    site.builder(&["verify"])
        .run()
        .exits(1)
        .complains("shadow.db");
    site.sync().succeeds().says("Published");
    site.getent(&["shadow", "u0"]).says(HASH);
    site.builder(&["verify"]).run().succeeds();
}

#[test]
fn an_old_file_gives_no_hash_to_a_newcomer_of_the_same_name() {
    let site = site();
    let old = fs::read(site.path("var/shadow.db")).unwrap();
    let other = Site::new();
    other
        .configure("source.password_hashes = true")
        .map("passwd", user("u0", 700_009));
    other
        .map("shadow", "u0:$6$another$0123456789:::::::\n")
        .sync()
        .succeeds();
    other
        .write("var/shadow.db", old)
        .getent(&["shadow", "u0"])
        .prints("u0:*:::::::\n");
}

#[test]
fn a_rollback_restores_the_hashes_and_the_log_holds_none() {
    let site = site();
    site.map("shadow", "").sync().succeeds();
    site.getent(&["shadow"]).never_shows(HASH);
    let files = site.files();
    assert_eq!(files["var/state/previous/shadow.db"].mode, 0o600);

    let rollback = site.builder(&["rollback"]).run();
    rollback.succeeds().never_shows(HASH);
    site.getent(&["shadow", "u0"]).says(HASH);
    site.builder(&["verify"]).run().succeeds();
    let log = site.builder(&["log", "--json"]).run();
    log.says("password").never_shows(HASH);
}
