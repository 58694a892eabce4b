//! The rules are those of docs/guides/slurm.md.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use sup_model::checked::{AbsolutePath, Gecos, Gid, Uid, UserName};
use sup_model::directory::{Keys, Standing, User};

use super::model::Cluster;
use crate::slurm::desired::{Desired, Lock, Outsider, Person, SkipReason};
use crate::slurm::names::Label;
use crate::slurm::settings::Shape;
use crate::slurm::state::{Association, Level};
use crate::slurm::step::{Action, Step};

const DEFAULT: &str = "general";
const NAMES: [&str; 4] = ["a", "b", "c", "d"];
/// One sorts before the default account, and one after it.
const PROJECTS: [&str; 2] = ["bio", "physics"];
const LEVELS: [Level; 3] = [Level::None, Level::Operator, Level::Administrator];

/// A name, a uid, a level, and the accounts besides the default one.
type Entry = (&'static str, u32, Level, Vec<&'static str>);

fn label(name: &str) -> Label {
    Label::listed(name)
}

fn desired(entries: &[Entry]) -> Desired {
    let people = entries.iter().map(|(name, uid, level, projects)| {
        let person = Person {
            uid: *uid,
            accounts: projects
                .iter()
                .copied()
                .chain([DEFAULT])
                .map(label)
                .collect(),
            level: *level,
            skip_reason: None,
        };
        (name.to_string(), person)
    });
    let accounts = PROJECTS.into_iter().chain([DEFAULT]);
    Desired {
        people: people.collect(),
        locks: BTreeMap::new(),
        names_by_uid: entries.iter().map(|it| (it.1, it.0.into())).collect(),
        accounts: accounts.map(|it| (label(it), Shape::default())).collect(),
        refused_people: BTreeMap::new(),
        narrowed: BTreeMap::new(),
        outsiders: BTreeMap::new(),
        bars_hand_made: false,
        mere_parents: BTreeSet::new(),
        default_account: label(DEFAULT),
        spent_names: BTreeSet::new(),
        knows_groups: true,
        warnings: Vec::new(),
    }
}

fn only(name: &'static str, level: Level, projects: &[&'static str]) -> Desired {
    desired(&[(name, 2001, level, projects.into())])
}

fn synced(desired: &Desired) -> Cluster {
    let mut cluster = Cluster::new();
    cluster.sync(desired);
    cluster
}

fn join(name: &str, account: &str) -> Step {
    let (is_further, account) = (account != DEFAULT, label(account));
    let action = Action::Join {
        is_further,
        account,
    };
    action.on(name)
}

fn bar(name: &str, account: &str) -> Step {
    Action::Bar(label(account)).on(name)
}

fn remove(name: &str, account: &str, is_default: bool) -> Step {
    let account = label(account);
    let action = Action::Remove {
        is_default,
        account,
    };
    action.on(name)
}

fn accounts_of<'a>(cluster: &'a Cluster, name: &str) -> Vec<&'a str> {
    let user = cluster.state.users.get(name).into_iter();
    user.flat_map(|it| it.accounts.keys().map(Label::as_str))
        .collect()
}

#[test]
fn a_newcomer_joins_the_default_account_first_and_then_gets_their_level() {
    let mut cluster = synced(&desired(&[]));
    let steps = cluster.sync(&only("a", Level::Operator, &["bio"]));
    let raise = Action::SetLevel(Level::Operator).on("a");
    assert_eq!(steps, [join("a", DEFAULT), raise, join("a", "bio")]);
}

#[test]
fn a_leaver_is_barred_everywhere_and_then_removed_with_their_default_last() {
    let mut cluster = synced(&only("a", Level::None, &["physics"]));
    let expected = [
        bar("a", DEFAULT),
        bar("a", "physics"),
        remove("a", "physics", false),
        remove("a", DEFAULT, true),
    ];
    assert_eq!(cluster.sync(&desired(&[])), expected);
}

#[test]
fn a_leaver_keeps_their_default_while_another_association_has_jobs() {
    let mut cluster = synced(&only("a", Level::None, &["bio"]));
    cluster.busy.insert(("a".into(), label("bio")));
    assert_eq!(
        cluster.sync(&desired(&[])),
        [bar("a", "bio"), bar("a", DEFAULT)]
    );
}

#[test]
fn a_level_that_was_raised_further_by_hand_is_not_lowered() {
    let mut cluster = synced(&only("a", Level::Operator, &[]));
    cluster.take(&Action::SetLevel(Level::Administrator).on("a"));
    assert_eq!(cluster.sync(&only("a", Level::None, &[])), []);
}

#[test]
fn the_default_moves_before_its_association_goes() {
    let mut cluster = synced(&only("a", Level::None, &PROJECTS));
    cluster.take(&Action::SetDefault(label("physics")).on("a"));
    let expected = [
        bar("a", "physics"),
        Action::SetDefault(label(DEFAULT)).on("a"),
        remove("a", "physics", false),
    ];
    assert_eq!(cluster.sync(&only("a", Level::None, &["bio"])), expected);
}

#[test]
fn one_who_returns_while_their_jobs_run_gets_their_own_limits_back() {
    let member = only("a", Level::None, &["bio"]);
    let (mut cluster, limits) = (synced(&member), ["0".to_owned(), String::new()]);
    *cluster.bars("a", &label("bio")) = limits.clone();
    cluster.busy.insert(("a".into(), label("bio")));
    assert_eq!(
        cluster.sync(&only("a", Level::None, &[])),
        [bar("a", "bio")]
    );
    let unbar = Action::Unbar(label("bio"), limits).on("a");
    assert_eq!(cluster.sync(&member), [unbar]);
}

#[test]
fn a_rename_keeps_the_user_unless_slurm_has_had_the_new_name() {
    let (old, mut new) = (only("a", Level::None, &[]), only("b", Level::None, &[]));
    let rename = Action::Rename("b".into()).on("a");
    assert_eq!(synced(&old).sync(&new), [rename]);

    new.spent_names.insert("b".into());
    let mut cluster = synced(&old);
    cluster.busy.insert(("a".into(), label(DEFAULT)));
    assert_eq!(cluster.sync(&new), [bar("a", DEFAULT)]);
    cluster.busy.clear();
    let expected = [remove("a", DEFAULT, true), join("b", DEFAULT)];
    assert_eq!(cluster.sync(&new), expected);
}

#[test]
fn a_name_that_passes_to_another_uid_is_removed_and_added_anew() {
    let mut cluster = synced(&only("a", Level::Administrator, &[]));
    let expected = [
        Action::SetLevel(Level::None).on("a"),
        bar("a", DEFAULT),
        remove("a", DEFAULT, true),
        join("a", DEFAULT),
    ];
    let successor = desired(&[("a", 2002, Level::None, vec![])]);
    assert_eq!(cluster.sync(&successor), expected);
}

#[test]
fn a_name_that_slurm_would_mistake_is_not_added_but_its_bearer_still_loses_access() {
    let mut skipped = only("B", Level::None, &[]);
    skipped.people.get_mut("B").unwrap().skip_reason = Some(SkipReason::Folded);
    assert_eq!(synced(&desired(&[])).sync(&skipped), []);

    let mut cluster = synced(&only("a", Level::Administrator, &["bio"]));
    let expected = [
        Action::SetLevel(Level::None).on("a"),
        bar("a", "bio"),
        remove("a", "bio", false),
    ];
    assert_eq!(cluster.sync(&skipped), expected);
}

#[test]
fn a_refused_record_changes_nothing() {
    let mut cluster = synced(&only("a", Level::Administrator, &["bio"]));
    cluster.directory.as_mut().unwrap().refused.users = ["a".into()].into();
    assert_eq!(cluster.sync(&desired(&[])), []);
}

#[test]
fn a_refused_record_keeps_only_what_its_groups_still_give() {
    let mut cluster = synced(&only("a", Level::Administrator, &PROJECTS));
    cluster.directory.as_mut().unwrap().refused.users = ["a".into()].into();
    let mut refused = desired(&[]);
    refused.refused_people = only("a", Level::Operator, &["bio"]).people;
    let lower = Action::SetLevel(Level::Operator).on("a");
    assert_eq!(cluster.sync(&refused), [lower, bar("a", "physics")]);
}

#[test]
fn a_refused_group_keeps_its_associations_but_not_the_level_that_it_gave() {
    let mut cluster = synced(&only("a", Level::Operator, &["bio"]));
    cluster.directory.as_mut().unwrap().refused.groups = ["bio".into()].into();
    let lower = Action::SetLevel(Level::None).on("a");
    assert_eq!(cluster.sync(&only("a", Level::None, &[])), [lower]);
}

#[test]
fn a_member_of_a_refused_group_loses_no_association_and_without_login_is_only_barred() {
    let mut cluster = synced(&only("a", Level::None, &["bio"]));
    cluster.claims.users.get_mut("a").unwrap().lost_groups = vec!["nested".into()];
    let (directory, root) = (
        cluster.directory.as_mut().unwrap(),
        AbsolutePath::new("/").unwrap(),
    );
    directory.refused.groups = ["nested".into()].into();
    directory.users.push(User {
        name: UserName::new("a", false).unwrap(),
        uid: Uid::new(2001).unwrap(),
        gid: Gid::new(2001).unwrap(),
        gecos: Gecos::clean("".into()).0,
        home: root.clone(),
        shell: root,
        expiry: None,
        standing: Standing::Active,
        has_personal_group: false,
        keys: Keys::new(),
        password: None,
    });
    assert_eq!(cluster.sync(&only("a", Level::None, &[])), []);
    assert_eq!(
        cluster.sync(&desired(&[])),
        [bar("a", "bio"), bar("a", DEFAULT)]
    );
}

#[test]
fn a_rollback_bars_leavers_and_lowers_admins_and_leaves_the_rest() {
    let mut cluster = synced(&desired(&[
        ("a", 2001, Level::Operator, vec!["bio"]),
        ("b", 2002, Level::Administrator, vec![]),
        ("c", 2003, Level::None, vec![]),
    ]));
    let mut earlier = desired(&[
        ("a", 2001, Level::None, vec![]),
        ("b", 2002, Level::None, vec![]),
    ]);
    (earlier.knows_groups, cluster.directory) = (false, None);
    let expected = [Action::SetLevel(Level::None).on("b"), bar("c", DEFAULT)];
    assert_eq!(cluster.sync(&earlier), expected);
}

#[test]
fn an_association_for_a_partition_outlives_a_leaver_and_becomes_their_default() {
    let mut cluster = synced(&only("a", Level::None, &[]));
    let user = cluster.state.users.get_mut("a").unwrap();
    user.set_bars(Association::listed("bio", "main"), Default::default());
    cluster.sync(&desired(&[]));
    assert_eq!(accounts_of(&cluster, "a"), [""; 0]);
    assert_eq!(cluster.state.users["a"].default_account, Some(label("bio")));
}

/// Nobody has login, and `a` is known to have had it.
fn without_a(has_ended: bool) -> Desired {
    let (mut desired, uid) = (desired(&[]), 2001);
    desired
        .outsiders
        .insert("a".into(), Outsider { uid, has_ended });
    desired.bars_hand_made = true;
    desired
}

/// `a` has all that can be given by hand, and SUP has made them an administrator.
fn with_hand_made() -> Cluster {
    let mut cluster = synced(&desired(&[]));
    cluster.add_account("cells", label("bio"));
    cluster.take(&join("a", "bio"));
    let user = cluster.state.users.get_mut("a").unwrap();
    user.set_bars(
        Association::listed("bio", "main"),
        ["5".into(), String::new()],
    );
    (user.level, user.coordinates) = (Level::Operator, [label("bio"), label("cells")].into());
    cluster.sync(&only("a", Level::Administrator, &[]));
    cluster
}

#[test]
fn what_was_given_by_hand_is_set_aside_and_comes_back() {
    let mut cluster = with_hand_made();
    cluster.sync(&without_a(true));
    let user = &cluster.state.users["a"];
    let mut bars = user.accounts.values().chain(user.for_partitions.values());
    assert!(bars.all(|it| *it == ["0", "0"]) && user.coordinates.is_empty());
    assert_eq!(
        (user.level, accounts_of(&cluster, "a")),
        (Level::None, vec!["bio"])
    );

    cluster.sync(&only("a", Level::Administrator, &[]));
    cluster.sync(&only("a", Level::None, &[]));
    let user = &cluster.state.users["a"];
    assert_eq!(user.accounts[&label("bio")], ["", ""]);
    assert!(user.for_partitions.values().eq([&["5", ""]]));
    assert_eq!(
        (user.level, &user.coordinates),
        (Level::Operator, &[label("bio")].into())
    );
    assert!(cluster.claims.users["a"].suspension.is_empty());
}

#[test]
fn a_user_of_another_cluster_keeps_their_powers_until_their_account_ends() {
    let mut cluster = with_hand_made();
    cluster.state.users.get_mut("a").unwrap().is_elsewhere = true;
    for (has_ended, level, coordinated) in [(false, Level::Operator, 2), (true, Level::None, 0)] {
        cluster.sync(&without_a(has_ended));
        let user = &cluster.state.users["a"];
        assert_eq!((user.level, user.coordinates.len()), (level, coordinated));
        assert_eq!(user.accounts[&label("bio")], ["0", "0"]);
    }
}

#[test]
fn the_next_bearer_of_a_name_does_not_get_what_was_set_aside() {
    let mut cluster = with_hand_made();
    cluster.sync(&without_a(true));
    assert_eq!(
        cluster.sync(&desired(&[("a", 2002, Level::None, vec![])])),
        []
    );
}

fn locking(mut desired: Desired, uids: &[u32]) -> Desired {
    let lock = |&uid: &u32| {
        let (name, ends_work) = (String::new(), false);
        (uid, Lock { name, ends_work })
    };
    desired.locks.extend(uids.iter().map(lock));
    desired
}

/// All that Slurm holds of a user.
fn portrait(cluster: &Cluster, name: &str) -> String {
    let user = &cluster.state.users[name];
    let limits = user
        .associations()
        .map(|(it, bars)| (user.starts_of(&it), it, bars));
    let (limits, default) = (Vec::from_iter(limits), &user.default_account);
    format!(
        "{limits:?} {default:?} {:?} {:?}",
        user.level,
        user.coordinates.first()
    )
}

fn is_shut_out(cluster: &Cluster, name: &str) -> bool {
    let user = &cluster.state.users[name];
    user.associations().all(|it| user.is_frozen(&it.0))
        && (user.level, user.coordinates.len()) == (Level::None, 0)
}

#[test]
fn a_lock_sets_all_aside_whatever_the_source_does_and_its_end_gives_all_back() {
    let (mut cluster, member) = (with_hand_made(), only("a", Level::Administrator, &[]));
    let user = cluster.state.users.get_mut("a").unwrap();
    (user.starts).insert(
        Association::of(&label(DEFAULT)),
        ["3".into(), String::new()],
    );
    let before = portrait(&cluster, "a");

    cluster.directory.as_mut().unwrap().refused.users = ["a".into()].into();
    assert_eq!(cluster.sync(&locking(desired(&[]), &[2001])).len(), 3);
    assert!(is_shut_out(&cluster, "a"));
    cluster.directory.as_mut().unwrap().refused.users.clear();
    assert_eq!(cluster.sync(&locking(without_a(true), &[2001])), []);
    assert_eq!(
        cluster.sync(&locking(only("a", Level::None, &PROJECTS), &[2001])),
        []
    );

    *cluster.bars("a", &label(DEFAULT)) = ["9".into(), String::new()];
    let renamed = locking(only("b", Level::None, &[]), &[2001]);
    let expected = [Action::Rename("b".into()).on("a"), Action::Freeze.on("b")];
    assert_eq!(cluster.sync(&renamed), expected);

    cluster.sync(&member);
    assert_eq!(portrait(&cluster, "a"), before);
    cluster.sync(&only("a", Level::None, &[]));
    assert_eq!(cluster.state.users["a"].level, Level::Operator);
}

#[test]
fn one_who_has_left_under_a_lock_gets_nothing_back_even_for_a_moment() {
    let mut cluster = with_hand_made();
    cluster.busy.insert(("a".into(), label(DEFAULT)));
    let before = portrait(&cluster, "a");
    cluster.sync(&locking(only("a", Level::None, &[]), &[2001]));
    let steps = cluster.sync(&without_a(true));
    let is_harmless =
        |it: &Step| matches!(it.action, Action::ResumeStarts(..) | Action::SetDefault(_));
    assert!(steps.iter().all(is_harmless), "{steps:?}");

    cluster.sync(&only("a", Level::Administrator, &[]));
    assert_eq!(portrait(&cluster, "a"), before);
}

#[test]
fn a_name_that_sacctmgr_cuts_is_removed_as_a_user_unless_another_cluster_has_it() {
    let member = only("zoë", Level::None, &["bio"]);
    let whole = [
        bar("zoë", "bio"),
        bar("zoë", DEFAULT),
        Action::RemoveUser.on("zoë"),
    ];
    assert_eq!(synced(&member).sync(&desired(&[])), whole);

    let mut cluster = synced(&member);
    cluster.state.users.get_mut("zoë").unwrap().is_elsewhere = true;
    assert!(!cluster.sync(&desired(&[])).contains(&whole[2]));
    assert_eq!(accounts_of(&cluster, "zoë"), [""; 0]);
}

#[test]
fn an_association_is_only_barred_where_its_removal_would_delete_somebody_else() {
    let mut cluster = synced(&only("zoë", Level::None, &["bio"]));
    cluster.state.users.insert("zo".into(), Default::default());
    assert_eq!(
        cluster.sync(&only("zoë", Level::None, &[])),
        [bar("zoë", "bio")]
    );
    cluster.sync(&desired(&[]));
    assert!(cluster.state.users.keys().eq(["zo"]));
}

#[test]
fn the_serial_rises_only_with_what_sup_comes_to_own() {
    let mut cluster = synced(&only("a", Level::None, &["bio"]));
    for (next, rises) in [
        (only("a", Level::Operator, &["bio"]), true),
        (only("a", Level::None, &[]), false),
        (only("a", Level::None, &["bio"]), true),
        (desired(&[]), false),
    ] {
        let before = cluster.claims.serial;
        cluster.sync(&next);
        assert_eq!(cluster.claims.serial > before, rises);
    }
}

fn with_rule(parent: &str, values: &[(&'static str, &str)]) -> Desired {
    let mut desired = only("a", Level::None, &["bio"]);
    let shape = Shape {
        parent: Some(label(parent)),
        values: values.iter().map(|it| (it.0, it.1.into())).collect(),
    };
    desired.accounts.insert(label("bio"), shape);
    desired.accounts.entry(label(parent)).or_default();
    desired
}

#[test]
fn a_rule_is_enforced_on_an_account_that_sup_made() {
    let mut cluster = synced(&with_rule("research", &[("MaxWall", "30")]));
    assert_eq!(cluster.account("bio").parent, label("research"));
    assert_eq!(accounts_of(&cluster, "a"), ["bio", DEFAULT]);

    let by_hand = [("MaxWall", "00:59:00".into()), ("Priority", "7".into())];
    cluster.account("bio").values.extend(by_hand);
    for (parent, given, listed) in [
        ("research", "30", "00:30:00"),
        ("physics", "45", "00:45:00"),
    ] {
        cluster.sync(&with_rule(parent, &[("MaxWall", given)]));
        let account = cluster.account("bio");
        assert_eq!(account.parent, label(parent));
        assert_eq!(account.value("MaxWall"), listed);
        assert_eq!(account.value("Priority"), "7");
    }
}

#[test]
fn a_setting_that_leaves_the_rule_is_cleared_unless_it_was_changed_by_hand() {
    let mut cluster = synced(&with_rule(
        "research",
        &[("MaxJobs", "5"), ("MaxWall", "30")],
    ));
    cluster.account("bio").values.insert("MaxJobs", "6".into());
    cluster.sync(&with_rule("research", &[]));
    let expected = BTreeMap::from([("MaxJobs", "6".into())]);
    assert_eq!(cluster.account("bio").values, expected);
}

#[test]
fn an_account_that_was_there_gets_members_but_no_settings() {
    let mut cluster = Cluster::new();
    cluster.add_account("bio", Label::root());
    cluster.sync(&with_rule("research", &[("MaxWall", "30")]));
    assert_eq!(accounts_of(&cluster, "a"), ["bio", DEFAULT]);
    let account = cluster.account("bio");
    assert_eq!((&account.parent, account.values.len()), (&Label::root(), 0));
}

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
