//! A publisher that is lost, long after its backup.

use std::fs;

use sup_tests::Publisher;

use super::{lose, may_log_in, people, run, run_all, site_with};

fn backed_up(names: &str) -> Publisher {
    let publisher = Publisher::new(site_with(names));
    run_all(&publisher, &["sync", "backup backup"]);
    publisher
}

#[test]
fn later_ids_locks_and_removals_are_learnt_from_the_snapshot() {
    let publisher = Publisher::new(site_with("ann bo mo"));
    let node = publisher.node();
    let before = [
        "sync",
        "grant bo --until 1h --sudo",
        "lock ann --reason audit",
        "backup backup",
    ];
    run_all(&publisher, &before);
    run_all(
        people(&publisher, "ann bo mo zed"),
        &["sync", "lock zed", "grant --remove bo"],
    );
    run_all(
        people(&publisher, "ann bo mo zed visitor"),
        &["sync", "grant mo --until 1h"],
    );
    let spent = publisher.id_of("passwd", "visitor");
    run_all(people(&publisher, "ann bo mo zed"), &["sync"]);
    run_all(&node, &["sync"]);
    let (cache, snapshot) = (fs::read(node.cache()).unwrap(), publisher.snapshot());

    lose(&publisher, "var");
    // The timer's sync fails, and leaves a state folder.
    publisher.sync().exits(1);
    (run(&publisher, "restore backup").succeeds())
        .says("Took from the snapshot the lock of zed")
        .says("Left out the grant of login and sudo to bo");
    assert_eq!(publisher.snapshot(), snapshot);
    run(&publisher, "lock --list").says("audit");
    run(&publisher, "grant --list").says("mo").never_shows("bo");
    run_all(&publisher, &["sync", "status"]);
    run_all(&node, &["sync"]);
    assert_eq!(fs::read(node.cache()).unwrap(), cache);

    run_all(
        people(&publisher, "ann bo cy mo zed"),
        &["sync", "unlock zed"],
    );
    run_all(&node, &["sync"]);
    assert_eq!(node.id_of("passwd", "cy"), spent + 1);
    assert!(may_log_in(&node, "zed"));
}

#[test]
fn the_guard_compares_with_the_snapshot_and_not_with_the_backup() {
    let names = Vec::from_iter((0..80).map(|n| format!("u{n}")));
    let publisher = backed_up(&names.join(" "));
    run_all(
        people(&publisher, &names[..40].join(" ")),
        &["sync --force"],
    );
    lose(&publisher, "var");
    run_all(&publisher, &["restore backup"]);
    people(&publisher, &names[..20].join(" ")).sync().exits(3);
    people(&publisher, &names[..40].join(" ")).sync().succeeds();
}

#[test]
fn a_snapshot_that_is_missing_damaged_foreign_or_older_stops_it() {
    let publisher = backed_up("ann bo");
    let older = publisher.snapshot();
    run_all(
        &publisher,
        &["sync --force", "sync --force", "backup backup", "lock bo"],
    );
    let (latest, foreign) = (publisher.snapshot(), backed_up("ann bo").snapshot());
    lose(&publisher, "var");
    let refused = |why| {
        let refused = publisher.untouched_by(|it| run(it, "restore backup"));
        refused
            .exits(1)
            .complains(why)
            .complains("--without-snapshot");
    };
    for (snapshot, why) in [
        (&older[..], "older than the backup"),
        (&latest[..latest.len() - 1], "state/snapshot"),
        (&foreign[..], "--public-key"),
    ] {
        publisher.offer_only(snapshot);
        refused(why);
    }
    lose(&publisher, "www");
    refused("there is none");
    fs::remove_file(publisher.path("sup.d/snapshot.toml")).unwrap();
    refused("[target.snapshot]");

    // The key is lost too.
    publisher
        .write("www/sup.snapshot", latest)
        .write("sup.d/snapshot.toml", "");
    fs::remove_file(publisher.path("signing-key")).unwrap();
    run_all(
        publisher.publish_to(&publisher.url(), ""),
        &["keygen signing-key"],
    );
    refused("--public-key");
    let restore = format!("restore backup --public-key {}", publisher.public_key);
    run_all(&publisher, &[&restore, "sync"]);
    assert!(!may_log_in(&publisher, "bo"));
}

#[test]
fn a_publisher_that_was_not_dead_after_all_is_noticed() {
    let publisher = backed_up("ann");
    let swap = |out: &str, back: &str| {
        fs::rename(publisher.path("var"), publisher.path(out)).unwrap();
        fs::create_dir_all(publisher.path(back)).unwrap();
        fs::rename(publisher.path(back), publisher.path("var")).unwrap();
    };
    swap("old", "new");
    run_all(&publisher, &["restore backup", "sync"]);
    swap("new", "old");
    let old = people(&publisher, "ann bo").sync();
    swap("old", "new");
    let new = people(&publisher, "ann cy").sync();
    let mut failed = [old, new].into_iter().filter(|it| !it.status.success());
    failed
        .next()
        .unwrap()
        .exits(4)
        .complains("Run one publisher only");
}

#[test]
fn a_publisher_that_is_rebuilt_without_a_backup_keeps_the_snapshots_locks() {
    let publisher = backed_up("ann bo");
    let node = publisher.node();
    run_all(&publisher, &["lock bo"]);
    publisher.write("export", run(&publisher, "ids export").stdout);
    lose(&publisher, "var");
    run_all(&publisher, &["ids import export"]);
    run(&publisher, "sync --force")
        .succeeds()
        .complains("lock of bo");
    run_all(&node, &["sync"]);
    assert!(!may_log_in(&publisher, "bo") && !may_log_in(&node, "bo"));
    run_all(&publisher, &["unlock bo", "sync --force"]);
    assert!(may_log_in(&publisher, "bo"));
}

#[test]
fn a_node_gets_back_its_own_locks_and_refuses_an_older_snapshot() {
    let publisher = backed_up("ann bo");
    let (node, older) = (publisher.node(), publisher.snapshot());
    run_all(&publisher, &["lock bo"]);
    run_all(&node, &["sync", "lock ann", "backup backup"]);
    run_all(&publisher, &["unlock bo"]);
    let latest = publisher.snapshot();
    lose(&node, "var");
    run_all(&node, &["restore backup"]);
    publisher.offer_only(older);
    node.sync().exits(1);
    publisher.write("www/sup.snapshot", latest);
    node.sync().succeeds();
    assert_eq!(["ann", "bo"].map(|it| may_log_in(&node, it)), [false, true]);
}

#[test]
fn the_guard_compares_the_clusters_access_with_what_the_snapshot_gave() {
    let names = Vec::from_iter((0..40).map(|n| format!("u{n}")));
    let publisher = Publisher::new(site_with(&names.join(" ")));
    publisher.map("group", "crew:x:5000:\nadmins:x:5001:u0\n");
    let configure = |cluster: &str| {
        let own = "[access]\nlogin = ['admins']\n";
        publisher.write("sup.d/access.toml", format!("{own}{cluster}"));
    };
    let right = "[cluster.access]\nlogin = ['crew']\nadmin = ['admins']\nothers = 'park'\n";
    configure(right);
    run_all(&publisher, &["sync", "backup backup"]);
    lose(&publisher, "var");
    run_all(&publisher, &["restore backup"]);
    let (mistyped, sudo) = (
        right.replace("crew", "crow"),
        format!("{right}sudo = ['crew']"),
    );
    for wrong in [&mistyped[..], &sudo[..], ""] {
        configure(wrong);
        publisher.sync().exits(3);
    }
    configure(right);
    run_all(&publisher, &["sync", "status"]);
}

#[test]
fn locks_and_word_of_a_standstill_go_out_before_there_is_a_cache() {
    for is_held in [false, true] {
        let names = Vec::from_iter((0..40).map(|n| format!("u{n}"))).join(" ");
        let publisher = backed_up(&names);
        let node = publisher.node();
        run_all(people(&publisher, &format!("{names} zed")), &["sync"]);
        if is_held {
            run_all(&publisher, &["rollback"]);
        }
        lose(&publisher, "var");
        run_all(
            people(&publisher, "u0 u1 u2"),
            &["restore backup", "lock u0"],
        );
        publisher.sync().exits(3);
        run_all(&publisher, &["lock u1"]);
        assert!(!publisher.cache().exists());
        node.sync().complains("the publisher has been stuck");
        let logins = ["u0", "u1", "u39", "zed"].map(|it| may_log_in(&node, it));
        assert_eq!(logins, [false, false, true, !is_held]);
        run_all(people(&publisher, &names), &["sync --force", "unlock u0"]);
        run_all(&node, &["sync"]);
        assert_eq!(["u0", "u1"].map(|it| may_log_in(&node, it)), [true, false]);
    }
}

#[test]
fn without_the_snapshot_it_says_that_the_cluster_is_unguarded() {
    let publisher = backed_up("ann");
    lose(&publisher, "var");
    (run(&publisher, "restore backup --without-snapshot").succeeds())
        .complains("unguarded")
        .complains("sync --dry-run");
}

#[test]
fn a_backup_of_the_other_kind_of_host_is_refused() {
    let publisher = backed_up("ann bo");
    let node = publisher.node();
    run_all(&node, &["sync", "lock ann", "backup backup"]);
    for (from, to, why) in [
        (&node, &*publisher, "is of a node"),
        (&*publisher, &node, "is configured as a node"),
    ] {
        to.write("other", fs::read(from.path("backup")).unwrap());
        let refused = to.untouched_by(|it| run(it, "restore other"));
        refused.exits(1).complains(why);
    }
}
