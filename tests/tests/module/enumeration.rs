use std::fs::File;

use sup_tests::caches::{self, ALICE, BOB, STAFF, TEAM, outlast_lease, sample};
use sup_tests::{Probe, Site};

const END: &str = "ENOENT";
const WALKS: [(&str, [&str; 2]); 3] = [
    ("pwent", [ALICE, BOB]),
    ("grent", [STAFF, TEAM]),
    ("spent", ["alice:*:::::::", "bob:*:::::::"]),
];

fn many_users() -> Vec<String> {
    Vec::from_iter((5000..5500).map(|id| format!("u{id}:x:{id}:3000::/:/bin/sh")))
}

#[test]
fn a_walk_needs_no_set_call_and_stays_at_its_end() {
    let site = Site::with_cache(sample());
    for (next, [first, second]) in WALKS {
        Probe::new(&site)
            .expect(next, first)
            .expect(next, second)
            .expect(next, END)
            .expect(format!("direct {next}"), "NOTFOUND ENOENT");
    }
}

#[test]
fn set_and_end_both_rewind() {
    let site = Site::with_cache(sample());
    for (next, [first, _]) in WALKS {
        Probe::new(&site)
            .expect(format!("direct end{next}"), "SUCCESS")
            .expect(next, first)
            .tell(format!("set{next}"))
            .expect(next, first)
            .tell(format!("end{next}"))
            .expect(next, first);
    }
}

#[test]
fn keyed_lookups_and_other_walks_do_not_move_the_cursor() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    for user in [ALICE, BOB, END] {
        probe
            .expect("pwent", user)
            .expect("pwnam bob", BOB)
            .expect("grgid 3000", STAFF)
            .expect("grouplist 3000 alice", "3000,3001")
            .tell("setspent")
            .expect("spent", "alice:*:::::::");
    }
}

#[test]
fn erange_leaves_the_cursor_in_place() {
    let users = many_users();
    let names = Vec::from_iter(users.iter().map(|line| &line[..5]));
    let big = format!("big:x:4001:{}", names.join(","));
    let groups = ["a-small:x:4000:u5000", &big, "last:x:4002:"];
    let site = Site::with_cache(caches::encode(&users, &groups));
    let mut probe = Probe::new(&site);
    probe.tell("buffer 1024 0").expect("grent", groups[0]);
    for len in [1024, 2048, 4096] {
        probe.tell(format!("buffer {len} 0"));
        probe.expect("grent", "ERANGE");
    }
    probe.tell("buffer 8192 0").expect("grent", &big);
    probe.expect("grent", groups[2]).expect("grent", END);
}

#[test]
fn a_walk_finishes_on_the_version_it_began_with() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    probe.expect("pwent", ALICE);
    site.publish(caches::version(1));
    probe
        .expect("pwnam bob", "none")
        .expect("pwent", BOB)
        .expect("pwent", END)
        .tell("setpwent")
        .expect("pwent", &caches::alice_in_version(1));
}

#[test]
fn a_walk_releases_its_mapping_at_its_end_or_when_ended() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    probe.expect("pwent", ALICE).expect("grent", STAFF);
    assert_eq!(probe.mapped_caches(), 2);
    probe.expect("pwent", BOB).expect("pwent", END);
    assert_eq!(probe.mapped_caches(), 1);
    probe.tell("endgrent");
    assert_eq!(probe.mapped_caches(), 0);
}

#[test]
fn a_cache_cut_short_during_a_walk_ends_it_without_a_signal() {
    let users = many_users();
    let site = Site::with_cache(caches::encode(&users, &[STAFF]));
    let mut probe = Probe::new(&site);
    probe.expect("direct pwent", &users[0]);
    let cache = File::options().write(true).open(site.cache()).unwrap();
    cache.set_len(100).unwrap();
    outlast_lease();
    probe.expect("direct pwent", "UNAVAIL EIO");
    probe.expect("direct pwent", "UNAVAIL EIO");
}

#[test]
fn a_child_walks_on_without_moving_its_parent() {
    let site = Site::with_cache(sample());
    Probe::new(&site)
        .expect("pwent", ALICE)
        .expect("fork 2 pwent", BOB)
        .expect("pwent", BOB);
}

#[test]
fn an_empty_cache_has_empty_walks() {
    let site = Site::with_cache(sup_cache::Contents::default().encode().unwrap());
    for (next, _) in WALKS {
        Probe::new(&site).expect(format!("direct {next}"), "NOTFOUND ENOENT");
    }
}
