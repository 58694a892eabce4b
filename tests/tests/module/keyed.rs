//! Lookups by name and id. The probe checks in each direct one that success leaves errno alone.

use sup_cache::Account;
use sup_tests::caches::{self, ALICE, BOB, STAFF, TEAM, sample};
use sup_tests::{Probe, Site};

#[test]
fn glibc_loads_the_module_for_getent() {
    let site = Site::with_cache(sample());
    let users = site.getent(&["passwd", "alice", "2002"]).succeeds();
    users.prints(&format!("{ALICE}\n{BOB}\n"));
    site.getent(&["passwd", "carol"]).exits(2).prints("");
}

#[test]
fn every_key_finds_its_entry_and_leaves_errno_alone() {
    let site = Site::with_cache(sample());
    for route in ["direct ", ""] {
        Probe::new(&site)
            .expect(format!("{route}pwnam alice"), ALICE)
            .expect(format!("{route}pwuid 2002"), BOB)
            .expect(format!("{route}grnam team"), TEAM)
            .expect(format!("{route}grgid 3000"), STAFF)
            .expect(format!("{route}spnam bob"), "bob:*:::::::");
    }
}

#[test]
fn shadow_carries_the_expiry_and_no_other_ageing_field() {
    let mut contents = caches::contents(&[ALICE, BOB], &[STAFF]);
    contents.users[0].account.expiry = Some(30_000);
    contents.users[1].account = Account::PARKED;
    let site = Site::with_cache(contents.encode().unwrap());
    Probe::new(&site)
        .expect("spnam alice", "alice:*::::::30000:")
        .expect("spnam bob", "bob:*::::::1:");
}

#[test]
fn an_odd_name_is_simply_not_found() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    let near_misses = ["x.y", "", "Alice", "alic", "alice ", "+alice", "team:", "x"];
    let near_misses = near_misses.map(str::as_bytes).into_iter();
    for name in near_misses.chain([&[b'a'; 5000][..], b"\xff\xfe"]) {
        for lookup in ["pwnam ", "grnam ", "spnam "] {
            let lookup = [lookup.as_bytes(), name].concat();
            probe.expect(&lookup, "none");
            probe.expect([b"direct ", &lookup[..]].concat(), "NOTFOUND ENOENT");
        }
    }
}

#[test]
fn an_absent_or_reserved_id_is_not_found() {
    let site = Site::with_cache(sample());
    let mut probe = Probe::new(&site);
    for id in [0, 1, 2003, 65534, 1 << 31, u32::MAX] {
        probe.expect(format!("direct pwuid {id}"), "NOTFOUND ENOENT");
        probe.expect(format!("direct grgid {id}"), "NOTFOUND ENOENT");
    }
}

#[test]
fn names_of_every_length_and_the_highest_ids_are_found() {
    let entry = |len: u32| {
        let (name, uid) = ("n".repeat(len as usize), u32::MAX - len);
        (format!("{name}:x:{uid}:3000::/:/bin/sh"), name, uid)
    };
    let users = Vec::from_iter((1..=255).map(|len| entry(len).0));
    let site = Site::with_cache(caches::encode(&users, &[STAFF]));
    let mut probe = Probe::new(&site);
    for (line, name, uid) in (1..=255).map(entry) {
        probe.expect(format!("pwnam {name}"), &line);
        probe.expect(format!("pwuid {uid}"), &line);
    }
}

#[test]
fn the_lowest_name_answers_for_a_shared_gid() {
    let site = Site::with_cache(caches::encode(&[ALICE], &["b:x:3000:", "a:x:3000:alice"]));
    Probe::new(&site)
        .expect("grgid 3000", "a:x:3000:alice")
        .expect("grnam b", "b:x:3000:");
}

#[test]
fn the_name_may_lie_in_the_buffer_that_the_answer_overwrites() {
    let site = Site::with_cache(sample());
    Probe::new(&site).expect("again 2001", ALICE);
}
