//! What the guard weighs for a publisher, whose nodes may let in people whom its own cache lacks.

use std::hash::Hash;

use foldhash::{HashMap, HashSet};
use sup_model::checked::Moment;
use sup_model::directory::{Directory, Group, Standing, User};

use super::impact::{Bars, Impact, Loss};

impl Impact {
    /// Ids stand for people and groups, so that a rename is no loss.
    pub fn between_directories<'a>(old: &'a Directory, new: &'a Directory, now: Moment) -> Self {
        let active =
            |it: &'a Directory| it.users.iter().filter(move |user| !user.is_parked_at(now));
        let groups = |it: &'a Directory| it.groups.iter().filter(|group| !group.is_refused());
        // A group that gets its first gid is still the one that had only its name.
        let labels = groups(old).filter(|it| it.identity.gid().is_none());
        let labels = &HashSet::from_iter(labels.map(|it| it.identity.name()));
        let group_key = move |group: &'a Group| {
            let (name, gid) = (group.identity.name(), group.identity.gid());
            gid.filter(|_| !labels.contains(name)).ok_or(name)
        };
        let memberships = |it: &'a Directory| {
            let listed = groups(it).flat_map(move |group| {
                let members = group.members.iter().map(|&user| &it.users[user as usize]);
                members
                    .filter(move |user| !user.is_parked_at(now))
                    .map(move |user| (group_key(group), user.uid))
            });
            // A primary group can grant login too.
            listed.chain(active(it).map(|user| (Ok(user.gid), user.uid)))
        };
        let mut impact = Self {
            groups: loss([old, new].map(|it| groups(it).map(group_key))),
            memberships: loss([old, new].map(memberships)),
            keys: loss([old, new].map(|it| active(it).flat_map(|user| &user.keys))),
            ..Self::default()
        };
        let bars = |user: &User| {
            let shell = user.shell.as_str().as_bytes();
            Bars::new(user.is_parked_at(now), user.expiry.is_some(), shell)
        };
        let by_uid = HashMap::from_iter(new.users.iter().map(|it| (it.uid, it)));
        for before in &old.users {
            let after = by_uid.get(&before.uid).copied();
            // As in a cache, neither a mended record nor a leaver who stays away counts as parked.
            let stays_away =
                before.is_parked_at(now) && after.is_some_and(|it| it.standing == Standing::Left);
            if before.standing != Standing::Refused && !stays_away {
                impact.count_user(before.uid.get(), bars(before), after.map(bars));
            }
        }
        impact
    }
}

fn loss<T: Eq + Hash>([before, after]: [impl Iterator<Item = T>; 2]) -> Loss {
    let (after, mut loss) = (HashSet::<T>::from_iter(after), Loss::default());
    before.for_each(|item| loss.count(1, usize::from(!after.contains(&item))));
    loss
}
