//! Attributes that list other entries: the members of a group, and the groups of a cluster.

use std::borrow::Cow;
use std::collections::HashSet;

use sup_net::ldap::{Edit, Fault, dn};

use super::pass::Pass;
use super::tree::{Class, Node, Place, Tag};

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
    pub fn is_of_names(self) -> bool {
        self.attribute.eq_ignore_ascii_case("memberUid")
    }

    /// How it refers to the entry.
    pub fn value_for(self, node: &Node, class: Class) -> String {
        match self.is_of_names() {
            true => node.name(class).into(),
            false => node.dn.clone(),
        }
    }

    /// What finds the account that one of its values refers to.
    pub fn tag_of(self, value: &str) -> Tag {
        match self.is_of_names() {
            true => Tag::name(Class::Account, value),
            false => Tag::dn(value),
        }
    }

    /// One spelling for values that the server takes for equal.
    pub fn normal(self, value: &str) -> Cow<'_, str> {
        match self.is_of_names() {
            true => value.into(),
            false => dn::handle(value).0.to_string().into(),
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
        // One value that the schema forbids would keep out all that are sent with it.
        missing.retain(|it| it.is_ascii() || !list.is_of_names());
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
}
