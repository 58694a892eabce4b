//! `[accounts.groups.NAME]`: another name or gid for one of the source's groups.

use std::collections::BTreeMap;

use foldhash::HashSet;
use sup_config::{ConfigError, Lazy, Subtable};
use sup_model::checked::{Gid, GroupName, fold_case};

sup_config::keys! {
    pub struct GroupKeys {
        /// The name under which it is published, exactly as written.
        /// Default: the source's
        name: Lazy<String>,
        /// The gid under which it is published. Users whose primary group it is get that gid too.
        /// Default: the source's
        gid: Lazy<u32>,
    }
}

pub(crate) struct GroupTable {
    /// As the heading has it.
    pub in_source: String,
    pub name: Option<GroupName>,
    pub gid: Option<Gid>,
}

/// Names are folded.
#[derive(Default)]
pub(crate) struct GroupTables {
    by_source_name: BTreeMap<String, GroupTable>,
    given_names: HashSet<String>,
    given_gids: HashSet<u32>,
}

impl GroupTables {
    pub(super) fn read(
        tables: &Subtable<GroupKeys>,
        allow_numeric: bool,
    ) -> Result<Self, ConfigError> {
        let mut all = Self::default();
        for (in_source, keys) in tables.read_by_name()? {
            let name = (keys.name.optional()?)
                .map(|it| GroupName::new(&it, allow_numeric).map_err(|it| keys.name.invalid(it)))
                .transpose()?;
            let gid = (keys.gid.optional()?)
                .map(|it| Gid::new(it).ok_or_else(|| keys.gid.invalid("is reserved")))
                .transpose()?;
            if name.is_none() && gid.is_none() {
                return Err(keys.name.missing("the group's new name, or set gid"));
            }
            if (name.as_ref())
                .is_some_and(|it| !all.given_names.insert(fold_case(it.as_str()).into()))
            {
                return Err(keys.name.invalid("is given to another group too"));
            }
            if gid.is_some_and(|it| !all.given_gids.insert(it.get())) {
                return Err(keys.gid.invalid("is given to another group too"));
            }
            let folded = fold_case(&in_source).into_owned();
            let table = GroupTable {
                in_source,
                name,
                gid,
            };
            if all.by_source_name.insert(folded, table).is_some() {
                let why = "is for a group that has another table, since case is ignored";
                return Err(keys.name.invalid(why));
            }
        }
        Ok(all)
    }

    pub fn is_empty(&self) -> bool {
        self.by_source_name.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &GroupTable> {
        self.by_source_name.values()
    }

    pub fn of(&self, in_source: &str) -> Option<&GroupTable> {
        (!self.is_empty()).then(|| self.by_source_name.get(&*fold_case(in_source)))?
    }

    pub fn gid_of(&self, in_source: &str) -> Option<u32> {
        self.of(in_source)?.gid.map(Gid::get)
    }

    pub fn gids(&self) -> impl Iterator<Item = u32> {
        self.given_gids.iter().copied()
    }

    pub fn gives_gid(&self, gid: u32) -> bool {
        self.given_gids.contains(&gid)
    }

    /// Whether a table gives this name to another group than the one that the source calls so.
    pub fn keeps_name_from(&self, name: &str, in_source: &str) -> bool {
        !self.given_names.is_empty()
            && self.gives_name(name)
            && self.of(in_source).is_none_or(|it| it.name.is_none())
    }

    pub(super) fn gives_name(&self, name: &str) -> bool {
        self.given_names.contains(&*fold_case(name))
    }
}
