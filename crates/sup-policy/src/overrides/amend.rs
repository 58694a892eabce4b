//! Bringing a generation in line with the overrides. Only the records of those whose overrides
//! differ are touched, so nothing that the guard holds back comes in this way.

use std::collections::{BTreeMap, BTreeSet};

use sup_cache::{
    Account, Cache, Contents, Grant, GroupEntry, OverrideRow, PasswordEntry, Record, UserEntry,
    WriteError,
};
use sup_model::checked::Moment;
use sup_model::generation::{Generation, View};

use super::entries;
use crate::access::NOLOGIN;

/// The store publishes one without the guard's approval.
pub struct Amended(Generation);

impl Amended {
    /// The view of a directory that the guard has approved, in place of a cache that is lost.
    pub fn rebuilt(generation: Generation) -> Self {
        Self(generation)
    }

    pub fn generation(&self) -> &Generation {
        &self.0
    }
}

#[derive(Debug, thiserror::Error)]
pub enum AmendError {
    #[error(transparent)]
    Read(#[from] sup_cache::Error),
    #[error(transparent)]
    Write(#[from] WriteError),
}

/// How the overrides in force differ from those of a generation.
pub struct Amendment {
    /// For each uid that differs, the rows that it has and those that it should have.
    differences: BTreeMap<u32, [Vec<OverrideRow>; 2]>,
}

/// All that a generation says of one person.
#[derive(Default)]
struct Person<'a> {
    /// `None` if they are absent.
    entry: Option<UserEntry<'a>>,
    password: Option<PasswordEntry<'a>>,
    groups: BTreeSet<&'a [u8]>,
    personal_group: Option<u32>,
}

impl Amendment {
    /// `None` if the cache was made under these rows.
    pub fn of(cache: &Cache<'_>, rows: &[OverrideRow]) -> Result<Option<Self>, sup_cache::Error> {
        let mut differences = BTreeMap::<_, [Vec<_>; 2]>::new();
        for row in cache.overrides() {
            let row = row?;
            differences.entry(row.uid).or_default()[0].push(row);
        }
        (rows.iter()).for_each(|it| differences.entry(it.uid).or_default()[1].push(*it));
        differences.retain(|_, [has, wants]| !has.iter().map(bare).eq(wants.iter().map(bare)));
        Ok((!differences.is_empty()).then_some(Self { differences }))
    }

    pub fn concerns(&self, uid: u32) -> bool {
        self.differences.contains_key(&uid)
    }

    /// Whether a `fresh` view would make any difference.
    pub fn wants_directory(&self) -> bool {
        self.differences
            .values()
            .any(|[has, wants]| !only_parks(has, wants))
    }

    /// `fresh` is a view of the accepted directory under the overrides in force. Without it, nobody
    /// gains anything, and their rows say so, which lets a later amendment find them again.
    ///
    /// `shared_as` gives the uid of the local account that stands for a uid, under `share_local`.
    pub fn apply<'a>(
        &self,
        live: &View<'a>,
        fresh: Option<&View<'a>>,
        shared_as: impl Fn(u32) -> Option<u32>,
    ) -> Result<Amended, AmendError> {
        let mut contents = entries::contents(live)?;
        let mut from_fresh = BTreeSet::new();
        (contents.overrides).retain(|it| !self.differences.contains_key(&it.uid));
        for (&uid, [has, wants]) in &self.differences {
            let shared = shared_as(uid);
            let uid_here = shared.unwrap_or(uid);
            let person = match fresh.filter(|_| !only_parks(has, wants)) {
                Some(fresh) => {
                    let rows = fresh.cache.overrides().flatten();
                    contents.overrides.extend(rows.filter(|it| it.uid == uid));
                    from_fresh.insert(uid_here);
                    drop_personal_group(uid_here, live, fresh, &mut contents)?;
                    Person::read(fresh, uid_here)?
                }
                None => {
                    let (rows, most) = without_gains(has, wants);
                    contents.overrides.extend(rows);
                    match Person::read(live, uid_here)? {
                        _ if shared.is_some() && most == Grant::Parked => Person::default(),
                        person => person.with_at_most(most),
                    }
                }
            };
            person.put_in_place_of(uid_here, &mut contents)?;
        }
        contents.overrides.sort_unstable();
        let second_of_day = |user: &UserEntry<'_>| {
            user.account.expiry?;
            let view = fresh.filter(|_| from_fresh.contains(&user.uid));
            let cache = &view.unwrap_or(live).cache;
            let end = cache.end(&cache.user_by_uid(user.uid).ok()??).ok()??;
            (user.account.grant != Grant::Parked).then(|| Moment::from(end).second_of_day())
        };
        Ok(Amended(Generation {
            cache: contents.encode_with_times(|user| second_of_day(user).unwrap_or(0))?,
            passwords: contents.encode_passwords()?,
        }))
    }
}

/// It goes where its user goes.
fn drop_personal_group(
    uid: u32,
    live: &View<'_>,
    fresh: &View<'_>,
    contents: &mut Contents<'_>,
) -> Result<(), sup_cache::Error> {
    if let Some(user) = live.cache.user_by_uid(uid)?
        && fresh.cache.groups().by_name(user.name())?.is_none()
    {
        (contents.groups).retain(|it| it.name.as_bytes() != user.name() || !it.members.is_empty());
    }
    Ok(())
}

fn bare(row: &OverrideRow) -> OverrideRow {
    OverrideRow {
        besides: Grant::Parked,
        ..*row
    }
}

fn parks(rows: &[OverrideRow]) -> bool {
    rows.iter().any(OverrideRow::parks)
}

fn only_parks(has: &[OverrideRow], wants: &[OverrideRow]) -> bool {
    let [has_grants, wants_grants] =
        [has, wants].map(|it| it.iter().filter(|it| !it.parks()).map(bare));
    parks(wants) && has_grants.eq(wants_grants)
}

/// The rows that can be reached by taking away alone, and the most that their user then has.
fn without_gains(has: &[OverrideRow], wants: &[OverrideRow]) -> (Vec<OverrideRow>, Grant) {
    let known = |row: &OverrideRow| *has.iter().find(|it| bare(it) == *row).unwrap_or(row);
    let is_wanted = |row: &OverrideRow| wants.contains(&bare(row));
    if parks(wants) {
        (wants.iter().map(known).collect(), Grant::Parked)
    } else if parks(has) {
        (has.into(), Grant::Parked)
    } else if let Some(lost) = has.iter().find(|it| !is_wanted(it)) {
        (Vec::new(), lost.besides)
    } else {
        (has.into(), Grant::Admin)
    }
}

impl<'a> Person<'a> {
    fn read(view: &View<'a>, uid: u32) -> Result<Self, sup_cache::Error> {
        let cache = &view.cache;
        let Some(user) = cache.user_by_uid(uid)? else {
            return Ok(Self::default());
        };
        let (gids, mut groups) = (BTreeSet::from_iter(cache.gids(&user)?), BTreeSet::new());
        for group in cache.groups().iter() {
            let group = group?;
            if gids.contains(&group.gid()) && group.members()?.any(|it| it == user.name()) {
                groups.insert(group.name());
            }
        }
        let namesake = cache.groups().by_name(user.name())?;
        Ok(Self {
            entry: Some(entries::user(cache, &user)?),
            password: entries::password(view, &user)?,
            groups,
            personal_group: (namesake.filter(|it| it.member_count() == 0)).map(|it| it.gid()),
        })
    }

    fn with_at_most(mut self, most: Grant) -> Self {
        let Some(entry) = &mut self.entry else {
            return self;
        };
        entry.account.grant = entry.account.grant.min(most);
        if most == Grant::Parked {
            (entry.shell, entry.account, entry.keys) = (NOLOGIN, Account::PARKED, Vec::new());
            (self.password, self.groups) = (None, BTreeSet::new());
        }
        self
    }

    fn put_in_place_of(self, uid: u32, contents: &mut Contents<'a>) -> Result<(), WriteError> {
        let (users, groups) = (&mut contents.users, &mut contents.groups);
        let word = |place: usize| u32::try_from(place).map_err(|_| WriteError::TooLarge);
        let old = users.iter().position(|it| it.uid == uid);
        if let Some(place) = old {
            users.remove(place);
        }
        let name = self.entry.as_ref().map(|it| it.name);
        let new = name.map(|name| users.partition_point(|it| it.name < name));
        if let Some((place, entry)) = new.zip(self.entry) {
            users.insert(place, entry);
        }
        let (old, new) = (old.map(word).transpose()?, new.map(word).transpose()?);

        for GroupEntry { name, members, .. } in groups.iter_mut() {
            if let Some(Ok(at)) = old.map(|old| members.binary_search(&old)) {
                members.remove(at);
            }
            for member in members.iter_mut().filter(|_| old != new) {
                *member -= u32::from(old.is_some_and(|old| *member > old));
                *member += u32::from(new.is_some_and(|new| *member >= new));
            }
            if let Some(new) = new.filter(|_| self.groups.contains(name.as_bytes())) {
                members.insert(members.partition_point(|&it| it < new), new);
            }
        }
        if let Some((name, gid)) = name.zip(self.personal_group)
            && let Err(place) = groups.binary_search_by(|it| it.name.cmp(name))
        {
            let members = Vec::new();
            groups.insert(place, GroupEntry { name, gid, members });
        }

        let passwords = &mut contents.passwords;
        passwords.retain(|it| it.uid != uid);
        if let Some(password) = self.password {
            let place = passwords.partition_point(|it| it.name < password.name);
            passwords.insert(place, password);
        }
        Ok(())
    }
}
