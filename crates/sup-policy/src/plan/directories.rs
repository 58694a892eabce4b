//! What the guard weighs for a publisher, whose nodes may let in people whom its own cache lacks.

use std::hash::Hash;

use foldhash::HashSet;
use sup_model::checked::Moment;
use sup_model::directory::{Directory, Group};

use super::impact::{Impact, Loss};

impl Impact {
    /// Ids stand for people and groups, so that a rename is no loss.
    pub fn between_directories<'a>(old: &'a Directory, new: &'a Directory, now: Moment) -> Self {
        let active =
            |it: &'a Directory| it.users.iter().filter(move |user| !user.is_parked_at(now));
        let group_key = |group: &'a Group| group.identity.gid().ok_or(group.identity.name());
        let memberships = |it: &'a Directory| {
            let listed = it.groups.iter().flat_map(move |group| {
                let members = group.members.iter().map(|&user| &it.users[user as usize]);
                members
                    .filter(move |user| !user.is_parked_at(now))
                    .map(move |user| (group_key(group), user.uid))
            });
            // A primary group can grant login too.
            listed.chain(active(it).map(|user| (Ok(user.gid), user.uid)))
        };
        Self {
            active_users: loss([old, new].map(|it| active(it).map(|user| user.uid))),
            groups: loss([old, new].map(|it| it.groups.iter().map(group_key))),
            memberships: loss([old, new].map(memberships)),
            keys: loss([old, new].map(|it| active(it).flat_map(|user| &user.keys))),
            ..Self::default()
        }
    }
}

fn loss<T: Eq + Hash>([before, after]: [impl Iterator<Item = T>; 2]) -> Loss {
    let (after, mut loss) = (HashSet::<T>::from_iter(after), Loss::default());
    before.for_each(|item| loss.count(1, usize::from(!after.contains(&item))));
    loss
}
