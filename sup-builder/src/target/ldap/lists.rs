//! Attributes that list other entries: the members of a group, and the groups of a cluster.

use std::borrow::Cow;
use std::collections::HashSet;

use super::pass::Pass;
use super::tree::{Class, Node, Place};
use crate::source::ldap::{Edit, Fault, dn};
use crate::text::{Printable, some_of};

/// slapd drops a connection whose request is larger than a few megabytes.
const MOST_VALUES_AT_ONCE: usize = 5000;
/// The empty DN, for a class that must have a member.
pub const NOBODY: &str = "";

#[derive(Clone, Copy)]
pub struct List<'a> {
    pub place: Place,
    pub attribute: &'a str,
}

impl List<'_> {
    fn is_of_names(self) -> bool {
        self.attribute.eq_ignore_ascii_case("memberUid")
    }

    /// How it refers to an entry of this name.
    fn value_as(self, node: &Node, class: Class, name: &str) -> String {
        match self.is_of_names() {
            true => name.into(),
            false if name == node.name(class) => node.dn.clone(),
            false => node.dn_as(class, name),
        }
    }

    pub fn value_for(self, node: &Node, class: Class) -> String {
        self.value_as(node, class, node.name(class))
    }

    /// One spelling for values that the server takes for equal.
    pub fn normal(self, value: &str) -> Cow<'_, str> {
        match self.is_of_names() {
            true => value.into(),
            false => String::from(dn::handle(value).0).into(),
        }
    }
}

/// The attribute that the entry's class does not let be empty.
pub fn required_list(node: &Node) -> Option<&'static str> {
    let required = [
        ("groupOfNames", "member"),
        ("groupOfUniqueNames", "uniqueMember"),
    ];
    required
        .into_iter()
        .find(|it| node.is_a(it.0))
        .map(|it| it.1)
}

impl<'a> Pass<'a> {
    /// Adds what is `wanted`, and of the rest removes what passes `may_remove` in its normal spelling.
    pub async fn settle(
        &mut self,
        list: List<'_>,
        wanted: Vec<String>,
        may_remove: impl Fn(&str) -> bool,
    ) -> Result<bool, Fault> {
        let node = &self.tree[list.place];
        let held = node.values(list.attribute);
        let normal = Vec::from_iter(held.iter().map(|it| list.normal(it)));
        let (present, mut kept) = (
            HashSet::<&str>::from_iter(normal.iter().map(|it| &**it)),
            HashSet::new(),
        );
        let mut missing = wanted;
        missing.retain(|it| {
            let normal = list.normal(it).into_owned();
            let is_missing = !present.contains(&*normal);
            kept.insert(normal) && is_missing
        });
        let stale = held
            .iter()
            .zip(&normal)
            .filter(|(_, it)| *it != NOBODY && !kept.contains(&***it) && may_remove(it));
        let mut stale = Vec::from_iter(stale.map(|it| it.0.clone()));

        let has_nobody = present.contains(NOBODY);
        let is_emptied = held.len() + missing.len() == stale.len() + usize::from(has_nobody);
        let needs_one =
            required_list(node).is_some_and(|it| it.eq_ignore_ascii_case(list.attribute));
        if is_emptied && needs_one && !has_nobody {
            missing.push(NOBODY.into());
        } else if has_nobody && !missing.is_empty() {
            stale.push(NOBODY.into());
        }

        let name = || String::from(list.attribute);
        let adds = missing
            .chunks(MOST_VALUES_AT_ONCE)
            .map(|it| Edit::Add(name(), it.into()));
        let deletes = stale
            .chunks(MOST_VALUES_AT_ONCE)
            .map(|it| Edit::Delete(name(), it.into()));
        // Apart, so that a value which the server will not take holds up no revocation.
        let mut is_done = true;
        for edit in Vec::from_iter(adds.chain(deletes)) {
            is_done &= self.modify(list.place, "change", vec![edit]).await?;
        }
        Ok(is_done)
    }

    pub fn members_of(&self, place: Place) -> List<'a> {
        let attribute = self.settings.member_attribute;
        List { place, attribute }
    }

    pub fn access_group(&self, dn: &str) -> Option<List<'a>> {
        let place = self.tree.at(dn)?;
        let attribute = required_list(&self.tree[place]).unwrap_or("memberUid");
        Some(List { place, attribute })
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
        let groups = self.tree.all(Class::Group).filter(|(_, it)| {
            !it.values(settings.member_attribute).is_empty()
                && settings.marks.key(it, Class::Group).is_some()
        });
        let access_groups = settings
            .access_groups
            .iter()
            .filter_map(|it| self.access_group(&it.0));
        groups
            .map(|(place, _)| self.members_of(place))
            .chain(access_groups)
            .collect()
    }

    /// Takes the name `old` out of every list of SUP's, and puts the entry's present one in its
    /// place if it `stays`. The next holder of a name must inherit nothing.
    pub async fn replace_in_lists(
        &mut self,
        class: Class,
        place: Place,
        old: &str,
        stays: bool,
    ) -> Result<bool, Fault> {
        let mut is_done = true;
        for list in self.lists_of(class) {
            let node = &self.tree[place];
            let gone = list.normal(&list.value_as(node, class, old)).into_owned();
            let mut held = self.tree[list.place].values(list.attribute).iter();
            if held.any(|it| list.normal(it) == gone) {
                let wanted = Vec::from_iter(stays.then(|| list.value_for(node, class)));
                is_done &= self.settle(list, wanted, |it| it == gone).await?;
            }
        }
        if is_done && class == Class::Account {
            self.warn_of_other_lists(place, old, stays);
        }
        Ok(is_done)
    }

    fn warn_of_other_lists(&mut self, place: Place, old: &str, stays: bool) {
        let account = &self.tree[place];
        let old_dn = Some(dn::handle(&account.dn_as(Class::Account, old)))
            .filter(|it| !stays || *it != dn::handle(&account.dn));
        let groups = self.tree.all(Class::Group).map(|it| it.1).filter(|it| {
            it.values("memberUid").iter().any(|it| it == old)
                || it
                    .values("member")
                    .iter()
                    .any(|it| Some(dn::handle(it)) == old_dn)
        });
        let groups = Vec::from_iter(groups.map(|it| &it.dn));
        if !groups.is_empty() {
            self.journal.warnings.push(format!(
                "[target.ldap] the name \"{}\" is given up, but is still in {}, which SUP does not \
                 keep. Take it out by hand, or its next holder is a member",
                Printable(old),
                some_of(&groups)
            ));
        }
    }
}
