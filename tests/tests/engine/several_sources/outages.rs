//! One source is down, or the guard refuses it, and the others go on.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use sup_tests::loopback::wait_until;
use sup_tests::{Publisher, Run, Running, Site};

use super::{ANN, BOB, GIL, Two, numbered, source};

#[test]
fn a_source_that_is_down_keeps_its_records_and_fails_status() {
    let site =
        Two::new("[status]\nmetrics_file = 'sup.prom'\n[sources.campus]\npassword_hashes = true");
    let hash = "$6$salt$0123456789abcdef";
    site.write("campus/shadow", format!("ann:{hash}:19000::::::\n"));
    site.sync().succeeds();
    let kept = site.path("var/state/sources/campus/last-good.json");
    assert_eq!(kept.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    site.take_down("campus")
        .write("guests/passwd", "hal:x:7002:7002:::\n");
    site.sync().exits(1).complains("Check [sources.campus] dir");
    assert_eq!(site.users(), "ann=5001 bob=5002 hal=7002");
    site.getent(&["shadow", "ann"]).says(hash);
    let status = site.run("status --json").exits(1).json();
    assert_eq!(status["problems"][0]["cause"], "source");
    assert_eq!(
        [0, 1].map(|it| status["sources"][it]["result"].clone()),
        ["failed", "ok"]
    );
    let metrics = fs::read_to_string(site.path("sup.prom")).unwrap();
    assert!(metrics.contains("sup_source_success{source=\"campus\"} 0"));
    site.run("doctor")
        .exits(1)
        .says("the source campus has failed");
    site.run("explain ann")
        .says("campus: ")
        .complains("last good records");
    site.run("log")
        .says("without the changes of the source campus");

    site.configure("").sync().exits(1);
    site.getent(&["shadow", "ann"]).never_shows(hash);
    site.write("campus/passwd", ANN).sync().succeeds();
    site.run("status").succeeds();
    assert_eq!(site.users(), "ann=5001 hal=7002");
}

#[test]
fn nothing_is_published_if_the_last_good_records_are_lost_outdated_or_rolled_back() {
    for mishap in ["lost", "outdated", "rolled back", "restored"] {
        let site = Two::synced("");
        let kept = site.path("var/state/sources/campus/last-good.json");
        let earlier = fs::read(&kept).unwrap();
        site.write("campus/passwd", ANN).sync().succeeds();
        match mishap {
            "lost" => fs::remove_file(kept).unwrap(),
            "outdated" => fs::write(kept, earlier).unwrap(),
            "rolled back" => _ = site.run("rollback").succeeds(),
            _ => {
                let file = site.path("backup");
                site.builder(&["backup"]).arg(&file).run().succeeds();
                fs::remove_dir_all(site.path("var")).unwrap();
                site.builder(&["restore"]).arg(&file).run().succeeds();
            }
        }
        let before = site.users();
        site.take_down("campus").guests(BOB);
        site.run("sync --force")
            .exits(1)
            .complains("the source campus has failed");
        assert_eq!(site.users(), before, "{mishap}");
        site.write("campus/passwd", ANN)
            .run("sync --force")
            .succeeds();
        assert_eq!(site.users(), "ann=5001 gil=7001", "{mishap}");
    }
}

#[test]
fn newcomers_wait_for_an_earlier_source_that_was_never_read_but_not_for_a_later_one() {
    let site = Two::new("");
    site.take_down("campus")
        .sync()
        .exits(1)
        .complains("the source campus has failed");
    site.write("campus/passwd", ANN)
        .take_down("guests")
        .sync()
        .exits(1);
    assert_eq!(site.users(), "ann=5001");
    site.configure(&source("first", "first", 0)).guests("");
    site.sync()
        .exits(1)
        .complains("it waits until the earlier source first has been read");
    assert_eq!(site.users(), "ann=5001");
    site.write("first/passwd", BOB).sync().succeeds();
    assert_eq!(site.users(), "ann=5001 bob=5002 gil=7001");
}

#[test]
fn the_guard_refuses_one_source_and_its_records_never_become_the_last_good() {
    let site = Two::new("");
    site.write("campus/passwd", numbered("c", 10_000..10_300));
    site.write("guests/passwd", numbered("g", 7000..7020))
        .sync()
        .succeeds();
    site.write("campus/passwd", numbered("c", 10_001..10_300));
    site.write("guests/passwd", numbered("g", 7000..7005));
    site.write("guests/shadow", "g7000:*::::::1:\n");
    site.run("sync --dry-run").exits(3).says("- user g7019");
    (site.sync().exits(3))
        .complains("in the source guests, it would take away 16 of 20 active users")
        .complains("but for parking g7000");
    site.run("status")
        .exits(1)
        .complains("in the source guests")
        .complains("g7005");
    site.take_down("guests").sync().exits(1);
    assert!(!site.has("c10000") && site.has("g7019") && site.is_parked("g7000"));
    site.write("guests/passwd", numbered("g", 7000..7005));
    site.run("sync --force").succeeds();
    site.run("status").succeeds();
    assert!(!site.has("g7019"));

    site.write("guests/passwd", numbered("g", 7000..7002));
    site.configure("[sources.guests]\nguard_always_allows = 1");
    site.sync().exits(3).complains("3 of 4 active users");
    site.configure("").sync().succeeds();
}

#[test]
fn a_loss_that_the_settings_cause_in_one_source_stops_the_whole_run() {
    let site = Two::new("");
    site.write("campus/passwd", numbered("c", 10_000..10_300));
    site.write("guests/passwd", numbered("g", 7000..7020))
        .sync()
        .succeeds();
    for settings in ["[accounts]\nmin_id = 8000", "[access]\nlogin = ['all']"] {
        let members = Vec::from_iter((10_000..10_300).map(|it| format!("c{it}"))).join(",");
        site.write("campus/group", format!("all:x:9000:{members}\n"));
        site.configure("").sync().succeeds();
        site.configure(settings)
            .sync()
            .exits(3)
            .complains("in the source guests");
        assert!(!site.is_parked("g7019"));
    }
}

#[test]
fn a_watch_hears_every_source_and_adds_up_the_losses_of_each() {
    let site = Two::new("");
    site.write("campus/passwd", numbered("c", 10_000..10_300));
    site.write("guests/passwd", numbered("g", 7000..7020));
    let watch = Running::start(&site, "sync --watch");
    let replace = |source: &str, passwd: String| {
        site.write("draft", passwd);
        fs::rename(site.path("draft"), site.path(source).join("passwd")).unwrap();
    };
    watch.until("the first sync", || site.has("g7019"));
    replace("guests", numbered("g", 7000..7012));
    watch.until("guests leave", || !site.has("g7019"));
    replace("guests", numbered("g", 7000..7004));
    watch.wait_for("in the source guests, with the runs of the last 1h", 1);
    replace("campus", numbered("c", 10_001..10_300));
    watch.until("somebody leaves the campus", || !site.has("c10000"));
    assert!(site.has("g7011"));
}

#[test]
fn serve_receives_for_one_source_among_others() {
    let site = Site::for_pushes();
    let pushed = "[sources.pushed]\ntype = 'scim-push'\npriority = 2\nlisten = '127.0.0.1:0'\n\
                  token_file = 'token'\n[accounts]\nid_pool = '200000-299999'\n";
    site.write("sup.toml", source("campus", "campus", 1) + pushed);
    site.write("campus/passwd", ANN).sync().exits(1);
    let receiver = site.serve(&["--new-database"]);
    receiver.connect().add_user("pia");
    wait_until("the push is published", || site.user_count() == 2);
}

#[test]
fn a_snapshot_brings_the_other_sources_changes_but_is_no_fresher_than_the_oldest_source() {
    let publisher = Publisher::new(Two::new("").0);
    let node = publisher.node();
    let signed_at = || {
        node.sync().succeeds();
        node.builder(&["status", "--json"]).run().json()["snapshot"].clone()
    };
    publisher.sync().succeeds();
    let first = signed_at()["signed_at"].clone();
    wait_until("a second has passed", || signed_at()["age_seconds"] != 0);
    fs::remove_file(publisher.path("campus/passwd")).unwrap();
    publisher.write("guests/passwd", [GIL, "hal:x:7002:7002:::\n"].concat());
    publisher.sync().exits(1);
    assert_eq!(signed_at()["signed_at"], first);
    assert_eq!(node.user_count(), 4);
    publisher.write("campus/passwd", ANN).sync().succeeds();
    assert_ne!(signed_at()["signed_at"], first);
}
