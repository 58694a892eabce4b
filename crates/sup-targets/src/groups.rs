//! Who is in a group, for the targets that make accounts of groups.

use std::collections::HashMap;

use sup_cache::Cache;
use sup_model::directory::{Directory, GroupIndex};
use sup_model::nesting::{self, Reach};

/// The directory's groups, as `[access]` counts them on this node.
pub struct Groups<'a> {
    directory: &'a Directory,
    counts: Vec<bool>,
    primary_members: HashMap<u32, Vec<&'a str>>,
}

impl<'a> Groups<'a> {
    pub fn new(directory: &'a Directory, cache: &Cache<'_>) -> Self {
        let is_published =
            |name: &str| matches!(cache.groups().by_name(name.as_bytes()), Ok(Some(_)));
        let mut primary_members = HashMap::<_, Vec<_>>::new();
        for user in &directory.users {
            primary_members
                .entry(user.gid.get())
                .or_default()
                .push(user.name.as_str());
        }
        let groups = directory.groups.iter();
        Self {
            directory,
            counts: groups
                .map(|it| it.counts(is_published(it.identity.name())))
                .collect(),
            primary_members,
        }
    }

    pub fn usable(&self) -> impl Iterator<Item = (GroupIndex, &'a str)> {
        let groups = (0..).zip(&self.directory.groups).zip(&self.counts);
        let usable = groups.filter(|((_, group), counts)| **counts && group.may_grant);
        usable.map(|((index, group), _)| (index, group.identity.name()))
    }

    pub fn members(&self, root: GroupIndex) -> impl Iterator<Item = &'a str> {
        let users = &self.directory.users;
        let counts = |index: usize| self.counts[index];
        nesting::within(self.directory, vec![root], Reach::Grant(&counts)).flat_map(|group| {
            let primary = group
                .identity
                .gid()
                .and_then(|gid| self.primary_members.get(&gid.get()));
            let listed = group
                .members
                .iter()
                .map(|&user| users[user as usize].name.as_str());
            listed.chain(primary.into_iter().flatten().copied())
        })
    }
}
