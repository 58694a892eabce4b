//! Changing some people's records in a generation, in one pass however many they are.

use foldhash::{HashMap, HashSet};
use sup_cache::{Account, Contents, Grant, GroupEntry};

use crate::access::NOLOGIN;

/// `most` gives, by uid, the highest grant that those people may keep.
pub fn lower(contents: &mut Contents<'_>, most: &HashMap<u32, Grant>) {
    let mut is_parked = vec![false; contents.users.len()];
    for (user, is_parked) in contents.users.iter_mut().zip(&mut is_parked) {
        match most.get(&user.uid) {
            Some(Grant::Parked) => {
                (user.shell, user.account, user.keys) = (NOLOGIN, Account::PARKED, Vec::new());
                *is_parked = true;
            }
            Some(&most) => user.account.grant = user.account.grant.min(most),
            None => {}
        }
    }
    for group in &mut contents.groups {
        group.members.retain(|&it| !is_parked[it as usize]);
    }
    (contents.passwords).retain(|it| most.get(&it.uid) != Some(&Grant::Parked));
}

/// Makes the people with these uids as `fresh` has them, or absent. No group comes or goes, but
/// for their personal ones.
pub fn replace<'a>(contents: &mut Contents<'a>, uids: &HashSet<u32>, fresh: Contents<'a>) {
    if uids.is_empty() {
        return;
    }
    let old = std::mem::take(&mut contents.users);
    // For each side, the new place of each user who is taken from it.
    let mut places = [old.len(), fresh.users.len()].map(|count| vec![None; count]);
    let (mut users, mut names) = (Vec::new(), HashSet::default());
    for (side, all) in [old, fresh.users].into_iter().enumerate() {
        for (place, user) in all.into_iter().enumerate() {
            let is_replaced = uids.contains(&user.uid);
            names.extend(is_replaced.then_some(user.name));
            users.extend((is_replaced == (side == 1)).then_some((user, side, place)));
        }
    }
    users.sort_by_key(|it| it.0.name);
    for ((user, side, place), new) in users.into_iter().zip(0..) {
        places[side][place] = Some(new);
        contents.users.push(user);
    }

    let moved = |side: usize, group: &GroupEntry<'_>| {
        Vec::from_iter((group.members.iter()).filter_map(|&it| places[side][it as usize]))
    };
    let is_personal = |it: &GroupEntry<'_>| it.members.is_empty() && names.contains(it.name);
    let mut fresh_groups = HashMap::from_iter(fresh.groups.iter().map(|it| (it.name, it)));
    contents.groups.retain_mut(|group| {
        let counterpart = fresh_groups.remove(group.name);
        let stays = counterpart.is_some() || !is_personal(group);
        group.members = moved(0, group);
        (group.members).extend(counterpart.into_iter().flat_map(|it| moved(1, it)));
        group.members.sort();
        stays
    });
    let personal = fresh_groups.into_values().filter(|it| is_personal(it));
    contents.groups.extend(personal.cloned());
    contents.groups.sort_by_key(|it| it.name);

    contents.passwords.retain(|it| !uids.contains(&it.uid));
    (contents.passwords).extend(
        fresh
            .passwords
            .into_iter()
            .filter(|it| uids.contains(&it.uid)),
    );
    contents.passwords.sort_by_key(|it| it.name);
}
