//! Names that are given up, by a rename or a deletion. The next holder of one must inherit nothing.

use std::collections::{BTreeSet, HashMap, HashSet};

use sup_io::text::{Printable, some_of};
use sup_net::ldap::{Fault, dn};

use super::lists::List;
use super::pass::Pass;
use super::pending_renames::OldName;
use super::tree::{Class, MEMBER_ATTRIBUTES, Place};

/// Finds an old name by the value that stands for it in a list.
struct Index<'n> {
    by_name: HashMap<&'n str, &'n OldName>,
    by_dn: HashMap<String, &'n OldName>,
}

impl<'n> Index<'n> {
    fn get(&self, list: List<'_>, normal: &str) -> Option<&'n OldName> {
        match list.is_of_names() {
            true => self.by_name.get(normal).copied(),
            false => self.by_dn.get(normal).copied(),
        }
    }
}

impl<'a> Pass<'a> {
    /// Takes the old names out of every list of SUP's, and puts the present ones in their place if
    /// the entries `stay`. All at once, since a list may be as long as the tree. Gives the entries
    /// that some list still has by their old name.
    pub async fn replace_in_lists(
        &mut self,
        class: Class,
        names: &[OldName],
        stay: bool,
    ) -> Result<HashSet<Place>, Fault> {
        let mut stuck = HashSet::new();
        if names.is_empty() {
            return Ok(stuck);
        }
        let old_dn = |it: &OldName| {
            dn::handle(&self.tree[it.0].dn_as(class, &it.1))
                .0
                .to_string()
        };
        let index = Index {
            by_name: names.iter().map(|it| (&*it.1, it)).collect(),
            by_dn: names.iter().map(|it| (old_dn(it), it)).collect(),
        };
        for list in self.lists_of(class) {
            let listed = Vec::from_iter(self.listed(list, &index).map(|it| it.0));
            if listed.is_empty() {
                continue;
            }
            let staying = listed.iter().filter(|_| stay);
            let wanted = staying.map(|it| list.value_for(&self.tree[*it], class));
            let is_old = |value: &str| index.get(list, value).is_some();
            if !self.settle(list, wanted.collect(), is_old).await? {
                stuck.extend(listed);
            }
        }
        if class == Class::Account {
            self.warn_of_other_lists(&index, &stuck, stay);
        }
        Ok(stuck)
    }

    fn listed<'n>(&self, list: List<'_>, index: &Index<'n>) -> impl Iterator<Item = &'n OldName> {
        let held = self.tree[list.place].values(list.attribute).iter();
        held.filter_map(move |it| index.get(list, &list.normal(it)))
    }

    /// Those in which SUP keeps entries of this class.
    fn lists_of(&self, class: Class) -> Vec<List<'a>> {
        let settings = self.settings;
        if class == Class::Group {
            let clusters = settings.clusters.iter().filter_map(|it| {
                let (place, attribute) = (self.tree.at(&it.dn)?, &*it.attribute);
                Some(List { place, attribute })
            });
            return clusters.collect();
        }
        let groups = self.tree.all(Class::Group);
        let own = groups.filter(|(_, it)| settings.ownership.key(it, Class::Group).is_some());
        let access_groups = settings.access_groups.iter();
        own.flat_map(|(place, _)| MEMBER_ATTRIBUTES.map(|attribute| List { place, attribute }))
            .chain(access_groups.filter_map(|it| self.access_group(&it.0)))
            .collect()
    }

    fn warn_of_other_lists(&mut self, index: &Index<'_>, stuck: &HashSet<Place>, stay: bool) {
        let (mut names, mut groups) = (BTreeSet::new(), BTreeSet::new());
        for (place, group) in self.tree.nodes() {
            for attribute in ["memberUid", "member", "uniqueMember"] {
                let list = List { place, attribute };
                for (entry, old) in self.listed(list, index) {
                    let account = &self.tree[*entry];
                    let keeps_dn = || {
                        dn::handle(&account.dn) == dn::handle(&account.dn_as(Class::Account, old))
                    };
                    let is_still_theirs = stay && !list.is_of_names() && keeps_dn();
                    if !stuck.contains(entry) && !is_still_theirs {
                        names.insert(old);
                        groups.insert(&group.dn);
                    }
                }
            }
        }
        let Some(name) = names.pop_first() else {
            return;
        };
        let others = match names.is_empty() {
            true => String::new(),
            false => format!(" (likewise {})", some_of(&Vec::from_iter(names))),
        };
        self.log.warnings.push(format!(
            "[target.ldap] the name \"{}\"{others} is given up, but is still in {}, which SUP does \
             not keep. Take it out by hand, or its next holder is a member",
            Printable(name),
            some_of(&Vec::from_iter(groups))
        ));
    }
}
