//! A copy of the entries that matter, which follows each write.

use std::collections::{HashMap, HashSet};

use ldap3::dn_escape;
use sup_io::text;
use sup_model::checked::fold_case;
use sup_model::records::Handle;
use sup_net::ldap::{Edit, Entry, Write, dn};

pub const OBJECT_CLASS: &str = "objectClass";
pub const KEYS: &str = "sshPublicKey";
pub const LOCKED_TIME: &str = "pwdAccountLockedTime";
pub const MEMBER_ATTRIBUTES: [&str; 2] = ["memberUid", "member"];

/// Those that are read of every entry.
pub const ATTRIBUTES: [&str; 17] = [
    "objectClass",
    "description",
    "uid",
    "cn",
    "sn",
    "uidNumber",
    "gidNumber",
    "gecos",
    "homeDirectory",
    "loginShell",
    "shadowExpire",
    KEYS,
    LOCKED_TIME,
    "member",
    "memberUid",
    "uniqueMember",
    "subschemaSubentry",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Account,
    Group,
}

impl Class {
    pub const ALL: [Self; 2] = [Self::Account, Self::Group];

    pub fn object_class(self) -> &'static str {
        match self {
            Self::Account => "posixAccount",
            Self::Group => "posixGroup",
        }
    }

    pub fn name_attribute(self) -> &'static str {
        match self {
            Self::Account => "uid",
            Self::Group => "cn",
        }
    }

    pub fn id_attribute(self) -> &'static str {
        match self {
            Self::Account => "uidNumber",
            Self::Group => "gidNumber",
        }
    }

    pub fn rdn(self, name: &str) -> String {
        format!("{}={}", self.name_attribute(), dn_escape(name))
    }
}

#[derive(Default)]
pub struct Node {
    pub dn: String,
    pub attributes: Vec<(String, Vec<String>)>,
}

impl From<&Entry> for Node {
    fn from(entry: &Entry) -> Self {
        let attributes = entry.attributes().map(|(name, values)| {
            (
                name.into(),
                values.map(|it| text::decoded(it).into()).collect(),
            )
        });
        Self {
            dn: entry.dn.clone(),
            attributes: attributes.collect(),
        }
    }
}

impl Node {
    pub fn values(&self, name: &str) -> &[String] {
        let mut attributes = self.attributes.iter();
        let found = attributes.find(|it| it.0.eq_ignore_ascii_case(name));
        found.map_or(&[], |it| &it.1)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).first().map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.value(name)?.parse().ok()
    }

    pub fn is_a(&self, object_class: &str) -> bool {
        (self.values(OBJECT_CLASS).iter()).any(|it| it.eq_ignore_ascii_case(object_class))
    }

    pub fn is_named_by(&self, attribute: &str) -> bool {
        dn::naming_value(&self.dn, attribute).is_some()
    }

    /// Of several, the one in its DN.
    pub fn name(&self, class: Class) -> &str {
        let attribute = class.name_attribute();
        match self.values(attribute) {
            [] => "",
            [only] => only,
            all @ [first, ..] => {
                let naming = dn::naming_value(&self.dn, attribute);
                let is_naming = |it: &&String| naming.as_deref() == Some(&*fold_case(it));
                all.iter().find(is_naming).unwrap_or(first)
            }
        }
    }

    /// Its DN if it were called `name`.
    pub fn dn_as(&self, class: Class, name: &str) -> String {
        match self.is_named_by(class.name_attribute()) {
            true => format!("{},{}", class.rdn(name), dn::parent(&self.dn)),
            false => self.dn.clone(),
        }
    }

    /// The edit that leaves the attribute with just these values, unless it has them.
    pub fn edit_to<'v>(
        &self,
        name: &str,
        wanted: impl IntoIterator<Item = &'v str>,
    ) -> Option<Edit> {
        let (held, wanted) = (self.values(name), Vec::from_iter(wanted));
        let is_same = held.len() == wanted.len() && held.iter().all(|it| wanted.contains(&&**it));
        (!is_same)
            .then(|| Edit::Replace(name.into(), wanted.into_iter().map(String::from).collect()))
    }

    /// The edits that put `wanted` in place of the values that pass `is_own`, and spare the rest.
    pub fn edits_among(
        &self,
        name: &str,
        wanted: Option<String>,
        is_own: impl Fn(&str) -> bool,
    ) -> Vec<Edit> {
        let held = self.values(name).iter().filter(|it| is_own(it));
        let (kept, stale): (Vec<_>, Vec<_>) =
            held.cloned().partition(|it| Some(it) == wanted.as_ref());
        let delete = (!stale.is_empty()).then(|| Edit::Delete(name.into(), stale));
        let add = wanted
            .filter(|_| kept.is_empty())
            .map(|it| Edit::Add(name.into(), vec![it]));
        delete.into_iter().chain(add).collect()
    }

    pub fn edit_to_be(&self, object_class: &str) -> Option<Edit> {
        (!self.is_a(object_class))
            .then(|| Edit::Add(OBJECT_CLASS.into(), vec![object_class.into()]))
    }

    pub fn apply(&mut self, edit: Edit) {
        let (Edit::Add(name, _) | Edit::Delete(name, _) | Edit::Replace(name, _)) = &edit;
        let known = (self.attributes.iter()).position(|it| it.0.eq_ignore_ascii_case(name));
        let at = known.unwrap_or_else(|| {
            self.attributes.push((name.clone(), Vec::new()));
            self.attributes.len() - 1
        });
        let held = &mut self.attributes[at].1;
        match edit {
            Edit::Add(_, values) => held.extend(values),
            Edit::Replace(_, values) => *held = values,
            Edit::Delete(_, values) => {
                let values = HashSet::<_>::from_iter(values);
                held.retain(|it| !values.contains(it));
            }
        }
    }

    fn tags(&self) -> Vec<Tag> {
        let mut tags = Vec::from_iter((!self.dn.is_empty()).then(|| Tag::dn(&self.dn)));
        for class in Class::ALL
            .into_iter()
            .filter(|it| self.is_a(it.object_class()))
        {
            let names = self.values(class.name_attribute()).iter();
            tags.extend(names.map(|name| Tag::name(class, name)));
            tags.extend(
                self.number(class.id_attribute())
                    .map(|id| Tag::Id(class, id)),
            );
            let primary_gid = self.number("gidNumber").filter(|_| class == Class::Account);
            tags.extend(primary_gid.map(Tag::PrimaryGid));
        }
        tags
    }
}

/// What an entry can be looked up by.
#[derive(PartialEq, Eq, Hash)]
pub enum Tag {
    Dn(Handle),
    Name(Class, String),
    Id(Class, u32),
    PrimaryGid(u32),
}

impl Tag {
    pub fn dn(dn: &str) -> Self {
        Self::Dn(dn::handle(dn))
    }

    pub fn name(class: Class, name: &str) -> Self {
        Self::Name(class, fold_case(name).into())
    }
}

/// Where a node is in the tree. It stays so, and a deleted node is left blank.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place(usize);

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    index: HashMap<Tag, Vec<Place>>,
}

impl Tree {
    pub fn insert(&mut self, node: Node) -> Place {
        let place = Place(self.nodes.len());
        self.nodes.push(Node::default());
        self.change(place, |blank| *blank = node);
        place
    }

    pub fn with(&self, tag: &Tag) -> &[Place] {
        self.index.get(tag).map_or(&[], Vec::as_slice)
    }

    pub fn at(&self, dn: &str) -> Option<Place> {
        self.with(&Tag::dn(dn)).first().copied()
    }

    pub fn nodes(&self) -> impl Iterator<Item = (Place, &Node)> {
        (self.nodes.iter().enumerate()).map(|(at, it)| (Place(at), it))
    }

    pub fn all(&self, class: Class) -> impl Iterator<Item = (Place, &Node)> {
        (self.nodes()).filter(move |(_, it)| it.is_a(class.object_class()))
    }

    pub fn follow(&mut self, place: Place, write: Write) {
        self.change(place, |node| match write {
            Write::Add(attributes) => node.attributes = attributes,
            Write::Modify(edits) => edits.into_iter().for_each(|edit| node.apply(edit)),
            Write::Rename(rdn) => node.dn = format!("{rdn},{}", dn::parent(&node.dn)),
            Write::Delete => *node = Node::default(),
        });
    }

    fn change(&mut self, place: Place, change: impl FnOnce(&mut Node)) {
        let node = &mut self.nodes[place.0];
        let before = node.tags();
        change(node);
        let after = node.tags();
        for tag in before.iter().filter(|tag| !after.contains(tag)) {
            if let Some(places) = self.index.get_mut(tag) {
                places.retain(|it| *it != place);
            }
        }
        for tag in after.into_iter().filter(|tag| !before.contains(tag)) {
            self.index.entry(tag).or_default().push(place);
        }
    }
}

impl std::ops::Index<Place> for Tree {
    type Output = Node;

    fn index(&self, place: Place) -> &Node {
        &self.nodes[place.0]
    }
}
