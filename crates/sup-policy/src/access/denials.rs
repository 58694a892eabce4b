//! `deny` and `deny_users`. A flaw in a group costs its members a grant, but must not spare them
//! a denial, so every group counts here.

use foldhash::HashSet;
use sup_model::checked::fold_case;
use sup_model::directory::{Directory, Group, GroupIndex, User, UserIndex};
use sup_model::findings::{Finding, Kind, Problem};
use sup_model::nesting::{self, Reach};

use super::people::People;

#[derive(Default)]
pub struct Denials {
    groups: Vec<String>,
    people: People,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Denial {
    ByName,
    /// From a group in `deny` down to one of theirs.
    ByGroup(Vec<GroupIndex>),
    /// The record of this group in or under `deny` cannot be read, so anybody may be in it.
    Unreadable(String),
}

impl Denials {
    pub fn new(groups: Vec<String>, people: People) -> Self {
        Self { groups, people }
    }

    pub fn names(&self, user: &str) -> bool {
        self.people.has(user)
    }

    /// A group in or under `deny` that the source has, but whose members are not all known.
    pub fn unreadable<'a>(&'a self, directory: &'a Directory) -> Option<&'a str> {
        let refused = &directory.refused;
        let is_broken = |name: &&str| refused.plain.unreadable_groups.contains(&*fold_case(name));
        self.groups.iter().find_map(|name| {
            let roots = groups_named(directory, name);
            if roots.is_empty() {
                return refused
                    .groups
                    .contains(&*fold_case(name))
                    .then_some(&**name);
            }
            let within = nesting::within(directory, roots, Reach::AnyDepth);
            within.map(|it| it.identity.name()).find(is_broken)
        })
    }

    /// The groups that `deny` names.
    pub fn roots(&self, directory: &Directory) -> Vec<GroupIndex> {
        Vec::from_iter((self.groups.iter()).flat_map(|name| groups_named(directory, name)))
    }

    /// Of all who get no grant, ascending.
    pub fn places(&self, directory: &Directory, findings: &mut Vec<Finding>) -> Vec<UserIndex> {
        let Some(name) = self.unreadable(directory) else {
            return self.known_places(directory, findings);
        };
        findings.push(Finding::new(Kind::Group, name, Problem::DeniesEverybody));
        (0..).take(directory.users.len()).collect()
    }

    /// Of those who are known to be denied, ascending.
    pub fn known_places(
        &self,
        directory: &Directory,
        findings: &mut Vec<Finding>,
    ) -> Vec<UserIndex> {
        let (mut places, unknown) = self.people.among(directory);
        let mut warn = |kind, name: &str, key: &str| {
            findings.push(Finding::new(kind, name, Problem::DeniesNobody(key.into())));
        };
        (unknown.into_iter())
            .filter(|name| !directory.refused.users.contains(&*fold_case(name)))
            .for_each(|name| warn(Kind::User, name, "deny_users"));
        let mut roots = Vec::new();
        for name in &self.groups {
            match &groups_named(directory, name)[..] {
                [] => warn(Kind::Group, name, "deny"),
                found => roots.extend(found),
            }
        }
        if !roots.is_empty() {
            let mut gids = HashSet::default();
            for group in nesting::within(directory, roots, Reach::AnyDepth) {
                gids.extend(group.identity.claimed_gid());
                places.extend(&group.members);
            }
            let users = directory.users.iter().zip(0..);
            places.extend(
                users.filter_map(|(user, it)| gids.contains(&user.gid.get()).then_some(it)),
            );
        }
        places.sort_unstable();
        places.dedup();
        places
    }

    pub fn of(&self, directory: &Directory, user: &User) -> Option<Denial> {
        if self.names(user.name.as_str()) {
            return Some(Denial::ByName);
        }
        let mut places = directory.users.iter().zip(0..);
        let (_, place) = places.find(|(it, _)| it.uid == user.uid)?;
        let is_theirs = |group: &Group| {
            group.identity.claimed_gid() == Some(user.gid.get())
                || group.members.binary_search(&place).is_ok()
        };
        (self.roots(directory).into_iter())
            .find_map(|root| nesting::route(directory, root, Reach::AnyDepth, is_theirs))
            .map(Denial::ByGroup)
            .or_else(|| Some(Denial::Unreadable(self.unreadable(directory)?.into())))
    }
}

fn groups_named(directory: &Directory, name: &str) -> Vec<GroupIndex> {
    let name = fold_case(name);
    let groups = directory.groups.iter().zip(0..);
    let named = groups.filter(|(group, _)| fold_case(group.identity.name()) == name);
    named.map(|(_, place)| place).collect()
}
