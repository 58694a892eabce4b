//! Whose each holder is, where there are several sources.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sup_io::text::Text;
use sup_model::checked::fold_case;
use sup_model::findings::{IdField, Kind};
use unicode_normalization::UnicodeNormalization;

/// A name as two sources' are compared: without case, and with `ａ` as `a`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Name(pub Kind, pub Text);

impl Name {
    pub fn new(kind: Kind, name: &str) -> Self {
        match name.is_ascii() {
            true => Self(kind, fold_case(name).into()),
            false => Self(kind, fold_case(&String::from_iter(name.nfkc())).into()),
        }
    }

    pub fn of_holder(field: IdField, name: &str) -> Self {
        match field {
            IdField::Uid => Self::new(Kind::User, name),
            IdField::Gid => Self::new(Kind::Group, name),
        }
    }
}

/// One source's part of the ledger. A source has one once it has been read.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Holdings {
    pub uids: BTreeSet<u32>,
    pub gids: BTreeSet<u32>,
    /// Those that no holder keeps for it: from before a rename, of groups with no gid, of netgroups.
    pub names: BTreeSet<Name>,
    /// The names that gave login at a time when it did not have them.
    pub passed_over: BTreeSet<Name>,
    /// The sources before it, which keep that place once it is removed.
    pub behind: BTreeSet<String>,
    /// Of the records that it was last brought up to date with. No others may stand in for the source.
    pub digest: String,
}

impl Holdings {
    pub fn ids(&self, field: IdField) -> &BTreeSet<u32> {
        match field {
            IdField::Uid => &self.uids,
            IdField::Gid => &self.gids,
        }
    }

    pub fn ids_mut(&mut self, field: IdField) -> &mut BTreeSet<u32> {
        match field {
            IdField::Uid => &mut self.uids,
            IdField::Gid => &mut self.gids,
        }
    }

    /// Gives how many of that name it had.
    pub(super) fn forget_name(&mut self, name: &str, fields: &[IdField]) -> usize {
        let netgroup = (fields.len() > 1).then(|| Name::new(Kind::Netgroup, name));
        let names = fields.iter().map(|&field| Name::of_holder(field, name));
        let had = names.chain(netgroup).filter(|it| self.names.remove(it));
        had.count()
    }
}
