//! What a publisher's nodes see change and its own cache does not show, for its log.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use sup_io::text::Packed;
use sup_model::checked::{Moment, SshKey, Uid};
use sup_model::directory::{Directory, Group, User, UserIndex};
use sup_model::nesting;

use super::Plan;
use super::change::{BULK, Change, Changes, fingerprints};
use super::merge::Difference;
use super::wording::{differing, expiry, key_counts, renamed_user};

const PARKED: &str = "parked";

impl Plan {
    /// The changes between two directories that this plan, of one host's cache, leaves out. A node
    /// may let in anybody who is not parked, so that counts as login. The result has no impact.
    pub fn elsewhere(&self, old: &Directory, new: &Directory, now: Moment) -> Self {
        let mut all = Self::default();
        let lists_keys = !old.users.is_empty() || new.users.len() < BULK;
        let shown = Shown::of(&self.users);
        for (before, after) in paired(&old.users, &new.users, |it| it.uid) {
            let Some(change) = user_change(before, after, now, lists_keys) else {
                continue;
            };
            let is_new_or_gone = before.is_none() || after.is_none();
            if !(shown.get(&change)).is_some_and(|own| tells_of(own, &change, is_new_or_gone)) {
                let has_keys = after.is_some_and(|it| !it.keys.is_empty());
                all.lacks_fingerprints |= !lists_keys && has_keys;
                all.users.list(before, after).push(change);
            }
        }

        let shown = Shown::of(&self.groups);
        let [old_groups, new_groups] = [old, new].map(|it| Members::of_each_group(it, now));
        let key = |it: &Members<'_>| {
            let identity = &it.group.identity;
            identity.gid().ok_or_else(|| identity.name().to_owned())
        };
        for (before, after) in paired(&old_groups, &new_groups, key) {
            (all.groups.list(before, after)).extend(group_change(before, after, &shown));
        }
        all
    }
}

impl Changes {
    fn list<T>(&mut self, before: Option<T>, after: Option<T>) -> &mut Vec<Change> {
        match (before, after) {
            (None, _) => &mut self.added,
            (_, None) => &mut self.removed,
            _ => &mut self.changed,
        }
    }
}

/// The host's own changes, by id.
struct Shown<'a>(HashMap<u32, &'a Change>);

impl<'a> Shown<'a> {
    fn of(changes: &'a Changes) -> Self {
        let all = [&changes.added, &changes.changed, &changes.removed].into_iter();
        Self(all.flatten().filter_map(|it| Some((it.id?, it))).collect())
    }

    fn get(&self, change: &Change) -> Option<&'a Change> {
        self.0.get(&change.id?).copied()
    }
}

/// Those that stay or come in their new order, and then those that go in their old one.
fn paired<'a, T, K: Eq + std::hash::Hash>(
    old: &'a [T],
    new: &'a [T],
    key: impl Fn(&T) -> K,
) -> Vec<(Option<&'a T>, Option<&'a T>)> {
    let mut earlier = HashMap::from_iter(old.iter().map(|it| (key(it), it)));
    let mut pairs = Vec::from_iter(new.iter().map(|it| (earlier.remove(&key(it)), Some(it))));
    if !earlier.is_empty() {
        let gone = old.iter().filter_map(|it| earlier.remove(&key(it)));
        pairs.extend(gone.map(|it| (Some(it), None)));
    }
    pairs
}

fn user_change(
    before: Option<&User>,
    after: Option<&User>,
    now: Moment,
    lists_keys: bool,
) -> Option<Change> {
    let user = after.or(before).filter(|_| before != after)?;
    let [old_keys, new_keys] = [before, after].map(|user| {
        let active = user.filter(|it| lists_keys && !it.is_parked_at(now));
        let keys = active.into_iter().flat_map(|it| &it.keys);
        Vec::from_iter(keys.map(SshKey::as_str).map(str::as_bytes))
    });
    let keys = Difference::of(&old_keys, &new_keys);
    let details = match before.zip(after) {
        Some((old, new)) => Some(user_details(old, new, &keys, now)).filter(|it| !it.is_empty())?,
        None => Vec::from_iter(user.is_parked_at(now).then(|| PARKED.into())),
    };
    Some(Change {
        name: user.name.as_str().into(),
        id: Some(user.uid.get()),
        former_name: (before.filter(|it| it.name != user.name)).map(|it| it.name.as_str().into()),
        details,
        keys: fingerprints(&keys),
        ..Change::default()
    })
}

fn user_details(old: &User, new: &User, keys: &Difference<'_>, now: Moment) -> Vec<String> {
    let [was, is] = [old, new].map(|it| {
        if it.is_parked_at(now) {
            PARKED
        } else {
            "login"
        }
    });
    let text =
        |field, old: &str, new: &str| differing(field, format!("{old:?}"), format!("{new:?}"));
    let is_active = was != PARKED && is != PARKED;
    let details = [
        (old.name != new.name).then(|| renamed_user(old.name.as_str())),
        differing("access", was, is),
        differing("gid", old.gid.get(), new.gid.get()),
        text("gecos", old.gecos.as_str(), new.gecos.as_str()),
        text("home", old.home.as_str(), new.home.as_str()),
        text("shell", old.shell.as_str(), new.shell.as_str()).filter(|_| is_active),
        differing("expiry", expiry(old.expiry), expiry(new.expiry)).filter(|_| is_active),
    ];
    (details.into_iter().flatten().chain(key_counts(keys))).collect()
}

/// Whether the host's `own` entry says all that `change` does.
fn tells_of(own: &Change, change: &Change, is_new_or_gone: bool) -> bool {
    let is_parked = |it: &Change| it.details.iter().any(|it| it == PARKED);
    // This host's grant may be higher than login.
    let is_access = |detail: &String| detail.starts_with("access ");
    let is_told = |it: &String| {
        own.details.contains(it) || is_access(it) && own.details.iter().any(is_access)
    };
    let has_all = |own: &[_], all: &[_]| all.iter().all(|it| own.contains(it));
    change.details.iter().all(is_told)
        && (!is_new_or_gone || is_parked(own) == is_parked(change))
        && has_all(own.keys_gained(), change.keys_gained())
        && has_all(own.keys_lost(), change.keys_lost())
}

/// A group, with those who are in it or in a subgroup.
struct Members<'a> {
    group: &'a Group,
    places: Rc<[UserIndex]>,
    users: &'a [User],
    /// For each of those, their uid unless they are parked. It is far quicker to look in.
    active_uids: Rc<[Option<Uid>]>,
}

impl<'a> Members<'a> {
    fn of_each_group(directory: &'a Directory, now: Moment) -> Vec<Self> {
        let (groups, users) = (&directory.groups, &directory.users[..]);
        let flat = nesting::flatten(directory, |_| true, |_| true)
            .unwrap_or_else(|_| groups.iter().map(|it| it.members[..].into()).collect());
        let active_uids = Rc::from_iter(
            users
                .iter()
                .map(|it| (!it.is_parked_at(now)).then_some(it.uid)),
        );
        let sound = groups.iter().zip(flat).filter(|it| !it.0.is_refused());
        Vec::from_iter(sound.map(|(group, places)| Self {
            group,
            places,
            users,
            active_uids: Rc::clone(&active_uids),
        }))
    }

    fn active(group: Option<&Self>) -> impl Iterator<Item = (Uid, &User)> {
        group.into_iter().flat_map(|group| {
            let places = group.places.iter().map(|&it| it as usize);
            places.filter_map(|it| (*group.active_uids.get(it)?).zip(group.users.get(it)))
        })
    }

    fn uids(group: Option<&Self>) -> impl Iterator<Item = Uid> {
        Self::active(group).map(|it| it.0)
    }

    /// Those of `group` who are neither in `other` nor among the `shown`.
    fn only_in(group: Option<&Self>, other: Option<&Self>, shown: Option<&Packed>) -> Packed {
        let others = HashSet::from_iter(Self::uids(other));
        let shown = HashSet::from_iter(shown.into_iter().flat_map(Packed::iter));
        let own = Self::active(group).filter(|it| !others.contains(&it.0));
        (own.map(|it| it.1.name.as_str())
            .filter(|it| !shown.contains(it)))
        .collect()
    }
}

fn group_change<'a>(
    before: Option<&Members<'a>>,
    after: Option<&Members<'a>>,
    shown: &Shown<'_>,
) -> Option<Change> {
    let identity = &after.or(before)?.group.identity;
    let former_name = before.map(|it| it.group.identity.name());
    let former_name = former_name.filter(|&it| it != identity.name());
    let is_as_before = before.is_some() && after.is_some() && former_name.is_none();
    if is_as_before && Members::uids(before).eq(Members::uids(after)) {
        return None;
    }
    let mut change = Change {
        name: identity.name().into(),
        id: identity.gid().map(|it| it.get()),
        details: Vec::from_iter(former_name.map(|name| format!("renamed from {name}"))),
        former_name: former_name.map(Box::from),
        ..Change::default()
    };
    let own = shown.get(&change);
    change.members_gained = Members::only_in(after, before, own.map(|it| &it.members_gained));
    change.members_lost = Members::only_in(before, after, own.map(|it| &it.members_lost));
    let has_members = !change.members_gained.is_empty() || !change.members_lost.is_empty();
    (has_members || !is_as_before && own.is_none()).then_some(change)
}
