//! The truth: who the people and groups really are, and how that changes at random.

use std::collections::BTreeSet;

use fastrand::Rng;
use sup_cache::Grant;

/// The first groups. No change renames or removes them.
pub const GRANTING: [(&str, Grant); 3] = [
    ("may-login", Grant::Login),
    ("may-sudo", Grant::Sudo),
    ("may-admin", Grant::Admin),
];
/// Below `min_id`, so a record with it is refused.
const BAD_UID: u32 = 5;
const FIRST_PEOPLE: usize = 14;

#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub has_stable_ids: bool,
    pub has_pool: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Person {
    pub name: String,
    pub uid: Option<u32>,
    pub is_present: bool,
    pub is_disabled: bool,
    pub is_spoiled: bool,
    /// Places in [`World::groups`].
    pub groups: BTreeSet<usize>,
    pub names_ever: BTreeSet<String>,
    /// Those that their record has claimed, and those that they were seen with.
    pub uids_ever: BTreeSet<u32>,
    /// The names under which the ledger may take them to be present.
    pub names_on_file: BTreeSet<String>,
    pub has_been_away: bool,
}

impl Person {
    pub fn is_usable(&self) -> bool {
        self.is_present && !self.is_disabled && !self.is_spoiled
    }

    pub fn claimed_uid(&self) -> Option<u32> {
        self.is_spoiled.then_some(BAD_UID).or(self.uid)
    }
}

#[derive(Clone, Debug)]
pub struct Group {
    pub name: String,
    pub gid: Option<u32>,
    pub is_present: bool,
    /// The granting group that it is a member of.
    pub parent: Option<usize>,
}

/// A person or a group is its place in these lists, which only grow.
#[derive(Clone)]
pub struct World {
    pub traits: Traits,
    pub people: Vec<Person>,
    pub groups: Vec<Group>,
    last_number: u32,
}

impl World {
    pub fn new(traits: Traits, rng: &mut Rng) -> Self {
        let mut world = Self {
            traits,
            people: Vec::new(),
            groups: Vec::new(),
            last_number: 50_000,
        };
        for (name, _) in GRANTING {
            world.add_group(name.into(), None, rng);
        }
        for _ in 0..FIRST_PEOPLE {
            world.join(rng);
        }
        world.note_records();
        world
    }

    /// The groups that a person is in, nesting included.
    pub fn groups_of(&self, person: usize) -> BTreeSet<usize> {
        let direct = self.people[person].groups.iter().copied();
        let direct = direct.filter(|&group| self.groups[group].is_present);
        let with_parent = |group: usize| [Some(group), self.groups[group].parent];
        direct.flat_map(with_parent).flatten().collect()
    }

    pub fn grant_of(&self, person: usize) -> Grant {
        let is_usable = self.people[person].is_usable();
        let groups = self.groups_of(person).into_iter().filter(|_| is_usable);
        let grants = groups.filter_map(|group| Some(GRANTING.get(group)?.1));
        grants.max().unwrap_or(Grant::Parked)
    }

    /// Whether no rule gives a reason to refuse their record.
    pub fn is_beyond_dispute(&self, person: usize) -> bool {
        let it = &self.people[person];
        let is_apart = |other: &Person| {
            it.names_ever.is_disjoint(&other.names_ever)
                && it.uids_ever.is_disjoint(&other.uids_ever)
        };
        let (has_one_name, has_one_uid) = (it.names_ever.len() == 1, it.uids_ever.len() <= 1);
        let is_followed = self.traits.has_stable_ids
            || has_one_name && has_one_uid
            || (has_one_name || has_one_uid) && !it.has_been_away;
        is_followed
            && (it.uid.is_some() || self.traits.has_pool)
            && self.others(person).all(is_apart)
    }

    /// Makes one change, and tells what it was.
    pub fn change(&mut self, rng: &mut Rng) -> String {
        loop {
            let mut next = self.clone();
            let event = next.try_change(rng);
            next.note_records();
            if let Some(event) = event.filter(|_| next.can_be_told_apart()) {
                *self = next;
                return event;
            }
        }
    }

    fn try_change(&mut self, rng: &mut Rng) -> Option<String> {
        match rng.u8(..40) {
            0..4 => Some(self.join(rng)),
            4..8 => {
                let (name, uid) = (self.some_name(rng), self.some_uid(rng));
                let event = self.join(rng);
                let newcomer = self.people.last_mut()?;
                match rng.bool() {
                    true => newcomer.name = name?,
                    false => newcomer.uid = Some(uid?),
                }
                Some(format!(
                    "{event}, but as {} {:?}",
                    newcomer.name, newcomer.uid
                ))
            }
            8..12 => self.change_group(rng),
            12 => {
                let stayers = rng.usize(..3);
                self.people[stayers..].iter_mut().for_each(leave);
                Some(format!("all but the first {stayers} leave"))
            }
            13 => {
                self.people.iter_mut().for_each(|it| it.is_present = true);
                Some("all return".into())
            }
            _ => self.change_person(rng),
        }
    }

    fn change_person(&mut self, rng: &mut Rng) -> Option<String> {
        let (new_name, new_uid) = (self.new_name(rng), self.new_number());
        let (used_name, used_uid) = (self.some_name(rng), self.some_uid(rng));
        let (person, group) = (
            rng.usize(..self.people.len()),
            rng.usize(..self.groups.len()),
        );
        let it = &mut self.people[person];
        match rng.u8(..18) {
            _ if !it.is_present => it.is_present = true,
            0..4 => leave(it),
            4..7 => it.name = new_name,
            7..9 => it.name = used_name?,
            9 => it.uid = Some(new_uid),
            10 => it.uid = Some(used_uid?),
            11 => it.is_disabled ^= true,
            12 => it.is_spoiled ^= true,
            13..16 => it.groups.insert(group).then_some(())?,
            _ => _ = it.groups.pop_first()?,
        }
        Some(format!("person {person} becomes {it:?}"))
    }

    fn change_group(&mut self, rng: &mut Rng) -> Option<String> {
        let group = rng.usize(GRANTING.len()..=self.groups.len());
        // The oracle reads the place from the name.
        let name = format!("{}-{group}", self.new_name(rng));
        match self.groups.get_mut(group) {
            Some(it) if rng.bool() => it.is_present ^= true,
            Some(it) => it.name = name,
            None => {
                // Of the two sources, only the one with stable ids can nest.
                let parent =
                    Some(rng.usize(..GRANTING.len())).filter(|_| self.traits.has_stable_ids);
                self.add_group(name, parent, rng);
                for person in self.people.iter_mut().filter(|_| rng.u8(..4) == 0) {
                    person.groups.insert(group);
                }
            }
        }
        Some(format!("group {group} becomes {:?}", self.groups[group]))
    }

    fn join(&mut self, rng: &mut Rng) -> String {
        let (name, uid) = (self.new_name(rng), self.new_id(rng));
        let groups = BTreeSet::from_iter((0..self.groups.len()).filter(|_| rng.bool()));
        let event = format!("person {} joins as {name} {uid:?}", self.people.len());
        self.people.push(Person {
            name,
            uid,
            is_present: true,
            groups,
            ..Person::default()
        });
        event
    }

    fn add_group(&mut self, name: String, parent: Option<usize>, rng: &mut Rng) {
        let gid = self.new_id(rng);
        self.groups.push(Group {
            name,
            gid,
            is_present: true,
            parent,
        });
    }

    fn new_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    fn new_id(&mut self, rng: &mut Rng) -> Option<u32> {
        let percent_without = if self.traits.has_pool { 65 } else { 5 };
        Some(self.new_number()).filter(|_| rng.u8(..100) >= percent_without)
    }

    /// The pool goes in name order, so a newcomer may come before anybody.
    fn new_name(&mut self, rng: &mut Rng) -> String {
        format!("{}{}", rng.lowercase(), self.new_number())
    }

    fn some_name(&self, rng: &mut Rng) -> Option<String> {
        let person = rng.choice(&self.people)?;
        rng.choice(&person.names_ever).cloned()
    }

    fn some_uid(&self, rng: &mut Rng) -> Option<u32> {
        let person = rng.choice(&self.people)?;
        rng.choice(&person.uids_ever).copied()
    }

    fn others(&self, person: usize) -> impl Iterator<Item = &Person> {
        self.people[..person]
            .iter()
            .chain(&self.people[person + 1..])
    }

    fn note_records(&mut self) {
        for it in self.people.iter_mut().filter(|it| it.is_present) {
            it.names_ever.insert(it.name.clone());
            it.names_on_file.insert(it.name.clone());
            it.uids_ever.extend(it.uid);
        }
    }

    /// Whether "Who is who" in docs/guides/identities.md takes nobody for somebody else.
    /// No builder could get such a history right.
    fn can_be_told_apart(&self) -> bool {
        let passes_for = |it: &Person, other: &Person| {
            let has_name = other.names_ever.contains(&it.name);
            let has_uid = it.uid.is_some_and(|uid| other.uids_ever.contains(&uid));
            let is_by_name = other.names_on_file.contains(&it.name);
            let is_as_return = has_name && it.uid.is_none();
            let is_as_rename = has_uid && !other.names_on_file.is_empty();
            has_name && has_uid
                || !self.traits.has_stable_ids && (is_by_name || is_as_return || is_as_rename)
        };
        let mut present = (self.people.iter().enumerate()).filter(|(_, it)| it.is_present);
        present.all(|(person, it)| !self.others(person).any(|other| passes_for(it, other)))
    }
}

fn leave(person: &mut Person) {
    (person.is_present, person.has_been_away) = (false, true);
}
