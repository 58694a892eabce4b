//! A revocation that has not taken effect is named until it has.

use std::fs;

use sup_tests::{Site, ssh_key};

use super::metrics::{SETTING, assert_has};
use super::{break_source, published, run, users};

const TEXT_TARGET: &str = "[target.text]\ndir = 'maps'\n";

/// Each as `TARGET USER`.
fn unrevoked(site: &Site) -> Vec<String> {
    let status = run(site, "status --json").json();
    let all = status["unrevoked"].as_array().unwrap().iter();
    let text = |it: &serde_json::Value, key: &str| it[key].as_str().unwrap().to_owned();
    all.map(|it| format!("{} {}", text(it, "target"), text(it, "user")))
        .collect()
}

#[test]
fn a_failing_target_names_all_who_have_lost_something_since_it_last_worked() {
    let site = published(0..5);
    site.map("sshkey", format!("u0:{}\n", ssh_key(0)))
        .map("group", "lab:x:40000:u1,u2\n");
    site.configure(&format!("{SETTING}{TEXT_TARGET}"))
        .sync()
        .succeeds();
    fs::rename(site.path("maps"), site.path("maps.away")).unwrap();
    site.write("maps", "a file, where a folder belongs");

    site.map("passwd", users(0..3))
        .sync()
        .exits(4)
        .complains("u3, u4");
    site.map("sshkey", "").map("group", "lab:x:40000:u2\n");
    site.map("passwd", users(0..4)).sync().exits(4);
    site.sync().exits(4).complains("u0, u1, u4");
    break_source(&site);
    site.sync().exits(1);
    assert_eq!(unrevoked(&site), ["text u0", "text u1", "text u4"]);
    run(&site, "-q status").exits(1).complains("u0, u1, u4");
    run(&site, "doctor").exits(1).says("u0, u1, u4");
    assert_has(
        &site,
        &[
            "sup_unrevoked_users 3",
            "sup_unrevoked{target=\"text\",user=\"u4\"} 1",
        ],
    );

    fs::remove_file(site.path("maps")).unwrap();
    site.map("passwd", users(0..4)).sync().succeeds();
    assert!(unrevoked(&site).is_empty());
    assert_has(&site, &["sup_unrevoked_users 0"]);
}

#[test]
fn a_stopped_run_names_whom_it_leaves_in() {
    let site = published(0..30);
    site.map("passwd", users(0..18))
        .sync()
        .exits(3)
        .complains("u18, u19");
    assert_eq!(unrevoked(&site).len(), 12);
    run(&site, "-q status").exits(1).complains("u18, u19");

    let barred = users(0..29).replace("u7:/bin/sh", "u7:/bin/false");
    site.map("passwd", barred + "toor:x:0:0::/:/bin/sh\n");
    run(&site, "sync --strict").exits(1).complains("u29");
    assert_eq!(unrevoked(&site), ["cache u29", "cache u7"]);
    site.sync().succeeds();
    assert!(unrevoked(&site).is_empty());
}

#[test]
fn a_dry_run_that_is_refused_shows_the_steps_that_force_would_take() {
    let site = published(0..30);
    site.configure(TEXT_TARGET).sync().succeeds();
    site.map("passwd", users(0..5));
    let steps = |output: &str| {
        Vec::from_iter(
            output
                .lines()
                .filter(|it| it.starts_with("> "))
                .map(String::from),
        )
    };
    let maps = || fs::read(site.path("maps/passwd.cache")).unwrap();
    let before = maps();
    let shown = site
        .untouched_by(|site| run(site, "sync -n"))
        .exits(3)
        .stdout;
    let json = run(&site, "sync -n --json").exits(3).json();
    assert_eq!(json["targets"][0]["name"], "text");
    site.sync().exits(3).never_shows("> text");
    assert_eq!(maps(), before);

    let taken = run(&site, "sync --force").succeeds().stdout;
    assert!(!steps(&taken).is_empty());
    assert_eq!(steps(&shown), steps(&taken));
}
