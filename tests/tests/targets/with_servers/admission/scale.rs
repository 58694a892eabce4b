//! Past what one object holds.

use std::time::Instant;

use sup_tests::Run;

use super::bridge::{Bridge, JOB_CONTROLLER, pod};

#[test]
fn a_hundred_thousand_users_fit_and_too_many_accounts_are_refused() {
    let bridge = Bridge::start();
    let line = |n: u32| format!("user{n:06}:x:{}:{}:::\n", 100_000 + n, 6000 + n % 1000);
    let projects = String::from_iter((0..1000).map(|n| format!("proj-{n:03}:x:{}:\n", 6000 + n)));
    bridge
        .site
        .map("passwd", String::from_iter((0..100_000).map(line)));
    bridge.site.map("group", projects);
    let started = Instant::now();
    bridge.sync_and_wait();
    println!("in force after {:?}", started.elapsed());
    for n in (0..100_000).step_by(9_091) {
        let (user, account) = (format!("user{n:06}"), format!("proj-{:03}", n % 1000));
        bridge.admits(&user, &pod(&user, &account));
    }
    bridge.denies(
        "user099999",
        &pod("199999", "proj-000"),
        "only to proj-999,sup",
    );
    bridge.denies(JOB_CONTROLLER, &pod("user100000", "sup"), "not that of");

    // Anagrams share a shard, and 150 of them in 40 long accounts are too much for it.
    let crowd = (0..150).map(|n| format!("{}b{}", "a".repeat(n), "a".repeat(149 - n)));
    let crowd = Vec::from_iter(crowd);
    let users = (5000..)
        .zip(&crowd)
        .map(|(uid, name)| format!("{name}:x:{uid}:5000:::\n"));
    let groups = (7000..7040).map(|gid| format!("proj-{gid:0>200}:x:{gid}:{}\n", crowd.join(",")));
    bridge
        .site
        .map("passwd", String::from_iter(users) + &line(1));
    bridge.site.map("group", String::from_iter(groups));
    let outcome = bridge.site.builder(&["sync", "--force"]).run();
    outcome.exits(4).complains("would pass the 1 MiB");
    for user in ["user000000", &crowd[0]] {
        bridge.soon_denies(user, &pod(user, "sup"), "not that of");
    }
    bridge.soon_admits(&crowd[149], &pod(&crowd[149], "sup"));
    bridge.admits("user000001", &pod("user000001", "sup"));
}
