//! kill -9 at each step between the ledger and the cache.

use std::collections::BTreeMap;

use sup_tests::{Run, Site, artifacts};

use super::{POOL, people, published, sync};

/// Kills a run that numbers `bo`, at each step in turn. By the next run `bo` has gone and `aaron`
/// has come, who would get the same id if it had been published and forgotten.
fn kill_at_each_step(start: fn() -> Site) {
    let saboteur = artifacts::saboteur();
    let mut outcomes = Vec::new();
    for step in 1.. {
        let site = start();
        let mut owners = BTreeMap::new();
        let mut note_owners = || {
            for word in published(&site).split_whitespace() {
                let (name, uid) = word.split_once(':').unwrap();
                let owner = owners.entry(uid.to_owned()).or_insert(name.to_owned());
                assert_eq!(owner, name, "step {step}: uid {uid} has had two owners");
            }
            owners.clone()
        };
        let mut killed = site.map("passwd", people("ann: bo:")).builder(&["sync"]);
        killed
            .env("LD_PRELOAD", &saboteur)
            .env("SABOTAGE", "kill")
            .env("SABOTAGE_AT", step.to_string());
        let was_killed = killed.run().stderr.contains("sabotaged ");
        let is_published = note_owners().values().any(|name| name == "bo");
        let is_in_ledger = super::ids(&site, &["list", "bo"]).status.success();
        outcomes.push((is_in_ledger, is_published));

        sync(&site, "aaron: ann:").succeeds().has_no_complaint();
        note_owners();
        sync(&site, "aaron: ann: bo:").succeeds();
        assert_eq!(
            note_owners().len(),
            3,
            "step {step}: somebody has had two uids"
        );
        if !was_killed {
            break;
        }
    }
    outcomes.dedup();
    assert_eq!(outcomes, [(false, false), (true, false), (true, true)]);
}

#[test]
fn a_first_run_killed_at_any_step_never_gives_one_id_to_two_people() {
    kill_at_each_step(|| {
        let site = Site::new();
        site.configure(POOL);
        site
    });
}

#[test]
fn a_later_run_killed_at_any_step_never_gives_one_id_to_two_people() {
    kill_at_each_step(|| super::site(POOL, "ann:"));
}

/// So many are written on a thread of their own, and the steps come in no fixed order.
#[test]
fn a_large_first_ledger_is_in_place_before_its_cache_though_a_step_fails() {
    let words = String::from_iter((0..1000).map(|it| format!("u{it}:{} ", 70_000 + it)));
    let saboteur = artifacts::saboteur();
    for step in (3..).map(|power| 1_u32 << power) {
        let site = Site::new();
        let mut sync = site.map("passwd", people(&words)).builder(&["sync"]);
        sync.env("LD_PRELOAD", &saboteur)
            .env("SABOTAGE", "fail")
            .env("SABOTAGE_AT", step.to_string());
        let was_sabotaged = sync.run().stderr.contains("sabotaged ");
        if site.cache().exists() {
            super::ids(&site, &["list", "u999"]).succeeds();
        }
        assert!(!site.path("var/state/.ledger.db.new").exists(), "{step}");
        if !was_sabotaged {
            assert!(site.cache().exists());
            break;
        }
    }
}
