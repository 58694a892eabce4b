//! A ledger from a backup that has caught up with the last directory gives the ids that the lost one
//! would have given.

use sup_model::findings::IdField;
use sup_model::records::{RawGroup, RawId, RawUser, StableId};

use super::*;
use crate::accounts::SourceDefaults;
use crate::fixtures::settings;
use crate::ledger::Published;

const POOL: &str = "accounts.id_pool = '200000-299999'\n";

fn rules(toml: &str) -> Accounts {
    settings(toml, |root| Accounts::read(root, SourceDefaults::NONE)).unwrap()
}

/// Each record is `name/stable id/id`, of which the last two may be empty or missing. `%` begins a group's.
fn admit(records: &str, rules: &Accounts, book: &mut Book) -> Directory {
    let mut raw = RawRecords::default();
    for record in records.split(' ') {
        let mut parts = record.split('/').chain(["", ""]);
        let [name, stable_id, id] = [(); 3].map(|()| parts.next().unwrap());
        let stable_id = (!stable_id.is_empty()).then(|| StableId(stable_id.into()));
        let (origin, id) = (Origin::Named(record.into()), RawId::parse(id));
        match name.strip_prefix('%') {
            Some(name) => raw.groups.push(RawGroup {
                alternatives: Vec::new(),
                may_grant: true,
                stable_id,
                origin,
                handle: None,
                name: name.into(),
                gid: id,
                members: Default::default(),
            }),
            None => raw.users.push(RawUser {
                stable_id,
                uid: id,
                gecos: "Sam Lee".into(),
                ..RawUser::new(origin, name.into())
            }),
        }
    }
    let admission = Admission {
        rules,
        local: &LocalAccounts::parse("", ""),
        is_published: &|_| false,
        now: 0,
    };
    admission.admit(raw, book).unwrap().directory
}

/// The backup is taken after the first step, and the ledger is lost before the last.
/// A step `-ID` releases that id.
#[track_caller]
fn assert_nothing_is_lost(toml: &str, steps: &[&str]) {
    let (rules, mut lost) = (rules(toml), Book::default());
    let [first, between @ .., last] = steps else {
        panic!("too few steps");
    };
    let mut directory = admit(first, &rules, &mut lost);
    let mut restored = lost.clone();
    for step in between {
        match step.strip_prefix('-') {
            Some(id) => drop(
                lost.release(id, &[IdField::Uid, IdField::Gid], true)
                    .unwrap(),
            ),
            None => directory = admit(step, &rules, &mut lost),
        }
    }
    assert!(lost.continues(&restored), "{toml}{steps:?}");
    restored.catch_up(&Published {
        directory: &directory,
        rules: &rules,
        are_records_lost: false,
        now: 0,
    });
    let [expected, found] = [lost, restored].map(|mut book| {
        let Directory { users, groups, .. } = admit(last, &rules, &mut book);
        (users, groups)
    });
    assert_eq!(found, expected, "{toml}{steps:?}");
}

#[test]
fn nobody_changes_id_or_name_whatever_has_happened_since_the_backup() {
    let histories: [&[&str]; 7] = [
        // Newcomers, and one more who sorts before them.
        &[
            "m/1",
            "m/1 z/2 %g/7",
            "m/1 y/3 z/2 %g/7",
            "a/4 m/1 y/3 z/2 %f/8 %g/7",
        ],
        &["m", "m z %g", "m y z %g", "a m y z %f %g"],
        // Renamed before the loss, and after it.
        &["m/1 %g/7", "n/1 m/2 %h/7 %g/8", "n/1 m/2 %h/7 %g/8"],
        &["m/1", "m/1 y/2 %g/7", "a/3 m/1 z/2 %h/7"],
        // A namesake, before the loss and after it.
        &["m/1 n/2", "n/2", "m/3 n/2", "m/3 n/2"],
        &["m/1", "m/1 y/2", "m/1 y/3"],
        // Left and back.
        &["m/1 n/2", "n/2", "a/3 m/1 n/2"],
    ];
    let namings = [
        "",
        "accounts.names = 'full_name'",
        "accounts.on_departure = 'disable'",
    ];
    for naming in namings {
        for steps in histories {
            assert_nothing_is_lost(&format!("{POOL}{naming}\n"), steps);
        }
    }
}

/// A snapshot does not name them, so a name that SUP made up stays theirs only if they are kept parked.
#[test]
fn the_ids_of_those_who_came_and_went_are_not_given_again() {
    let steps = ["m/1", "m/1 z/2 %g/7", "m/1", "a/3 m/1 %f/8"];
    let parked = "accounts.names = 'full_name'\naccounts.on_departure = 'disable'";
    for settings in ["", parked] {
        assert_nothing_is_lost(&format!("{POOL}{settings}\n"), &steps);
    }
}

#[test]
fn ids_from_the_source_follow_a_release_and_a_renumbering() {
    let released = [
        "m/1/3000 n/2/3001",
        "n/2/3001",
        "-3000",
        "n/2/3001 o/3/3000",
    ];
    assert_nothing_is_lost("", &[&released[..], &released[3..]].concat());
    let renumbered = "m/1/3005 %g/7/4005";
    assert_nothing_is_lost(
        "accounts.on_id_mismatch = 'adopt'",
        &[
            "m/1/3000 %g/7/4000",
            renumbered,
            "m/1/3005 x/9/3000 %g/7/4005",
        ],
    );
    assert_nothing_is_lost(
        "",
        &["m//3000", "m//3000 n//3001", "m//3000", "m//3000 o//3002"],
    );
}

#[test]
fn a_ledger_that_was_begun_afresh_does_not_continue_the_old_one() {
    let (rules, [mut old, mut new]) = (rules(POOL), Default::default());
    for step in ["m/1", "a/2 m/1"] {
        admit(step, &rules, &mut old);
    }
    admit("a/2 b/3 m/1", &rules, &mut new);
    assert!(!new.continues(&old));
    old.reserve_ids_of(&new);
    assert_eq!(Vec::from_iter(old.notes.spent), [200_002]);
}
