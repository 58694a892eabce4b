//! What is set aside for a lock or a loss of login, and comes back.

use super::*;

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

pub fn locking(mut desired: Desired, uids: &[u32]) -> Desired {
    let lock = |&uid: &u32| {
        let (name, ends_work) = (String::new(), false);
        (uid, Lock { name, ends_work })
    };
    desired.locks.extend(uids.iter().map(lock));
    desired
}

/// All that Slurm holds of a user.
pub fn portrait(cluster: &Cluster, name: &str) -> String {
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

pub fn is_shut_out(cluster: &Cluster, name: &str) -> bool {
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
