//! Each person's `posixAccount`, but for its name and ids.

use sup_net::ldap::{Edit, Fault};

use super::desired::Person;
use super::error::SkipReason;
use super::locks::{self, Active};
use super::matching::Match;
use super::observed::KEY_CLASS;
use super::ownership::{MADE, PARKED};
use super::pass::Pass;
use super::tree::{Class, KEYS, Node, Place};

/// The classes that call for a surname.
const PERSONS: [&str; 3] = ["person", "organizationalPerson", "inetOrgPerson"];

impl Pass<'_> {
    pub async fn write_accounts(&mut self) -> Result<(), Fault> {
        for (at, person) in self.desired.people.iter().enumerate() {
            let paths = [
                ("homeDirectory", &person.home),
                ("loginShell", &person.shell),
            ];
            let unwritable = paths
                .into_iter()
                .find(|it| !it.1.is_ascii())
                .map(|it| SkipReason::NotAscii(it.0));
            let skip_reason = self.unwritable_name(&person.identity).or(unwritable);
            match (self.matching.matches[at], skip_reason) {
                (Match::Own(place), skip_reason) => {
                    skip_reason
                        .into_iter()
                        .for_each(|it| self.log.skip(&person.identity, it));
                    self.update(person, place).await?;
                }
                (Match::None, Some(skip_reason)) => self.log.skip(&person.identity, skip_reason),
                (Match::None, None) => {
                    self.matching.matches[at] =
                        self.create(person).await?.map_or(Match::None, Match::Own)
                }
                (Match::Namesake(_) | Match::Twins(..), _) => {}
            }
        }
        Ok(())
    }

    async fn create(&mut self, person: &Person<'_>) -> Result<Option<Place>, Fault> {
        match self.blueprint(&person.identity, &self.settings.user_classes) {
            Ok(mut node) => {
                let edits = [
                    self.access(Some(person), &node),
                    self.profile(person, &node),
                ];
                edits
                    .into_iter()
                    .flatten()
                    .for_each(|edit| node.apply(edit));
                self.add(node).await
            }
            Err(skip_reason) => {
                self.log.skip(&person.identity, skip_reason);
                Ok(None)
            }
        }
    }

    /// In two writes, so that a profile which the server will not take holds up no revocation.
    async fn update(&mut self, person: &Person<'_>, place: Place) -> Result<(), Fault> {
        let node = &self.tree[place];
        let verb = match (self.settings.ownership.has(node, PARKED), person.is_active) {
            (false, false) => "park",
            (true, true) => "restore",
            _ => "change",
        };
        let (access, profile) = (self.access(Some(person), node), self.profile(person, node));
        self.modify(place, verb, access).await?;
        self.modify(place, "change", profile).await.map(drop)
    }

    /// The edits to all that lets somebody in. Without a person, they park the entry.
    pub fn access(&self, person: Option<&Person<'_>>, node: &Node) -> Vec<Edit> {
        let active = person.filter(|it| it.is_active).map(|it| Active {
            shell: Some(&*it.shell)
                .filter(|it| it.is_ascii())
                .unwrap_or("/bin/sh"),
            expiry: it.expiry,
        });
        let mut edits = locks::edits(&self.settings.ownership, node, active);
        if self.writes_keys {
            let keys = person.map_or(&[][..], |it| &it.keys);
            edits.extend(node.edit_to_be(KEY_CLASS).filter(|_| !keys.is_empty()));
            edits.extend(node.edit_to(KEYS, keys.iter().map(|it| &**it)));
        }
        edits
    }

    /// `gecos` holds only ASCII. Without it, clients take the name from `cn`.
    fn profile(&self, person: &Person<'_>, node: &Node) -> Vec<Edit> {
        // While a rename is refused, the new home may be that of the name's holder.
        let has_name = node
            .values("uid")
            .iter()
            .any(|it| *it == person.identity.name);
        let mut edits = Vec::from_iter(
            node.edit_to("homeDirectory", [&*person.home])
                .filter(|_| has_name && person.home.is_ascii()),
        );
        let full_name = Some(person.gecos.trim()).filter(|it| !it.is_empty());
        if full_name.is_none() && !self.settings.ownership.has(node, MADE) {
            return edits;
        }
        edits.extend(node.edit_to("gecos", full_name.filter(|it| it.is_ascii())));
        let common_name = full_name.unwrap_or(&person.identity.name);
        let is_a_name = node.is_named_by("cn") || node.is_a(Class::Group.object_class());
        if !node.values("cn").iter().any(|it| it == common_name) && !is_a_name {
            let before_comma = common_name.split(',').next().unwrap_or_default();
            let surname = before_comma
                .split_whitespace()
                .next_back()
                .unwrap_or(common_name);
            edits.extend(node.edit_to("cn", [common_name]));
            edits.extend(
                node.edit_to("sn", [surname])
                    .filter(|_| PERSONS.iter().any(|it| node.is_a(it))),
            );
        }
        edits
    }
}
