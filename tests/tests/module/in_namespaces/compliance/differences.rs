//! Where SUP means to differ. Each case gives the answer of `files`, then SUP's.

use super::pair::Pair;

const ALICE: &str = "alice:x:2001:3000::/home/alice:/bin/sh";
const BOB: &str = "bob:x:2002:3000::/home/bob:/bin/sh";

fn with_groups(group: &str) -> Pair {
    Pair::new(&format!("{ALICE}\n{BOB}\n"), group, "")
}

#[test]
fn no_password_and_no_ageing_but_the_expiry_is_served() {
    let (user, group) = (
        "alice:$6$hash:2001:3000::/home/alice:/bin/sh",
        "team:$6$hash:3000:",
    );
    let shadow = "alice:$6$hash:19000:1:90:7::99999:";
    Pair::new(user, group, shadow)
        .probes()
        .differ("pwnam alice", user, ALICE)
        .differ("grnam team", group, "team:x:3000:")
        .differ("spnam alice", shadow, "alice:*::::::99999:");
}

#[test]
fn every_user_has_a_shadow_entry() {
    let pair = with_groups("");
    pair.probes().differ("spnam bob", "none", "bob:*:::::::");
}

#[test]
fn a_walk_is_in_order_of_name() {
    let pair = Pair::new(&format!("{BOB}\n{ALICE}\n"), "", "");
    let mut probes = pair.probes();
    assert!(probes.agree("pwent").starts_with("root:"));
    probes.differ("pwent", BOB, ALICE);
    probes.differ("pwent", ALICE, BOB);
}

#[test]
fn members_are_known_users_in_order_once_each_and_match_in_any_case() {
    let team = "team:x:3001:bob,ghost,ALICE,bob";
    with_groups(team)
        .probes()
        .differ("grnam team", team, "team:x:3001:alice,bob")
        .differ("grouplist 3000 ghost", "3000,3001", "3000")
        .differ("grouplist 3000 alice", "3000", "3000,3001");
}

#[test]
fn a_group_list_ascends_and_holds_each_gid_once() {
    let pair = with_groups("a:x:3002:bob\nb:x:3001:bob\nc:x:3001:bob\n");
    let mut probes = pair.probes();
    probes.differ(
        "grouplist 3000 bob",
        "3000,3002,3001,3001",
        "3000,3001,3002",
    );
}

#[test]
fn the_lowest_name_answers_for_a_shared_gid_and_not_the_first() {
    let pair = with_groups("b:x:3001:\na:x:3001:\n");
    pair.probes().differ("grgid 3001", "b:x:3001:", "a:x:3001:");
}

#[test]
fn another_entry_that_is_too_large_does_not_cause_erange() {
    let large = format!("aaron:x:2000:3000:{}:/:/bin/sh", "g".repeat(2000));
    let pair = Pair::new(&format!("{large}\n{ALICE}\n"), "", "");
    let mut probes = pair.probes();
    probes.agree("buffer 1024 0");
    probes.differ("pwnam alice", "ERANGE", ALICE);
    probes.differ("pwnam unknown", "ERANGE", "none");
}
