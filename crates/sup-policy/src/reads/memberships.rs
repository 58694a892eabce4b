//! The members of groups, by the vote of three reads. Each vote is for a person or a group, and not
//! for a name, which may have changed since the users were read.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::HashMap;
use sup_io::failure::{Class, Classified};
use sup_io::text::{Printable, Text};
use sup_model::checked::fold_case;
use sup_model::records::{Handle, Member, Members, RawGroup, RawRecords, RawUser};

use super::identity::Key;

#[derive(Debug, thiserror::Error)]
#[error(
    "the name \"{}\" passed to somebody else twice while SUP read the source three times, so SUP \
     cannot tell whom the groups mean. Sync again once the renaming is over",
    Printable(.0)
)]
pub struct Unsettled(String);

impl Classified for Unsettled {
    fn class(&self) -> Class {
        Class::Retry
    }
}

/// Which reads list a member, with a bit for each.
type Votes = u8;
const FIRST: Votes = 1;
const LAST: Votes = 1 << 2;
/// For each read, those to ask whom a name means. A member may be newer than its read's users.
const ASKED: [[usize; 3]; 3] = [[0, 1, 2], [1, 2, 0], [2, 1, 0]];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Listed {
    ByName(Key),
    ByHandle(Key),
    /// It means no one record. This is its place in `Memberships::unresolved`.
    AsWritten(usize),
}

#[derive(Default)]
pub struct Memberships {
    /// In order. The key is the group's.
    votes: Vec<(Listed, Key, Votes)>,
    unresolved: Vec<Member>,
}

/// Whose each name and handle is in one read. `None` if several records claim it.
#[derive(Default)]
struct Owners<'a> {
    names: HashMap<Text, Option<Key>>,
    handles: HashMap<&'a Handle, Option<Key>>,
}

impl<'a> Owners<'a> {
    fn of(read: &'a RawRecords, user_keys: &[Key], group_keys: &[Key]) -> Self {
        let (mut owners, mut of_groups) = (Self::default(), HashMap::default());
        for (user, &key) in read.users.iter().zip(user_keys) {
            claim(&mut owners.names, fold_case(&user.name).into(), key);
            user.handle
                .iter()
                .for_each(|it| claim(&mut owners.handles, it, key));
        }
        for (group, &key) in read.groups.iter().zip(group_keys) {
            group
                .handle
                .iter()
                .for_each(|it| claim(&mut of_groups, it, key));
        }
        // As in `admit`, an entry that is both means the person.
        for (handle, owner) in of_groups {
            owners.handles.entry(handle).or_insert(owner);
        }
        owners
    }
}

fn claim<K: Eq + Hash>(owners: &mut HashMap<K, Option<Key>>, what: K, key: Key) {
    owners
        .entry(what)
        .and_modify(|it| *it = None)
        .or_insert(Some(key));
}

/// With two such changes, two of the reads may be wrong in the same way.
fn changed_hands_twice<K: Eq + Hash>(
    [first, second, last]: [&HashMap<K, Option<Key>>; 3],
) -> Option<&K> {
    let mut held = second.iter().filter(|(_, owner)| owner.is_some());
    let found = held.find(|&(what, owner)| {
        [first, last].iter().all(|other| {
            other
                .get(what)
                .is_some_and(|it| it.is_some() && it != owner)
        })
    });
    found.map(|(what, _)| what)
}

impl Memberships {
    pub fn count(
        reads: &[RawRecords; 3],
        user_keys: &[Vec<Key>; 3],
        group_keys: &[Vec<Key>; 3],
    ) -> Result<Self, Unsettled> {
        let owners = [0, 1, 2].map(|it| Owners::of(&reads[it], &user_keys[it], &group_keys[it]));
        if let Some(name) = changed_hands_twice(owners.each_ref().map(|it| &it.names)) {
            return Err(Unsettled(name.to_string()));
        }
        if let Some(handle) = changed_hands_twice(owners.each_ref().map(|it| &it.handles)) {
            return Err(Unsettled(handle.0.to_string()));
        }
        let (mut all, mut places) = (Self::default(), BTreeMap::new());
        let mut as_written = |member: Member| {
            Listed::AsWritten(*places.entry(member).or_insert_with_key(|member| {
                all.unresolved.push(member.clone());
                all.unresolved.len() - 1
            }))
        };
        for (place, read) in reads.iter().enumerate() {
            let asked = ASKED[place].map(|it| &owners[it]);
            for (group, &key) in read.groups.iter().zip(&group_keys[place]) {
                for name in group.members.names.iter() {
                    let folded = fold_case(name);
                    let listed = match asked.iter().find_map(|it| it.names.get(&*folded)) {
                        Some(&Some(owner)) => Listed::ByName(owner),
                        _ => as_written(Member::Name(name.into())),
                    };
                    all.votes.push((listed, key, 1 << place));
                }
                for handle in &group.members.handles {
                    let listed = match asked.iter().find_map(|it| it.handles.get(handle)) {
                        Some(&Some(owner)) => Listed::ByHandle(owner),
                        _ => as_written(Member::Handle(handle.clone())),
                    };
                    all.votes.push((listed, key, 1 << place));
                }
            }
        }
        all.votes.sort_unstable();
        all.votes.dedup_by(|next, kept| {
            let is_same = (next.0, next.1) == (kept.0, kept.1);
            kept.2 |= if is_same { next.2 } else { 0 };
            is_same
        });
        Ok(all)
    }

    /// Each member is written as the elected record of that user or group has it.
    pub fn fill_in(&self, users: &[(Key, RawUser)], groups: &mut [(Key, RawGroup)]) {
        let names = HashMap::from_iter(users.iter().map(|(key, it)| (*key, &it.name)));
        let handles = (users.iter().map(|(key, it)| (*key, &it.handle)))
            .chain(groups.iter().map(|(key, it)| (*key, &it.handle)));
        let handles = HashMap::from_iter(handles);
        let mut members = HashMap::<Key, Members>::default();
        for own in self.votes.chunk_by(|a, b| a.0 == b.0) {
            // A move to another group during the second read may leave them in neither there.
            let has_left_one = own.iter().any(|it| it.2 == FIRST);
            let holds = |votes: Votes| votes.count_ones() > 1 || votes == LAST && has_left_one;
            for &(listed, group, _) in own.iter().filter(|it| holds(it.2)) {
                members.entry(group).or_default().extend(match listed {
                    Listed::ByName(key) => names.get(&key).map(|&it| Member::Name(it.clone())),
                    Listed::ByHandle(key) => handles
                        .get(&key)
                        .and_then(|&it| it.clone())
                        .map(Member::Handle),
                    Listed::AsWritten(place) => self.unresolved.get(place).cloned(),
                });
            }
        }
        for (key, group) in groups {
            group.members = Members {
                unknown: std::mem::take(&mut group.members.unknown),
                is_wider: group.members.is_wider,
                ..members.remove(key).unwrap_or_default()
            };
        }
    }
}
