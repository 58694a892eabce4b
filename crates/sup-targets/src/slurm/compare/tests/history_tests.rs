//! What must hold after each of any number of syncs.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;

use super::suspension_tests::{is_shut_out, locking, portrait};
use super::*;

const NAMES: [&str; 4] = ["a", "b", "c", "d"];
const LEVELS: [Level; 3] = [Level::None, Level::Operator, Level::Administrator];

/// Some of `NAMES`, which have the `uids` in their order.
fn entries(uids: impl Strategy<Value = Vec<u32>>) -> impl Strategy<Value = Vec<Entry>> {
    let grants = (select(&LEVELS[..]), subsequence(&PROJECTS[..], 0..=2));
    let grants = prop::collection::vec(prop::option::weighted(0.7, grants), NAMES.len());
    (uids, grants).prop_map(|(uids, grants)| {
        let all = NAMES.into_iter().zip(uids).zip(grants);
        let present = all.filter_map(|((name, uid), grants)| {
            grants.map(|(level, projects)| (name, uid, level, projects))
        });
        present.collect()
    })
}

fn uids() -> Just<Vec<u32>> {
    Just((2001..2006).collect())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6819),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn each_sync_ends_with_just_what_the_directory_calls_for(
        days in prop::collection::vec(entries(prop_oneof![uids(), uids().prop_shuffle()]), 1..5),
    ) {
        let mut cluster = Cluster::new();
        for entries in &days {
            let desired = desired(entries);
            cluster.sync(&desired);
            prop_assert!(cluster.state.users.keys().eq(desired.people.keys()));
            for (name, person) in &desired.people {
                let user = &cluster.state.users[name];
                prop_assert!(user.accounts.keys().eq(&person.accounts), "{name}");
                prop_assert!(user.accounts.values().all(|bars| *bars == ["", ""]), "{name}");
                prop_assert_eq!(user.level, person.level);
                prop_assert_eq!(&user.default_account, &Some(label(DEFAULT)));
                prop_assert_eq!(cluster.claims.users[name].uid, Some(person.uid));
            }
        }
    }

    #[test]
    fn what_was_made_by_hand_stays_and_all_else_follows(
        by_hand in entries(uids()),
        days in prop::collection::vec(entries(uids()), 1..5),
    ) {
        let mut cluster = synced(&desired(&[]));
        let by_hand = Vec::from_iter(by_hand.into_iter().filter(|it| !it.3.is_empty()));
        for (name, _, level, accounts) in &by_hand {
            accounts.iter().for_each(|it| cluster.take(&join(name, it)));
            cluster.take(&Action::SetLevel(*level).on(name));
        }
        for entries in &days {
            cluster.sync(&desired(entries));
            for name in NAMES {
                let both = || by_hand.iter().chain(entries).filter(|it| it.0 == name);
                let mut accounts = BTreeSet::from_iter(both().flat_map(|it| it.3.clone()));
                accounts.extend(entries.iter().any(|it| it.0 == name).then_some(DEFAULT));
                prop_assert_eq!(accounts_of(&cluster, name), Vec::from_iter(accounts));
                let level = cluster.state.users.get(name).map(|it| it.level);
                prop_assert_eq!(level, both().map(|it| it.2).max());
            }
            let mut bars = cluster.state.users.values().flat_map(|it| it.accounts.values());
            prop_assert!(bars.all(|it| *it == ["", ""]));
        }
    }

    #[test]
    fn locks_hold_while_they_stand_and_leave_no_trace(
        days in prop::collection::vec(
            (entries(prop_oneof![uids(), uids().prop_shuffle()]), subsequence(&[2001, 2002, 2003][..], 0..=2)),
            1..6,
        ),
        last in entries(uids()),
    ) {
        let mut cluster = Cluster::new();
        for (entries, locked) in &days {
            cluster.sync(&locking(desired(entries), locked));
            for (name, claim) in &cluster.claims.users {
                let is_locked = claim.uid.is_some_and(|it| locked.contains(&it));
                prop_assert!(!is_locked || is_shut_out(&cluster, name), "{name}");
            }
        }
        let (last, mut untouched) = (desired(&last), Cluster::new());
        cluster.sync(&last);
        untouched.sync(&last);
        prop_assert!(cluster.state.users.keys().eq(last.people.keys()));
        for name in last.people.keys() {
            prop_assert_eq!(portrait(&cluster, name), portrait(&untouched, name));
        }
    }

    #[test]
    fn jobs_delay_a_removal_but_let_nobody_submit_or_keep_a_level(
        days in prop::collection::vec(entries(uids()), 2..5),
    ) {
        let mut cluster = Cluster::new();
        for name in NAMES {
            let accounts = PROJECTS.into_iter().chain([DEFAULT]);
            cluster.busy.extend(accounts.map(|it| (name.into(), label(it))));
        }
        for entries in &days {
            let desired = desired(entries);
            cluster.sync(&desired);
            for (name, user) in &cluster.state.users {
                let person = desired.people.get(name);
                let open = user.accounts.iter().filter(|(_, bars)| **bars != ["0", "0"]);
                let wanted = person.iter().flat_map(|it| &it.accounts);
                prop_assert!(open.map(|(account, _)| account).eq(wanted), "{name}");
                prop_assert_eq!(user.level, person.map_or(Level::None, |it| it.level));
            }
        }
    }
}
