//! A rename is three writes and those to the lists: mark, modrdn, and at last unmark. Whichever run
//! finds the mark finishes the job, and until then nobody else can have the old name.

use std::collections::HashMap;

use sup_io::text::Printable;
use sup_net::ldap::{Edit, Fault, Write};

use super::desired::Identity;
use super::error::SkipReason;
use super::identity::has_ids_of;
use super::ownership::RENAMED_FROM;
use super::pass::Pass;
use super::pending_renames::OldName;
use super::tree::{Class, Place, Tag};

impl<'a> Pass<'a> {
    pub async fn finish_renames(&mut self) -> Result<(), Fault> {
        let ownership = &self.settings.ownership;
        for class in Class::ALL {
            let own = self
                .tree
                .all(class)
                .filter(|(_, it)| ownership.key(it, class).is_some());
            let marked = own.filter_map(|(place, it)| {
                Some((place, ownership.get(it, RENAMED_FROM)?.to_owned()))
            });
            let marked = Vec::from_iter(marked);
            (marked.iter()).for_each(|it| self.pending_renames.insert(class, it));
            self.finish(class, &marked).await?;
        }
        Ok(())
    }

    /// A personal group waits for its user's entry.
    pub async fn rename_entries(&mut self) -> Result<(), Fault> {
        let (people, groups) = (&self.desired.people, &self.desired.groups);
        let owned = people.iter().zip(&self.matching.matches);
        let owned = owned.filter_map(|(it, matched)| Some((&it.identity, matched.own()?)));
        self.rename_all(Class::Account, owned.collect()).await?;

        let has_name = |user: usize| {
            let entry = self.matching.matches[user].own().map(|it| &self.tree[it]);
            entry.is_none_or(|it| it.name(Class::Account) == people[user].identity.name)
        };
        let owned = groups.iter().zip(&self.matching.matches[people.len()..]);
        let owned = owned.filter(|(it, _)| it.user.is_none_or(has_name));
        let owned = owned.filter_map(|(it, matched)| Some((&it.identity, matched.own()?)));
        self.rename_all(Class::Group, owned.collect()).await
    }

    async fn rename_all(
        &mut self,
        class: Class,
        owned: Vec<(&Identity<'a>, Place)>,
    ) -> Result<(), Fault> {
        let mut waiting = Vec::from_iter(owned.into_iter().filter(|(identity, place)| {
            let node = &self.tree[*place];
            !node
                .values(identity.class.name_attribute())
                .iter()
                .any(|it| *it == identity.name)
                && has_ids_of(identity, node)
                && self.unwritable_name(identity).is_none()
                && !self.pending_renames.has(*place)
        }));
        while !waiting.is_empty() {
            let (count, mut begun, mut blocked) = (waiting.len(), Vec::new(), Vec::new());
            for (identity, place) in waiting {
                match self.rival_for_name(identity.class, &identity.name, Some(place)) {
                    None => begun.push(self.begin(class, place, &identity.name).await?),
                    Some(_) => blocked.push((identity, place)),
                }
            }
            self.finish(class, &begun).await?;
            waiting = blocked;
            if waiting.len() == count && !self.break_ring(&waiting).await? {
                break;
            }
        }
        for (identity, place) in waiting {
            let skip_reason = self.rival_for_name(identity.class, &identity.name, Some(place));
            skip_reason
                .into_iter()
                .for_each(|it| self.log.skip(identity, it));
        }
        Ok(())
    }

    pub fn unwritable_name(&self, identity: &Identity<'_>) -> Option<SkipReason> {
        let is_listed_by_name =
            identity.class == Class::Account && self.settings.member_attribute == "memberUid";
        (is_listed_by_name && !identity.name.is_ascii())
            .then_some(SkipReason::NotAscii("memberUid"))
    }

    /// Where some wait for each other's names, one steps aside to a name of no meaning.
    async fn break_ring(&mut self, waiting: &[(&Identity<'a>, Place)]) -> Result<bool, Fault> {
        let places = waiting
            .iter()
            .enumerate()
            .map(|(at, it)| ((it.0.class, it.1), at));
        let places = HashMap::<_, _>::from_iter(places);
        let awaited = |&at: &usize| {
            let identity = waiting[at].0;
            let &[holder] = self.tree.with(&Tag::name(identity.class, &identity.name)) else {
                return None;
            };
            places.get(&(identity.class, holder)).copied()
        };
        // A walk of more steps than there are entries has ended in a ring.
        let mut walks = (0..waiting.len()).map(|start| std::iter::successors(Some(start), awaited));
        let Some(at) = walks.find_map(|mut walk| walk.nth(waiting.len())) else {
            return Ok(false);
        };
        let (identity, place) = waiting[at];
        let aside = format!("renaming-{}", identity.id);
        if self.rival_for_name(identity.class, &aside, None).is_some() {
            return Ok(false);
        }
        let begun = self.begin(identity.class, place, &aside).await?;
        self.finish(identity.class, &[begun]).await?;
        Ok(self.tree[place].name(identity.class) == aside && !self.pending_renames.has(place))
    }

    async fn begin(&mut self, class: Class, place: Place, name: &str) -> Result<OldName, Fault> {
        let (node, attribute) = (&self.tree[place], class.name_attribute());
        let (old, is_in_dn) = (node.name(class).to_owned(), node.is_named_by(attribute));
        let text = format!("rename {} to {}", Printable(&node.dn), Printable(name));
        let mark = self.settings.ownership.set(node, RENAMED_FROM, Some(&old));
        let mut edits = vec![
            Edit::Delete(attribute.into(), vec![old.clone()]),
            Edit::Add(attribute.into(), vec![name.into()]),
        ];
        if is_in_dn {
            let is_done = self.modify(place, "begin to rename", mark).await?
                && self
                    .write(place, Write::Rename(class.rdn(name)), text)
                    .await?;
            // The server has changed the attribute along with the DN.
            edits.retain(|_| is_done);
            self.tree.follow(place, Write::Modify(edits));
        } else {
            edits.extend(mark);
            self.write(place, Write::Modify(edits), text).await?;
        }
        let begun = (place, old);
        self.pending_renames.insert(class, &begun);
        Ok(begun)
    }

    async fn finish(&mut self, class: Class, begun: &[OldName]) -> Result<(), Fault> {
        let has_moved = |(place, old): &&OldName| self.tree[*place].name(class) != old;
        let moved = Vec::from_iter(begun.iter().filter(has_moved).cloned());
        let stuck = self.replace_in_lists(class, &moved, true).await?;
        for rename in begun.iter().filter(|it| !stuck.contains(&it.0)) {
            let unmark = (self.settings.ownership).set(&self.tree[rename.0], RENAMED_FROM, None);
            if self.modify(rename.0, "finish renaming", unmark).await? {
                self.pending_renames.remove(class, rename);
            }
        }
        Ok(())
    }
}
