//! What the guard weighs for a publisher, whose nodes may let in people whom its own cache lacks.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use sup_model::checked::{Gid, Moment};
use sup_model::directory::{Directory, Group, Standing, User, UserIndex};

use super::impact::{Bars, Impact};
use crate::access::{HostLoss, host_losses};

/// What has become of an earlier user.
#[derive(Clone, Copy)]
enum Fate {
    WasParked,
    Lost,
    /// With their place and their primary gid now.
    Active(UserIndex, Gid),
}

fn sound_groups(directory: &Directory) -> impl Iterator<Item = &Group> {
    directory.groups.iter().filter(|it| !it.is_refused())
}

impl Impact {
    /// Ids stand for people and groups, so that a rename is no loss.
    pub fn between_directories(old: &Directory, new: &Directory, now: Moment) -> Self {
        let mut impact = Self::default();
        let fates = impact.count_users(old, new, now);
        impact.count_groups(old, new, &fates);
        for loss in host_losses(old, new, now).into_values() {
            (impact.host_logins).count(1, (loss == HostLoss::MostHosts).into());
        }
        impact
    }

    fn count_users(&mut self, old: &Directory, new: &Directory, now: Moment) -> Vec<Fate> {
        let bars = |user: &User| {
            let shell = user.shell.as_str().as_bytes();
            Bars::new(user.is_parked_at(now), user.expiry.is_some(), shell)
        };
        let places = HashMap::from_iter(new.users.iter().map(|it| it.uid).zip(0..));
        // A key that has passed to somebody else is not lost.
        let all_keys = LazyCell::new(|| {
            let active = new.users.iter().filter(|it| !it.is_parked_at(now));
            HashSet::from_iter(active.flat_map(|it| &it.keys))
        });
        let fates = old.users.iter().map(|before| {
            let place: Option<UserIndex> = places.get(&before.uid).copied();
            let after = place.map(|it| &new.users[it as usize]);
            // As in a cache, neither a mended record nor a leaver who stays away counts as parked.
            let stays_away =
                before.is_parked_at(now) && after.is_some_and(|it| it.standing == Standing::Left);
            if before.standing != Standing::Refused && !stays_away {
                self.count_user(before.uid.get(), bars(before), after.map(bars));
            }
            if before.is_parked_at(now) {
                return Fate::WasParked;
            }
            let active = after.filter(|it| !it.is_parked_at(now));
            let changed =
                (before.keys.iter()).take_while(|_| active.is_none_or(|it| it.keys != before.keys));
            let lost = changed.filter(|it| !all_keys.contains(it)).count();
            self.keys.count(before.keys.len(), lost);
            (place.zip(active)).map_or(Fate::Lost, |(place, it)| Fate::Active(place, it.gid))
        });
        fates.collect()
    }

    fn count_groups<'a>(&mut self, old: &'a Directory, new: &'a Directory, fates: &[Fate]) {
        // A group that gets its first gid is still the one that had only its name.
        let labels = sound_groups(old).filter(|it| it.identity.gid().is_none());
        let labels = HashSet::from_iter(labels.map(|it| it.identity.name()));
        let key_of = |group: &'a Group| {
            let (name, gid) = (group.identity.name(), group.identity.gid());
            gid.filter(|_| !labels.contains(name)).ok_or(name)
        };
        let mut lists = HashMap::<_, SmallVec<[&[UserIndex]; 1]>>::default();
        sound_groups(new).for_each(|it| lists.entry(key_of(it)).or_default().push(&it.members));
        // Groups may share a gid.
        let lists = HashMap::from_iter(lists.into_iter().map(|(key, lists)| {
            let mut members = lists.concat();
            members.sort();
            (key, members)
        }));

        // A primary group can grant login too.
        let mut count = |key: Result<Gid, &str>, members: Option<&Vec<UserIndex>>, fate| {
            let is_kept = match fate {
                Fate::WasParked => return,
                Fate::Lost => false,
                Fate::Active(place, gid) => {
                    key == Ok(gid) || members.is_some_and(|it| it.binary_search(&place).is_ok())
                }
            };
            self.memberships.count(1, (!is_kept).into());
        };
        for (user, &fate) in old.users.iter().zip(fates) {
            count(Ok(user.gid), lists.get(&Ok(user.gid)), fate);
        }
        for group in sound_groups(old) {
            let (key, members) = (key_of(group), lists.get(&key_of(group)));
            (group.members.iter()).for_each(|&it| count(key, members, fates[it as usize]));
            self.groups.count(1, members.is_none().into());
        }
    }
}
