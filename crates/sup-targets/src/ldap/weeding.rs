//! A group's attributes for members that SUP does not fill. Clients may read them, so its accounts
//! must leave those too. Where a lock is the reason, a mark on the group brings the member back.

use std::collections::{BTreeSet, HashSet};

use sup_net::ldap::{Edit, Fault};

use super::lists::List;
use super::ownership::DESCRIPTION;
use super::pass::Pass;
use super::tree::{Class, Place};

impl Pass<'_> {
    pub async fn weed(&mut self, list: List<'_>, members: &[usize]) -> Result<(), Fault> {
        let (ownership, group) = (&self.settings.ownership, &self.tree[list.place]);
        let mark =
            |uid: &u32| ownership.spell(&format!("kept-{}", list.attribute), &uid.to_string());
        let uid_of = |place: &Place| self.tree[*place].number("uidNumber");
        let is_locked = |uid: &u32| self.live.overrides.lock_of(*uid).is_some();
        let marks = group.values(DESCRIPTION).iter().filter_map(|it| {
            let uid = it.rsplit_once('=')?.1.parse().ok()?;
            (*it == mark(&uid)).then_some(uid)
        });
        let kept = BTreeSet::<u32>::from_iter(marks);

        let active = (members.iter()).filter(|it| self.desired.people[**it].is_active);
        let members =
            HashSet::<_>::from_iter(active.filter_map(|it| self.matching.matches[*it].own()));
        let (mut stale, mut locked) = (HashSet::new(), BTreeSet::new());
        for value in group.values(list.attribute) {
            for place in self.tree.with(&list.tag_of(value)) {
                if ownership.key(&self.tree[*place], Class::Account).is_some()
                    && !members.contains(place)
                {
                    stale.insert(list.normal(value).into_owned());
                    locked.extend(uid_of(place).filter(is_locked));
                }
            }
        }
        let back = (members.iter())
            .filter(|it| !kept.is_empty() && uid_of(it).is_some_and(|it| kept.contains(&it)));
        let back = Vec::from_iter(back.map(|it| list.value_for(&self.tree[*it], Class::Account)));
        // Without the directory, one who is unlocked may not have their groups back yet.
        let spent = (kept.iter()).filter(|it| !is_locked(it) && self.live.fetched().is_some());
        let edits = |edit: fn(String, Vec<String>) -> Edit, marks: Vec<String>| {
            Vec::from_iter((!marks.is_empty()).then(|| edit(DESCRIPTION.into(), marks)))
        };
        let note = edits(Edit::Add, locked.difference(&kept).map(mark).collect());
        let forget = edits(Edit::Delete, spent.map(mark).collect());

        self.modify(list.place, "note the locked members of", note)
            .await?;
        if self.settle(list, back, |it| stale.contains(it)).await? {
            self.modify(list.place, "forget the locked members of", forget)
                .await?;
        }
        Ok(())
    }
}
