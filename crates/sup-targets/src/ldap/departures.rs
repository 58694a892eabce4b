//! SUP's accounts whose person is no longer in the cache.

use std::collections::HashSet;

use sup_io::text::Printable;
use sup_model::checked::fold_case;
use sup_net::ldap::{Fault, Write};
use sup_policy::plan::Loss;

use super::desired::PERSONAL;
use super::error::TreeError;
use super::ownership::{MADE, PARKED};
use super::pass::Pass;
use super::tree::{Class, Place, Tag};

impl Pass<'_> {
    pub async fn retire_leavers(&mut self) -> Result<(), Fault> {
        for (person, place) in self.matching.twins.clone() {
            if !self.desired.people[person].is_active {
                self.park(place).await?;
            }
        }
        self.weigh_leavers();
        let orphans = self.orphans(Class::Account);
        let leavers = orphans.iter().filter(|it| self.has_left(**it));
        let leavers =
            Vec::from_iter(leavers.map(|&it| (it, self.tree[it].name(Class::Account).to_owned())));
        let stuck = self
            .replace_in_lists(Class::Account, &leavers, false)
            .await?;
        for place in orphans {
            let is_deleted =
                self.has_left(place) && !stuck.contains(&place) && self.delete(place).await?;
            if !is_deleted {
                self.park(place).await?;
            }
        }
        let accounts = self.tree.all(Class::Account);
        let keys = accounts.filter_map(|it| self.settings.ownership.key(it.1, Class::Account));
        let keys = HashSet::<_>::from_iter(keys.map(String::from));
        for place in self.orphans(Class::Group) {
            let (node, ownership) = (&self.tree[place], &self.settings.ownership);
            let has_lost_its_user = ownership
                .key(node, Class::Group)
                .and_then(|it| it.strip_prefix(PERSONAL))
                .is_some_and(|user| !keys.contains(user));
            let is_unused = node
                .number("gidNumber")
                .is_some_and(|it| self.tree.with(&Tag::PrimaryGid(it)).is_empty());
            if has_lost_its_user && is_unused && ownership.has(node, MADE) {
                self.delete(place).await?;
            }
        }
        Ok(())
    }

    /// Those that are still there.
    pub fn orphans(&self, class: Class) -> Vec<Place> {
        let orphans = self
            .matching
            .orphans
            .iter()
            .filter(|it| it.0 == class)
            .map(|it| it.1);
        orphans
            .filter(|it| self.tree[*it].is_a(class.object_class()))
            .collect()
    }

    /// The guard sees only the cache, which is no measure on a new host or with another source. A
    /// rollback deletes nothing, and cannot be forced.
    fn weigh_leavers(&mut self) {
        let ownership = &self.settings.ownership;
        let is_unparked = |place: &Place| !ownership.has(&self.tree[*place], PARKED);
        let own = self
            .tree
            .all(Class::Account)
            .filter(|it| ownership.key(it.1, Class::Account).is_some());
        let leavers = self.orphans(Class::Account);
        let (lost, before) = (
            leavers.iter().filter(|it| is_unparked(it)).count(),
            own.map(|it| it.0).filter(is_unparked).count(),
        );
        if !self.live.is_forced
            && self.live.fetched().is_some()
            && self
                .settings
                .max_removed
                .is_exceeded_by(Loss { before, lost })
        {
            self.log
                .errors
                .push(TreeError::TooManyLeavers { lost, before });
            self.matching.held_back = std::mem::take(&mut self.matching.orphans);
        }
    }

    /// An adopted entry holds more than SUP could put back, so it is only ever parked.
    fn has_left(&self, place: Place) -> bool {
        let (node, ownership) = (&self.tree[place], &self.settings.ownership);
        let (Some(remaining), Some(fetched)) = (&self.desired.remaining, self.live.fetched())
        else {
            return false;
        };
        let name = fold_case(node.name(Class::Account));
        ownership.has(node, MADE)
            && ownership
                .key(node, Class::Account)
                .is_some_and(|it| !remaining.contains(it))
            && !fetched.directory.refused.users.contains(&*name)
            && !self.pending_renames.has(place)
    }

    async fn park(&mut self, place: Place) -> Result<(), Fault> {
        let edits = self.access(None, &self.tree[place]);
        self.modify(place, "park", edits).await.map(drop)
    }

    async fn delete(&mut self, place: Place) -> Result<bool, Fault> {
        let text = format!("delete {}", Printable(&self.tree[place].dn));
        self.write(place, Write::Delete, text).await
    }
}
