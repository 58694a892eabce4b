//! What SUP notes on entries: whose each is, and what it has done to it. Every mark starts with the
//! owner's name, so none is taken for an operator's value or for another installation's.

use sup_net::ldap::Edit;

use super::tree::{Class, Node};

pub const DESCRIPTION: &str = "description";

/// SUP made the entry, and so may delete it.
pub const MADE: &str = "made";
pub const PARKED: &str = "parked";
/// The old name, until every list has the new one.
pub const RENAMED_FROM: &str = "renamed-from";

pub struct Ownership {
    prefix: String,
    pub key_attribute: String,
}

impl Ownership {
    pub fn new(owner: &str, key_attribute: String) -> Self {
        Self {
            prefix: format!("{owner}:"),
            key_attribute,
        }
    }

    pub fn is_mark(&self, value: &str) -> bool {
        value.starts_with(&self.prefix)
    }

    /// An empty `value` makes a bare mark.
    pub fn spell(&self, name: &str, value: &str) -> String {
        let equals = if value.is_empty() { "" } else { "=" };
        format!("{}{name}{equals}{value}", self.prefix)
    }

    fn value_in<'n>(&self, text: &'n str, name: &str) -> Option<&'n str> {
        match text.strip_prefix(&self.prefix)?.strip_prefix(name)? {
            "" => Some(""),
            rest => rest.strip_prefix('='),
        }
    }

    pub fn get<'n>(&self, node: &'n Node, name: &str) -> Option<&'n str> {
        (node.values(DESCRIPTION).iter()).find_map(|it| self.value_in(it, name))
    }

    pub fn has(&self, node: &Node, name: &str) -> bool {
        self.get(node, name).is_some()
    }

    /// The edits that leave the mark with this value, or take it off.
    pub fn set(&self, node: &Node, name: &str, value: Option<&str>) -> Vec<Edit> {
        self.set_in(DESCRIPTION, node, name, value)
    }

    fn set_in(&self, attribute: &str, node: &Node, name: &str, value: Option<&str>) -> Vec<Edit> {
        let wanted = value.map(|value| self.spell(name, value));
        node.edits_among(attribute, wanted, |it| self.value_in(it, name).is_some())
    }

    /// `posixGroup` allows little else.
    fn place_of_key(&self, class: Class) -> (&str, &'static str) {
        match class {
            Class::Account => (&self.key_attribute, "person"),
            Class::Group => (DESCRIPTION, "group"),
        }
    }

    /// An entry is SUP's if it has one.
    pub fn key<'n>(&self, node: &'n Node, class: Class) -> Option<&'n str> {
        let (attribute, name) = self.place_of_key(class);
        (node.values(attribute).iter()).find_map(|it| self.value_in(it, name))
    }

    pub fn stamp(&self, node: &Node, class: Class, key: &str) -> Vec<Edit> {
        let (attribute, name) = self.place_of_key(class);
        self.set_in(attribute, node, name, Some(key))
    }

    /// Whether somebody else uses the key's place. A description has room for more than one value.
    pub fn is_taken(&self, node: &Node, class: Class) -> bool {
        let (attribute, name) = self.place_of_key(class);
        let is_shared = attribute.eq_ignore_ascii_case(DESCRIPTION);
        let mut foreign = node.values(attribute).iter().filter(|it| !self.is_mark(it));
        foreign.any(|it| !is_shared || it.contains(&format!(":{name}=")))
    }
}
