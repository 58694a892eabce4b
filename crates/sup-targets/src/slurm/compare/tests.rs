//! The rules are those of docs/guides/slurm.md.

mod history_tests;
mod suspension_tests;

use std::collections::{BTreeMap, BTreeSet};

use sup_model::checked::{AbsolutePath, Gecos, Gid, Uid, UserName};
use sup_model::directory::{Keys, Standing, User};

use super::model::Cluster;
use crate::slurm::desired::{Desired, Lock, Outsider, Person, SkipReason};
use crate::slurm::names::Label;
use crate::slurm::settings::Shape;
use crate::slurm::state::{Association, Level};
use crate::slurm::step::{Action, Step};

const DEFAULT: &str = "general";
/// One sorts before the default account, and one after it.
const PROJECTS: [&str; 2] = ["bio", "physics"];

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
