//! A host that publishes no snapshot, and so has only what is left on it to go by.

use std::fs;

use super::{lose, may_log_in, people, run, run_all, site_with};

#[test]
fn all_comes_back_and_nothing_is_served_until_a_sync() {
    let site = site_with("gone mo");
    run_all(&site, &["sync"]);
    let steps = [
        "sync",
        "lock mo --reason phished",
        "grant bo --until 1h --sudo",
    ];
    run_all(people(&site, "ann bo mo"), &steps);
    let answers = || ["ids export", "lock --list", "grant --list"].map(|it| run(&site, it).stdout);
    let (before, log) = (answers(), run(&site, "log").stdout);
    let cache = fs::read(site.cache()).unwrap();
    run_all(&site, &["backup backup"]);

    lose(&site, "var");
    (run(&site, "restore backup").succeeds()).says("Brought back the lock of mo");
    run_all(&site, &["restore backup"]);
    assert!(!site.cache().exists());
    assert_eq!(answers(), before);
    let restored = run(&site, "log").says("restored backup, taken on").stdout;
    assert_eq!(restored.matches(&log).count(), 1);
    run_all(&site, &["sync", "status", "backup backup"]);
    assert_eq!(fs::read(site.cache()).unwrap(), cache);
}

#[test]
fn the_guard_compares_the_first_sync_with_the_backup() {
    let names = Vec::from_iter((0..40).map(|n| format!("u{n}")));
    let site = site_with(&names.join(" "));
    run_all(&site, &["sync", "backup backup"]);
    lose(&site, "var");
    run_all(&site, &["restore backup"]);
    for _ in 0..2 {
        people(&site, &names[..20].join(" ")).sync().exits(3);
        assert!(!site.cache().exists());
    }
    people(&site, &names[1..].join(" ")).sync().succeeds();
    assert!(!site.path("var/state/guard-baseline").exists());
}

#[test]
fn an_old_one_undoes_nothing_that_the_state_or_the_cache_still_shows() {
    for lost in [None, Some("var/state")] {
        let site = site_with("ann bo mo");
        run_all(
            &site,
            &[
                "sync",
                "grant bo --until 1h --sudo",
                "lock ann",
                "backup backup",
            ],
        );
        let since = ["sync", "lock mo", "grant --remove bo", "unlock ann"];
        run_all(people(&site, "ann bo mo zed"), &since);
        let uid = site.id_of("passwd", "zed");
        lost.inspect(|it| lose(&site, it));

        (run(&site, "restore backup").succeeds())
            .complains("brought back the lock of ann")
            .says("Left out the grant");
        people(&site, "ann bo cy mo zed").sync().succeeds();
        run(&site, "grant --list").never_shows("bo");
        let logins = ["ann", "bo", "mo"].map(|it| may_log_in(&site, it));
        assert_eq!(logins, [false, true, false]);
        assert_eq!(site.id_of("passwd", "zed"), uid);
    }
}

#[test]
fn damaged_state_and_that_of_a_timer_which_came_first_are_replaced_and_kept() {
    let site = site_with("bo");
    run_all(&site, &["sync"]);
    run_all(
        people(&site, "ann bo"),
        &["sync", "grant ann --until 1h", "backup backup"],
    );
    let before = run(&site, "ids export").stdout;
    for name in ["ledger.db", "overrides", "overrides-copy", "slurm.json"] {
        site.write(&format!("var/state/{name}"), name);
    }
    run(&site, "restore backup")
        .succeeds()
        .says("before-restore-");
    let files = site.files();
    for name in ["ledger.db", "overrides", "slurm.json"] {
        let mut kept = files.iter().filter(|it| it.0.contains("before-restore-"));
        assert!(kept.any(|it| it.1.bytes == name.as_bytes()), "{name}");
    }
    run(&site, "state list").never_shows("damaged");

    lose(&site, "var");
    run_all(&site, &["sync"]);
    run(&site, "restore backup")
        .succeeds()
        .complains("It is replaced");
    assert_eq!(run(&site, "ids export").stdout, before);
    run(&site, "grant --list").says("ann");
}

#[test]
fn a_hold_comes_back_with_its_generation_unless_it_was_lifted_here() {
    let site = site_with("ann");
    run_all(&site, &["sync"]);
    run_all(
        people(&site, "ann intruder"),
        &["sync", "rollback", "backup backup"],
    );
    lose(&site, "var");
    run(&site, "restore backup")
        .succeeds()
        .complains("a rollback holds");
    site.sync().exits(3);
    assert_eq!(
        ["ann", "intruder"].map(|it| may_log_in(&site, it)),
        [true, false]
    );
    run_all(&site, &["sync --force", "restore backup", "sync"]);
}
