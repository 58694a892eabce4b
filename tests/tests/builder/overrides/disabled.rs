use std::ops::Range;

use serde_json::json;
use sup_tests::Site;

use super::{campus, is_in, run};
use crate::users;

fn expire(site: &Site, range: Range<u32>) {
    let lines = range.map(|n| format!("u{n}:*:19000:::::19001:\n"));
    site.map("shadow", String::from_iter(lines));
}

#[test]
fn the_expired_are_parked_while_the_guard_holds_back_the_leavers() {
    let site = campus("");
    site.map("passwd", users(0..50));
    expire(&site, 1..3);
    let dry = site.unchanged_by(|site| run(site, "sync --dry-run"));
    dry.exits(3).says("would park u1, u2");

    for _ in 0..2 {
        let refused = run(&site, "sync --json")
            .exits(3)
            .complains("expired: u1, u2");
        assert_eq!(refused.json()["result"], "stopped-by-guard");
        assert_eq!(refused.json()["parked_anyway"], json!(["u1", "u2"]));
        assert!(!is_in(&site, "u1") && is_in(&site, "u3") && is_in(&site, "u99"));
    }
    run(&site, "status").exits(1);

    // The cache would give them their old keys, which may be the reason why they were shut out.
    expire(&site, 2..3);
    site.sync().exits(3);
    assert!(!is_in(&site, "u1"));
    site.map("passwd", users(0..100)).sync().succeeds();
    assert!(is_in(&site, "u1") && !is_in(&site, "u2"));
    run(&site, "lock --list").prints("");
}

#[test]
fn too_many_do_not_pass_at_once_or_bit_by_bit() {
    let site = campus("");
    expire(&site, 0..21);
    assert_eq!(
        run(&site, "sync --json").exits(3).json()["parked_anyway"],
        json!([])
    );
    assert!(is_in(&site, "u0"));

    site.map("passwd", users(0..50));
    for count in [10, 20, 21] {
        expire(&site, 0..count);
        site.sync().exits(3);
    }
    assert!(!is_in(&site, "u19") && is_in(&site, "u20"));
}

#[test]
fn the_rest_does_not_pass_for_having_become_smaller() {
    let site = campus("");
    site.map("passwd", users(0..85));
    expire(&site, 0..10);
    for _ in 0..2 {
        site.sync().exits(3).complains("25 of 100 active users");
        assert!(!is_in(&site, "u9") && is_in(&site, "u99"));
    }
}

#[test]
fn unlock_does_not_let_in_somebody_who_has_expired_meanwhile() {
    let site = campus("");
    run(&site, "lock u1").succeeds();
    site.map("passwd", users(0..50));
    expire(&site, 1..2);
    site.sync().exits(3);
    run(&site, "unlock u1").succeeds().complains("stays out");
    assert!(!is_in(&site, "u1"));
}

#[test]
fn a_rollback_of_the_forced_run_leaves_them_parked() {
    let site = campus("");
    site.map("passwd", users(0..50));
    expire(&site, 1..2);
    site.sync().exits(3);
    run(&site, "sync --force").succeeds();
    run(&site, "rollback").succeeds();
    site.sync().exits(3);
    assert!(!is_in(&site, "u1") && is_in(&site, "u99"));
}
