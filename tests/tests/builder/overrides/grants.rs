use std::fs;

use sup_tests::Site;

use super::{HASH, campus, generation, is_in, run, take_source_down, wait_out};
use crate::{group, names};

const LAB_ONLY: &str = "access.login = ['lab']";

fn this_host() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname")
        .unwrap()
        .trim()
        .into()
}

fn has_sudo(site: &Site, name: &str) -> bool {
    let bytes = fs::read(site.cache()).unwrap();
    let cache = sup_cache::Cache::open(&bytes).unwrap();
    let user = cache.users().by_name(name.as_bytes()).unwrap().unwrap();
    cache.account(&user).unwrap().grant >= sup_cache::Grant::Sudo
}

#[test]
fn a_grant_and_its_removal_need_no_source_and_touch_nobody_else() {
    let site = campus(LAB_ONLY);
    let before = generation(&site);
    let bring_up = take_source_down(&site);
    run(&site, "grant u95 --until 24h --reason vendor").succeeds();
    assert!(is_in(&site, "u95"));
    assert_eq!(names(&site, "passwd").len(), 91);
    run(&site, "grant --list")
        .says("u95 (uid 700095): login on all nodes")
        .says("vendor");
    run(&site, "lock --list").prints("");

    bring_up();
    site.sync().succeeds().says("No change");
    let _down = take_source_down(&site);
    run(&site, "grant --remove u95").succeeds();
    assert!(generation(&site) == before);
}

#[test]
fn a_grant_ends_on_time_with_no_sync_and_takes_only_what_it_gave() {
    let site = campus(LAB_ONLY);
    run(&site, "grant u1 --until 2s --sudo")
        .succeeds()
        .complains("sudo is off");
    run(&site, "grant u95 --until 2s").succeeds();
    assert!(has_sudo(&site, "u1") && !has_sudo(&site, "u95"));
    wait_out(&site, "grant");
    assert!(!is_in(&site, "u95") && is_in(&site, "u1"));

    site.sync().succeeds();
    site.getent(&["passwd", "u95"]).exits(2);
    assert!(!has_sudo(&site, "u1") && is_in(&site, "u1"));
}

#[test]
fn a_grant_holds_only_on_its_nodes_and_a_second_replaces_the_first() {
    let site = campus(LAB_ONLY);
    let here = format!("grant u95 --until 1h --nodes gpu[01-04],{}", this_host());
    run(&site, &here).succeeds().has_no_complaint();
    assert!(is_in(&site, "u95"));
    run(&site, "grant u95 --until 1h --nodes gpu[01-04]")
        .succeeds()
        .complains("does nothing");
    site.sync().succeeds();
    assert!(!is_in(&site, "u95"));
    assert_eq!(
        run(&site, "grant --list --json").json()[0]["nodes"],
        "gpu[01-04]"
    );
}

#[test]
fn a_grant_beats_no_lock_denial_or_expiry() {
    let site = campus("access = { login = ['lab'], deny = ['banned'], deny_users = ['u91'] }");
    site.map(
        "group",
        group("lab", 800_000, 0..90) + &group("banned", 800_001, 92..93),
    );
    site.map("shadow", "u93:*:19000:::::19001:\n")
        .sync()
        .succeeds();
    run(&site, "lock u94").succeeds();
    for n in 91..95 {
        let cause = if n == 94 {
            "stays out"
        } else {
            "still has no login"
        };
        run(&site, &format!("grant u{n} --until 1h --sudo"))
            .succeeds()
            .complains(cause);
        assert!(!is_in(&site, &format!("u{n}")));
    }
    site.sync().succeeds().says("No change");
    run(&site, "unlock u94").succeeds();
    assert!(is_in(&site, "u94"));
}

#[test]
fn a_rollback_brings_back_no_grant_even_with_no_directory_or_configuration() {
    let site = campus(LAB_ONLY);
    run(&site, "grant u95 --until 1h").succeeds();
    run(&site, "grant u1 --until 1h --sudo").succeeds();
    site.map("group", group("lab", 800_000, 0..89))
        .sync()
        .succeeds();
    site.configure("[access\n");
    run(&site, "grant --remove u95").exits(4);
    run(&site, "grant --remove u1").exits(4);
    run(&site, "rollback").succeeds();
    assert!(is_in(&site, "u89") && !is_in(&site, "u95"));
    assert!(is_in(&site, "u1") && !has_sudo(&site, "u1"));
}

#[test]
fn a_host_keeps_no_hash_of_somebody_without_login() {
    let site = campus("access.login_users = ['u2']");
    let mut files = site.files().into_values();
    assert!(!files.any(|it| String::from_utf8_lossy(&it.bytes).contains(HASH)));
}

#[test]
fn a_grant_that_is_mistyped_is_refused_with_nothing_changed() {
    let site = campus(LAB_ONLY);
    for (words, cause) in [
        ("grant u95", "--until"),
        ("grant u95 --until 2030-01-01", "its zone"),
        ("grant u95 --until 1h --nodes gpu[1-", "not closed"),
        ("grant u95 --until 1h --nodes=", "names no host"),
        ("grant root --until 1h", "local account"),
        ("grant stranger --until 1h", "knows nobody"),
    ] {
        site.unchanged_by(|site| run(site, words))
            .exits(2)
            .complains(cause);
    }
}
