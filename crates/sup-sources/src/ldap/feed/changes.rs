//! What a feed has said, whichever server's it is.

use foldhash::{HashMap, HashSet};
use sup_model::stable_id::hex_value;
use sup_net::ldap::{Entry, Fault};

/// Each costs a few requests, so beyond this many a full read is about as quick.
pub const MOST_CHANGES: usize = 1000;
pub const CLASS: &str = "objectClass";

/// An entry's UUID.
pub type Id = u128;

/// Why the mirror was not brought up to date.
pub enum Stop {
    /// The feed cannot account for what has happened.
    ReadAll,
    Fault(Fault),
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        match fault {
            // Such as a stale cookie, or a limit that a paged search does not meet.
            Fault::Refused { .. } | Fault::Excess(_) => Self::ReadAll,
            other => Self::Fault(other),
        }
    }
}

#[derive(Default)]
pub struct Changes {
    /// Added, changed, renamed or moved, with their present DNs. Any entry counts, mirrored or not.
    pub touched: HashMap<Id, (String, Class)>,
    /// Deleted, or hidden from the bind DN.
    pub deleted: HashSet<Id>,
    /// A suffix and all that is in it, where the server names those in place of the deleted.
    pub present: Vec<(String, HashSet<Id>)>,
    /// More may have gone than it has said.
    pub may_lack_deletions: bool,
}

impl Changes {
    /// It keeps one more than the limit, which is enough to tell.
    pub fn touch(&mut self, id: Id, entry: &Entry) {
        if self.touched.len() <= MOST_CHANGES {
            self.touched
                .insert(id, (entry.dn.clone(), Class::of(entry)));
        }
    }
}

/// What a change to an entry can do to others.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    /// Or a computer. Nothing.
    Person,
    /// It may have taken entries with it.
    Unit,
    /// 389 DS computes attributes or whole entries from it.
    Template,
    /// Such as a group, which is in others' `memberOf`.
    Other,
}

impl Class {
    fn of(entry: &Entry) -> Self {
        const TEMPLATES: &[&str] = &[
            "cosTemplate",
            "cosSuperDefinition",
            "nsRoleDefinition",
            "ipaNisNetgroup",
            "ipaSudoRule",
            "ipaSudoCmd",
            "ipaSudoCmdGrp",
        ];
        let is_any = |classes: &[&str]| classes.iter().any(|it| entry.has(CLASS, it));
        if is_any(TEMPLATES) {
            Self::Template
        } else if is_any(&["person", "inetOrgPerson", "account", "posixAccount"]) {
            Self::Person
        } else if is_any(&["organizationalUnit", "organization", "nsContainer"]) {
            Self::Unit
        } else {
            Self::Other
        }
    }
}

/// It is 16 bytes, or 32 hex digits in groups.
pub fn id_of(entry: &Entry, attribute: &str) -> Option<Id> {
    let value = entry.values(attribute).next()?;
    if let Ok(bytes) = value.try_into() {
        return Some(Id::from_be_bytes(bytes));
    }
    let mut digits = value.iter().filter(|&&it| it != b'-');
    digits.try_fold(0, |id: Id, &digit| {
        (id >> 124 == 0).then_some(id << 4 | Id::from(hex_value(digit)?))
    })
}
