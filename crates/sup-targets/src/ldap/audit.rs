//! Who still has what they have lost, by the copy of the tree as a pass has left it.

use std::collections::{HashMap, HashSet};

use sup_model::checked::fold_case;

use super::desired::Person;
use super::lists::List;
use super::matching::Match;
use super::ownership::DESCRIPTION;
use super::pass::Pass;
use super::tree::{Class, KEYS, MEMBER_ATTRIBUTES, Node, Place};
use super::{locks, passwords};
use crate::leftovers::Leftovers;

const NOT_WRITTEN: &str =
    "since the tree has not taken the change. Mend that, and run `sup-builder sync`";
const HELD_BACK: &str =
    "since too many accounts would go at once. If that is right, run `sup-builder sync --force`";
const TWINS: &str = "since two entries carry the same key. Delete it from one of them";
const KEY_LOST: &str =
    "since the entry has lost SUP's key. Put the key back, or lock or delete the entry";

/// SUP's accounts, each with its place in `Desired::people` if it has one.
type Accounts = HashMap<Place, Option<usize>>;

impl Pass<'_> {
    pub fn audit(&mut self) {
        let mut leftovers = std::mem::take(&mut self.log.leftovers);
        let accounts = self.own_accounts();
        for (place, node) in self.tree.all(Class::Account) {
            match accounts.get(&place) {
                Some(&person) => self.audit_own(place, person, &mut leftovers),
                None => self.audit_other(node, &mut leftovers),
            }
        }
        self.audit_lists(&accounts, &mut leftovers);
        self.log.leftovers = leftovers;
    }

    fn own_accounts(&self) -> Accounts {
        let matching = &self.matching;
        let people = matching
            .matches
            .iter()
            .take(self.desired.people.len())
            .enumerate();
        let own = people.filter_map(|(at, it)| Some((it.own()?, Some(at))));
        let twins = matching.twins.iter().map(|&(at, place)| (place, Some(at)));
        let orphans = matching.orphans.iter().chain(&matching.held_back);
        let orphans = orphans
            .filter(|it| it.0 == Class::Account)
            .map(|it| (it.1, None));
        own.chain(twins).chain(orphans).collect()
    }

    fn active(&self, person: Option<usize>) -> Option<&Person<'_>> {
        Some(&self.desired.people[person?]).filter(|it| it.is_active)
    }

    fn name_of(&self, place: Place, person: Option<usize>) -> &str {
        person.map_or(self.tree[place].name(Class::Account), |it| {
            &self.desired.people[it].identity.name
        })
    }

    fn cause(&self, person: Option<usize>) -> &'static str {
        match person.map(|it| self.matching.matches[it]) {
            Some(Match::Twins(..)) if self.active(person).is_some() => TWINS,
            None if !self.matching.held_back.is_empty() => HELD_BACK,
            _ => NOT_WRITTEN,
        }
    }

    fn audit_own(&self, place: Place, person: Option<usize>, leftovers: &mut Leftovers) {
        let (node, name, active) = (
            &self.tree[place],
            self.name_of(place, person),
            self.active(person),
        );
        let mut note =
            |what: &str| leftovers.note(name, format!("{what} {}", node.dn), self.cause(person));
        let is_revoked =
            |key: &String| !active.is_some_and(|it| it.keys.iter().any(|it| it == key));
        if self.writes_keys && node.values(KEYS).iter().any(is_revoked) {
            note("still has a revoked key in");
        }
        if active.is_some() {
            return;
        }
        if !locks::is_shut(node) {
            note("can still log in as");
        } else if self.with_password.contains(&place) && !passwords::is_locked(node) {
            match self.settings.locks_passwords {
                true => note("can still bind as"),
                false => leftovers.caution(
                    name,
                    "they are parked in the LDAP tree, but can still bind with their password. \
                     Delete it, or set [target.ldap] lock_passwords = true",
                ),
            }
        }
    }

    /// An entry without SUP's key, which has the name and uid of somebody who is parked or has left.
    fn audit_other(&self, node: &Node, leftovers: &mut Leftovers) {
        let name = node.name(Class::Account);
        let known = node
            .number("uidNumber")
            .and_then(|uid| self.desired.inactive.get(&uid));
        if known.is_none_or(|it| fold_case(it) != fold_case(name)) || locks::is_shut(node) {
            return;
        }
        let ownership = &self.settings.ownership;
        if node
            .values(DESCRIPTION)
            .iter()
            .any(|it| ownership.is_mark(it))
        {
            leftovers.note(name, format!("can still log in as {}", node.dn), KEY_LOST);
        } else {
            leftovers.caution(
                name,
                "they lost login, but have an account in the LDAP tree that is not SUP's and is not \
                 locked. Lock or delete it",
            );
        }
    }

    fn audit_lists(&self, accounts: &Accounts, leftovers: &mut Leftovers) {
        let mut audit = |list: List<'_>, belongs: &dyn Fn(usize) -> bool, cause: Option<&str>| {
            for value in self.tree[list.place].values(list.attribute) {
                for place in self.tree.with(&list.tag_of(value)) {
                    if let Some(&person) = accounts.get(place)
                        && !(self.active(person).is_some() && person.is_some_and(belongs))
                    {
                        let what = format!("is still in {}", self.tree[list.place].dn);
                        leftovers.note(
                            self.name_of(*place, person),
                            what,
                            cause.unwrap_or(self.cause(person)),
                        );
                    }
                }
            }
        };
        for list in (self.settings.access_groups.iter()).filter_map(|it| self.access_group(&it.0)) {
            audit(list, &|_| true, None);
        }
        if self.settings.is_add_only {
            return;
        }
        let mut audit_group = |place, members: &[usize], cause| {
            let members = HashSet::<_>::from_iter(members);
            for attribute in MEMBER_ATTRIBUTES {
                audit(
                    List { place, attribute },
                    &|it| members.contains(&it),
                    cause,
                );
            }
        };
        let matching = &self.matching;
        for (group, matched) in self
            .desired
            .groups
            .iter()
            .zip(&matching.matches[self.desired.people.len()..])
        {
            match *matched {
                Match::Own(place) => audit_group(place, &group.members, None),
                Match::Twins(first, second) => {
                    audit_group(first, &group.members, Some(TWINS));
                    audit_group(second, &group.members, Some(TWINS));
                }
                Match::Namesake(_) | Match::None => {}
            }
        }
        for (orphans, cause) in [
            (&matching.orphans, None),
            (&matching.held_back, Some(HELD_BACK)),
        ] {
            for &(_, place) in orphans.iter().filter(|it| it.0 == Class::Group) {
                audit_group(place, &[], cause);
            }
        }
    }
}
