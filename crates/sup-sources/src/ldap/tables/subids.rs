//! Subordinate ids, as FreeIPA keeps them: an entry for each range, which names its owner.

use sup_config::ConfigError;
use sup_model::origin::Origin;
use sup_model::tables::RawTables;
use sup_model::tables::subids::{RawSubids, Span, overlap};
use sup_net::ldap::{Entry, Search, dn};
use sup_policy::accounts::IdRange;

use super::list::{Reader, TableList};
use crate::ldap::base::Depth;
use crate::ldap::idmap::IdMapping;
use crate::ldap::keys::LdapKeys;
use crate::ldap::preset::Preset;
use crate::ldap::under::{default_bases, search};
use crate::ldap::vendors::freeipa;

pub fn lists(keys: &LdapKeys) -> Result<Vec<TableList>, ConfigError> {
    let own = &keys.subid_base;
    let pool = own.elsewhere::<IdRange>(&["accounts"], "subid_pool")?;
    if let Some(mapped) = IdMapping::new(keys)?.ids(keys.id_offset)
        && pool.optional()?.is_some_and(|it| overlap(&it.0, &mapped))
    {
        let mapped = IdRange(mapped);
        return Err(pool.invalid(format!(
            "overlaps the range of mapped ids ({mapped}). Move the pool"
        )));
    }
    let mut is_wanted = pool.is_set();
    for sections in [&["node"][..], &["cluster", "node"]] {
        let switch = own.elsewhere::<bool>(sections, "subids")?;
        is_wanted |= switch.is_set() && switch.get()?;
    }
    let bases = match own.is_set() {
        true => own.get()?,
        false if is_wanted && keys.schema == Preset::FreeIpa => {
            own.or_imply(default_bases(keys, freeipa::SUBIDS)?)?
        }
        false => Vec::new(),
    };
    if bases.is_empty() {
        return Ok(Vec::new());
    }
    let names = keys.attributes.read()?;
    let reader = Attributes {
        owner: names.subid_owner.get()?,
        numbers: [
            names.subuid_number.get()?,
            names.subuid_count.get()?,
            names.subgid_number.get()?,
            names.subgid_count.get()?,
        ],
    };
    Ok(vec![TableList {
        noun: "subid ranges",
        search: Search {
            // An older FreeIPA has no such container.
            base_may_be_missing: !own.is_set(),
            ..search(bases, keys.subid_filter.get()?, Depth::Sub)
        },
        attributes: [reader.owner.clone(), reader.numbers.concat()].concat(),
        reader: Box::new(reader),
    }])
}

struct Attributes {
    owner: Vec<String>,
    /// The first uid and the count, and the same for gids.
    numbers: [Vec<String>; 4],
}

impl Reader for Attributes {
    fn read(&self, entry: &Entry, tables: &mut RawTables) {
        let [uid, uids, gid, gids] =
            (self.numbers.each_ref()).map(|it| entry.single(it).trim().parse().ok());
        let span = |first: Option<u32>, count: Option<u32>| Span::new(first?, count?);
        tables.subids.push(RawSubids {
            origin: Origin::Named(entry.dn.as_str().into()),
            owner: (&*dn::handle(&entry.single(&self.owner)).0).into(),
            spans: span(uid, uids).zip(span(gid, gids)).map(Into::into),
        });
    }

    fn finish(&self, tables: &mut RawTables) {
        tables.gives_subids = true;
    }
}
