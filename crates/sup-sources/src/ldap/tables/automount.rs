//! Automount maps. One search finds all three schemas, which a directory may even mix.

use sup_config::ConfigError;
use sup_model::origin::Origin;
use sup_model::tables::RawTables;
use sup_model::tables::automount::{RawContent, RawMap, RawMount};
use sup_net::ldap::{Entry, dn};

use super::list::{Reader, TableList};
use crate::ldap::base::Depth;
use crate::ldap::keys::{FilterText, LdapKeys, OptionalKind};
use crate::ldap::under;

const FILTER: &str = "(|(objectClass=automountMap)(objectClass=automount)\
    (objectClass=nisMap)(objectClass=nisObject))";
const CLASS: &str = "objectClass";

struct Maps {
    base: Origin,
    masters: Vec<String>,
    names: [String; 3],
    keys: [String; 2],
    values: [String; 2],
}

pub fn lists(keys: &LdapKeys) -> Result<Vec<TableList>, ConfigError> {
    let bases = keys.automount_base.optional()?.unwrap_or_default();
    let filter = (FILTER.parse()).map_err(|why| keys.automount_base.invalid(why))?;
    let mut search = under::search(bases, FilterText(filter), Depth::Sub);
    search.base_may_be_missing = keys.optional_bases.contains(&OptionalKind::Automount);
    let Some(first) = search.bases.first() else {
        return Ok(Vec::new());
    };
    let maps = Maps {
        base: Origin::Named(first.dn.as_str().into()),
        masters: Vec::from_iter(keys.automount_master.iter().map(|it| it.to_lowercase())),
        names: ["automountMapName", "nisMapName", "ou"].map(String::from),
        keys: ["automountKey", "cn"].map(String::from),
        values: ["automountInformation", "nisMapEntry"].map(String::from),
    };
    let class = [CLASS.into()];
    Ok(vec![TableList {
        noun: "automount maps",
        search,
        attributes: [&class[..], &maps.names, &maps.keys, &maps.values].concat(),
        reader: Box::new(maps),
    }])
}

impl Reader for Maps {
    fn read(&self, entry: &Entry, tables: &mut RawTables) {
        let parent = dn::handle(dn::parent(&entry.dn)).0.to_string();
        let content = if entry.has(CLASS, "automountMap") || entry.has(CLASS, "nisMap") {
            let name = entry.single(&self.names).trim().to_lowercase();
            // FreeIPA has a master map for each location.
            let is_elsewhere = !parent.starts_with("cn=default,cn=automount,");
            let place = self.masters.iter().position(|it| *it == name);
            RawContent::Map(RawMap {
                dn: dn::handle(&entry.dn).0.to_string(),
                master_rank: place.map(|it| 2 * it + usize::from(is_elsewhere)),
                name,
            })
        } else {
            RawContent::Entry {
                key: entry.single(&self.keys).trim().into(),
                value: entry.single(&self.values).into(),
            }
        };
        tables.mounts.push(RawMount {
            origin: Origin::Named(entry.dn.as_str().into()),
            parent,
            content,
        });
    }

    fn finish(&self, tables: &mut RawTables) {
        tables.mounts.push(RawMount {
            origin: self.base.clone(),
            parent: String::new(),
            content: RawContent::Base,
        });
    }
}
