use std::fs;

use sup_tests::{Site, ssh_key};

use super::{HASH, campus, generation, is_in, run, take_source_down, wait_out};
use crate::{group, names, user, users};

#[test]
fn a_lock_parks_at_once_and_unlock_puts_back_the_same_bytes_with_no_source() {
    let site = campus("");
    let before = generation(&site);
    let bring_up = take_source_down(&site);

    run(&site, "lock U1 --reason stolen")
        .succeeds()
        .says("lock of u1 (uid 700001)");
    assert!(!is_in(&site, "u1") && is_in(&site, "u2"));
    site.getent(&["passwd", "u1"]).says("/usr/sbin/nologin");
    site.getent(&["shadow", "u1"]).never_shows(HASH);
    site.getent(&["group", "lab"]).never_shows(",u1,");
    run(&site, "lock --list")
        .says("u1 (uid 700001): locked")
        .says("reason: stolen");
    assert_eq!(
        run(&site, "lock --list --json").json()[0]["reason"],
        "stolen"
    );
    site.sync().exits(1);
    assert!(!is_in(&site, "u1"));

    run(&site, "unlock u1")
        .succeeds()
        .complains("the last sync published nothing");
    assert!(generation(&site) == before);
    run(&site, "lock --list").prints("");
    run(&site, "unlock u1").succeeds().says("no lock on u1");

    bring_up();
    run(&site, "lock u1").succeeds();
    site.sync().succeeds().says("No change");
}

#[test]
fn neither_lock_nor_unlock_releases_what_the_guard_holds_back() {
    let site = campus("access.login = ['lab']");
    let before = generation(&site);
    site.map("passwd", users(0..20) + &user("new", 710_000));
    site.configure("access.login = ['lab']\naccess.sudo = ['lab']\naccess.others = 'park'");
    site.sync().exits(3);

    run(&site, "lock u50").succeeds();
    assert!(!is_in(&site, "u50") && is_in(&site, "u51"));
    assert_eq!(names(&site, "passwd").len(), 90);
    site.sync().exits(3);
    assert!(!is_in(&site, "u50"));

    run(&site, "unlock u50").succeeds();
    assert!(generation(&site) == before);
}

#[test]
fn a_lock_outlives_force_a_rename_a_new_uid_and_an_absence() {
    let site = campus("");
    site.configure("accounts.on_id_mismatch = 'adopt'");
    run(&site, "lock u0").succeeds();
    let show = |line: &str| {
        let key = ssh_key(0);
        site.map("sshkey", format!("u0:{key}\nzed:{key}\n"));
        site.map("passwd", users(1..100) + line);
        run(&site, "sync --force").succeeds();
    };

    show(&user("zed", 700_000));
    assert!(!is_in(&site, "zed"));
    run(&site, "lock --list").says("zed (uid 700000)");
    show(&(user("zed", 700_000) + &user("u0", 720_000)));
    assert!(!is_in(&site, "zed") && is_in(&site, "u0"));
    show(&user("zed", 730_000));
    assert_eq!(site.id_of("passwd", "zed"), 730_000);
    assert!(!is_in(&site, "zed"));

    show("");
    run(&site, "ids release zed")
        .exits(1)
        .complains("who is locked");
    show(&user("zed", 730_000));
    assert!(!is_in(&site, "zed"));
    run(&site, "unlock zed").succeeds();
    assert!(is_in(&site, "zed"));
}

#[test]
fn somebody_without_login_or_who_has_left_can_be_locked_ahead() {
    let site = campus("access.login = ['lab']");
    site.map("passwd", users(1..100)).sync().succeeds();
    run(&site, "lock u0").succeeds();
    run(&site, "lock u95").succeeds();
    site.map("passwd", users(0..100))
        .map("group", group("lab", 800_000, 0..100));
    site.sync().succeeds();
    assert!(!is_in(&site, "u0") && !is_in(&site, "u95") && is_in(&site, "u96"));
}

#[test]
fn a_rollback_undoes_the_last_sync_and_no_lock() {
    let site = campus("");
    run(&site, "lock u2").succeeds();
    site.map("sshkey", format!("u1:{}\n", ssh_key(666)));
    run(&site, "sync --force").succeeds();
    run(&site, "lock u1").succeeds();
    run(&site, "unlock u2").succeeds();

    run(&site, "rollback").succeeds();
    assert!(!is_in(&site, "u1") && is_in(&site, "u2"));
    run(&site, "lock u3").succeeds();
    fs::write(site.cache(), "damaged").unwrap();
    site.sync().exits(3);
    assert!(!is_in(&site, "u1") && is_in(&site, "u2") && !is_in(&site, "u3"));

    run(&site, "unlock u1")
        .succeeds()
        .complains("a rollback holds");
    run(&site, "keys u1")
        .says(&ssh_key(1))
        .never_shows(&ssh_key(666));
    site.sync().exits(3);
}

#[test]
fn locks_that_run_out_are_lifted_by_any_sync_and_the_guard_weighs_none() {
    let site = campus("");
    for n in 0..25 {
        run(&site, &format!("lock u{n}")).succeeds();
    }
    site.sync().succeeds().says("25 parked");
    (0..25).for_each(|n| _ = run(&site, &format!("lock u{n} --until 1s")).succeeds());
    wait_out(&site, "lock");
    let bring_up = take_source_down(&site);
    site.sync().exits(1);
    assert!(is_in(&site, "u0") && is_in(&site, "u24"));
    bring_up();
    site.sync().succeeds().says("No change");
}

#[test]
fn locking_again_keeps_the_reason_and_the_end_of_their_work() {
    let site = campus("");
    run(&site, "lock u1 --end --reason stolen --until 1h").succeeds();
    run(&site, "lock u1").succeeds();
    let listed = run(&site, "lock --list")
        .says("with --end")
        .says("stolen")
        .never_shows("until");
    assert_eq!(listed.stdout.lines().count(), 1);
}

#[test]
fn what_cannot_be_locked_is_refused_with_nothing_changed() {
    let site = campus("");
    let long = format!("lock u1 --reason {}", "x".repeat(501));
    for (words, cause) in [
        ("lock root", "local account"),
        ("lock ROOT", "local account"),
        ("lock u100", "knows nobody"),
        ("unlock u100", "knows nobody"),
        ("lock u1 --until 24", "its unit"),
        ("lock u1 --until 2001-01-01T00:00:00Z", "in the future"),
        (&long, "500 characters"),
        ("lock", "required"),
    ] {
        site.unchanged_by(|site| run(site, words))
            .exits(2)
            .complains(cause);
    }
    run(&Site::new(), "lock u1")
        .exits(1)
        .complains("there is no cache");
}

#[test]
fn a_lock_needs_neither_the_configuration_nor_anything_but_the_cache() {
    let site = campus("");
    fs::remove_dir_all(site.path("var/state")).unwrap();
    site.configure("[access\n");
    run(&site, "lock u1")
        .exits(4)
        .complains("no target follows");
    assert!(!is_in(&site, "u1"));
    run(&site, "status")
        .exits(1)
        .complains("may not have taken effect");
    run(&site, "unlock u1").exits(2);

    site.configure("");
    run(&site, "unlock u1")
        .exits(1)
        .complains("on record but not in effect");
    site.sync().succeeds();
    assert!(is_in(&site, "u1"));
}

#[test]
fn a_damaged_cache_gets_no_new_checksum_and_is_made_again() {
    let site = campus("");
    let bytes = fs::read(site.cache()).unwrap();
    let at = bytes.windows(9).position(|it| it == b"/home/u77").unwrap();
    fs::write(
        site.cache(),
        [&bytes[..at], b"/evil", &bytes[at + 5..]].concat(),
    )
    .unwrap();
    let _down = take_source_down(&site);
    run(&site, "lock u1").succeeds().complains("is made again");
    assert!(!is_in(&site, "u1"));
    site.getent(&["passwd", "u77"]).says("/home/u77");
}

#[test]
fn no_damage_to_the_list_lifts_a_lock() {
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let damages: [Damage; 4] = [
        |_| None,
        |_| Some(Vec::new()),
        |bytes| Some(bytes[..bytes.len() / 2].into()),
        |bytes| {
            Some(
                String::from_utf8(bytes)
                    .unwrap()
                    .replace("700001", "700003")
                    .into(),
            )
        },
    ];
    let site = campus("access.login = ['lab']");
    run(&site, "lock u1").succeeds();
    run(&site, "lock u95").succeeds();
    for names in [
        &["overrides"][..],
        &["overrides-copy"],
        &["overrides", "overrides-copy"],
    ] {
        for damage in damages {
            for path in names.iter().map(|it| site.path("var/state").join(it)) {
                match damage(fs::read(&path).unwrap()) {
                    Some(bytes) => fs::write(path, bytes).unwrap(),
                    None => fs::remove_file(path).unwrap(),
                }
            }
            run(&site, "sync --force")
                .succeeds()
                .complains("damaged or lost");
            assert!(!is_in(&site, "u1") && is_in(&site, "u3"));
            run(&site, "lock --list").says("u1 (").says("u95 (");
        }
    }

    site.write("var/state/overrides", "?")
        .write("var/state/overrides-copy", "?");
    fs::remove_file(site.cache()).unwrap();
    run(&site, "sync --force")
        .exits(1)
        .complains("state reset overrides");
    for name in ["overrides", "overrides-copy"] {
        fs::remove_file(site.path("var/state").join(name)).unwrap();
    }
    run(&site, "sync --force").exits(1);
    assert!(!site.cache().exists());
    run(&site, "state reset overrides").succeeds();
    site.sync().succeeds();
}
