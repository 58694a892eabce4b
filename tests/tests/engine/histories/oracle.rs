//! What must hold of every cache that is ever live. It knows the truth, and none of the builder's code.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use sup_cache::{Cache, Grant, Record};

use super::source::{GECOS_PREFIX, key_of};
use super::world::{GRANTING, World};

#[derive(Debug, PartialEq)]
pub struct Account {
    pub person: usize,
    pub name: String,
    pub uid: u32,
    gid: u32,
    pub grant: Grant,
    is_shut: bool,
    keys: Vec<String>,
    gids: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Owner {
    Person(usize),
    Group(usize),
}

/// A cache, in the world's terms.
#[derive(Debug, Default)]
pub struct Published {
    pub accounts: Vec<Account>,
    /// Each group's gid, owner and members.
    groups: Vec<(u32, Owner, Vec<String>)>,
}

fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).unwrap().into()
}

impl Published {
    pub fn read(bytes: &[u8]) -> Self {
        sup_cache::verify(bytes).unwrap();
        let cache = Cache::open(bytes).unwrap();
        let accounts = Vec::from_iter(cache.users().iter().map(Result::unwrap).map(|user| {
            let account = cache.account(&user).unwrap();
            Account {
                person: text(user.gecos())[GECOS_PREFIX.len()..].parse().unwrap(),
                name: text(user.name()),
                uid: user.uid(),
                gid: user.gid(),
                grant: account.grant,
                is_shut: account.expiry == Some(1) && user.shell().ends_with(b"/nologin"),
                keys: cache.keys(&user).unwrap().map(text).collect(),
                gids: cache.gids(&user).unwrap().collect(),
            }
        }));
        let groups = cache.groups().iter().map(Result::unwrap).map(|group| {
            let name = text(group.name());
            let granting = GRANTING.iter().position(|it| it.0 == name);
            let place = granting.or_else(|| name.split_once('-')?.1.parse().ok());
            let namesake = || accounts.iter().find(|it| it.name == name).unwrap().person;
            let owner = place.map_or_else(|| Owner::Person(namesake()), Owner::Group);
            let members = group.members().unwrap().map(text);
            (group.gid(), owner, members.collect())
        });
        let groups = groups.collect();
        Self { accounts, groups }
    }

    pub fn grant_of(&self, person: usize) -> Grant {
        let own = self.accounts.iter().filter(|it| it.person == person);
        own.map(|it| it.grant).max().unwrap_or(Grant::Parked)
    }

    /// Nobody has a grant, a key or a group that the world does not give them.
    pub fn assert_grants_no_more_than(&self, world: &World) {
        for it in &self.accounts {
            let due = world.grant_of(it.person);
            assert!(it.grant <= due, "{it:?} is due {due:?}");
            let listing = self
                .groups
                .iter()
                .filter(|group| group.2.contains(&it.name));
            let listed = BTreeSet::from_iter(listing.clone().map(|group| group.0));
            assert!(listed.iter().eq(&it.gids), "{it:?} is listed in {listed:?}");
            if it.grant == Grant::Parked {
                assert!(
                    it.is_shut && it.keys.is_empty() && it.gids.is_empty(),
                    "{it:?}"
                );
                continue;
            }
            assert_eq!(it.keys, [key_of(it.person)], "{it:?}");
            let own = Vec::from_iter(world.groups_of(it.person).into_iter().map(Owner::Group));
            for (_, group, _) in listing {
                assert!(own.contains(group), "{it:?} is in {group:?}");
            }
        }
    }

    /// Without this, a builder that published nobody would pass.
    pub fn assert_grants_no_less_than(&self, world: &World) {
        for person in (0..world.people.len()).filter(|&it| world.is_beyond_dispute(it)) {
            let (grant, it) = (self.grant_of(person), &world.people[person]);
            assert_eq!(grant, world.grant_of(person), "person {person}: {it:?}");
        }
    }
}

/// Who has had each id, in any cache so far.
#[derive(Default)]
pub struct Owners {
    uids: BTreeMap<u32, Owner>,
    gids: BTreeMap<u32, Owner>,
}

impl Owners {
    pub fn note(&mut self, published: &Published) {
        let note = |owners: &mut BTreeMap<_, _>, kind, id: u32, owner| {
            let first = *owners.entry(id).or_insert(owner);
            assert_eq!(first, owner, "{kind} {id} has had two owners");
        };
        for it in &published.accounts {
            note(&mut self.uids, "uid", it.uid, Owner::Person(it.person));
            // No record brings a primary gid, so each is that person's alone.
            note(&mut self.gids, "gid", it.gid, Owner::Person(it.person));
        }
        for &(gid, owner, _) in &published.groups {
            note(&mut self.gids, "gid", gid, owner);
        }
    }

    pub fn assert_nobody_has_had_two_uids(&self) {
        for (uid, owner) in &self.uids {
            let count = self.uids.values().filter(|it| *it == owner).count();
            assert_eq!(count, 1, "{owner:?} has had {uid} and another uid");
        }
    }

    /// `export` is the output of `ids export`.
    pub fn assert_are_all_in_the_ledger(&self, export: &Value) {
        let held = |kind: &str| {
            let holders = export[kind].as_array().unwrap().iter();
            Vec::from_iter(holders.flat_map(|it| {
                let former = it["former_ids"].as_array().into_iter().flatten();
                former.chain([&it["id"]])
            }))
        };
        let of_groups = self
            .gids
            .iter()
            .filter(|it| matches!(it.1, Owner::Group(_)));
        let uids = self.uids.keys().map(|uid| ("users", uid));
        for (kind, id) in uids.chain(of_groups.map(|(gid, _)| ("groups", gid))) {
            let holders = held(kind).into_iter().filter(|it| *it == id).count();
            assert_eq!(holders, 1, "the {kind} who hold {id} in {export:#}");
        }
    }
}
