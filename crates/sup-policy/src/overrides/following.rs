//! An override is about a person, so it follows them through new names and uids.

use foldhash::HashMap;
use sup_model::directory::{Directory, Standing, User};
use sup_model::overrides::{Override, Overrides};

/// What tells that somebody with a new uid is the same person.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Identity {
    Ledger,
    /// There is no ledger. A lock then goes by the name, since that is the safe guess.
    Name,
}

/// The list as it stands in `directory`. The publisher has done the same for its own.
pub fn following(list: &Overrides, directory: &Directory, identity: Identity) -> Overrides {
    if list.iter().all(|it| it.is_inherited) {
        return list.clone();
    }
    let by_uid = HashMap::from_iter(directory.users.iter().map(|it| (it.uid.get(), it)));
    let followed = list.iter().filter_map(|it| match it.is_inherited {
        true => Some(it.clone()),
        false => follow(it, directory, &by_uid, identity),
    });
    followed.collect()
}

/// `None` once all its uids have been released, and nobody has the name.
fn follow(
    old: &Override,
    directory: &Directory,
    by_uid: &HashMap<u32, &User>,
    identity: Identity,
) -> Option<Override> {
    let lineage = &directory.lineage;
    let moves = lineage.other_uids().filter(|it| old.is_about(it.0));
    let mut uids = Vec::from_iter(old.uids().chain(moves.map(|it| it.1)));
    // The name tells this release from an earlier one of the same uid.
    let has_it_again = |uid| (by_uid.get(&uid)).is_some_and(|it| it.name.as_str() == old.name);
    uids.retain(|&uid| !lineage.has_given_up(uid, old.name.as_bytes()) || has_it_again(uid));

    let goes_by_name = !old.effect.is_grant() && (identity == Identity::Name || uids.is_empty());
    let user = uids.iter().find_map(|uid| by_uid.get(uid).copied());
    let user = user.or_else(|| directory.user(&old.name).filter(|_| goes_by_name));
    let uid = user.map(|it| it.uid.get()).or(uids.first().copied())?;
    Some(Override {
        name: user.map_or(&*old.name, |it| it.name.as_str()).into(),
        other_uids: uids.into_iter().filter(|&it| it != uid).collect(),
        uid,
        ..old.clone()
    })
}

/// Those who have the name of a locked leaver, and are not locked.
pub fn namesakes<'a>(
    list: &'a Overrides,
    directory: &'a Directory,
) -> impl Iterator<Item = &'a User> {
    let locks = list.iter().filter(|it| it.effect.is_lock());
    let users = locks.filter_map(|it| directory.user(&it.name));
    users.filter(|it| it.standing == Standing::Active && !list.parks(it.uid.get()))
}
