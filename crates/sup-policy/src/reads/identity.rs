//! Which record in one read is which in another.

use foldhash::{HashMap, HashSet};
use sup_io::text::Text;
use sup_model::records::{Handle, RawGroup, RawRecords, RawUser, StableId};

/// The number of one user or group, which is the same in each read.
pub type Key = usize;

/// The best that a record has of what outlasts a rename.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Identity {
    User(StableId),
    Uid(u32),
    UserAt(Handle),
    UserNamed(Text),
    Group(StableId),
    GroupAt(Handle),
    /// With a group's gid.
    Named(Text, Option<u32>),
}

impl Identity {
    pub(crate) fn of_user(user: &RawUser, shared_uids: &HashSet<u32>) -> Self {
        let uid = user.uid.number().filter(|it| !shared_uids.contains(it));
        (user.stable_id.clone().map(Self::User))
            .or(uid.map(Self::Uid))
            .or_else(|| user.handle.clone().map(Self::UserAt))
            .unwrap_or_else(|| Self::UserNamed(user.name.clone()))
    }

    pub fn of_group(group: &RawGroup) -> Self {
        (group.stable_id.clone().map(Self::Group))
            .or_else(|| group.handle.clone().map(Self::GroupAt))
            .unwrap_or_else(|| Self::named(&group.name, group.gid.number()))
    }

    pub fn named(name: &str, gid: Option<u32>) -> Self {
        Self::Named(name.into(), gid)
    }
}

pub fn shared_uids(reads: &[RawRecords; 3]) -> HashSet<u32> {
    let repeated = reads.iter().flat_map(|read| {
        let mut seen = HashSet::default();
        let users = read.users.iter().filter(|it| it.stable_id.is_none());
        (users.filter_map(|it| it.uid.number())).filter(move |uid| !seen.insert(*uid))
    });
    repeated.collect()
}

#[derive(Default)]
pub struct Keys {
    /// For an identity's first record in a read, its second, and so on.
    known: HashMap<(Identity, usize), Key>,
}

impl Keys {
    /// Twins stay apart, since it is for `admit` to judge them.
    pub fn of(&mut self, identities: impl Iterator<Item = Identity>) -> Vec<Key> {
        let mut counts = HashMap::<Identity, usize>::default();
        let keys = identities.map(|identity| {
            let (count, next) = (
                counts.entry(identity.clone()).or_default(),
                self.known.len(),
            );
            *count += 1;
            *self.known.entry((identity, *count)).or_insert(next)
        });
        keys.collect()
    }
}
