//! A search under bases as they are written.

use ldap3::Scope;
use sup_config::ConfigError;
use sup_net::ldap::{Base, Search};

use super::base::{Bases, Depth};
use super::keys::{FilterText, LdapKeys};
use super::preset::Preset;
use super::vendors::freeipa;

/// At the end of a base, it stands for the suffix that the server names.
pub const AUTO: &str = "auto";

pub fn search(bases: Vec<Bases>, FilterText(filter): FilterText, depth: Depth) -> Search {
    let bases = bases.into_iter().flat_map(|it| it.0).map(|base| Base {
        dn: base.dn,
        scope: match base.depth.unwrap_or(depth) {
            Depth::Sub => Scope::Subtree,
            Depth::One => Scope::OneLevel,
            Depth::Base => Scope::Base,
        },
        filter: (base.filter).map_or_else(|| filter.clone(), |own| filter.and(&own)),
    });
    Search {
        bases: bases.collect(),
        base_may_be_missing: false,
        ignores: freeipa::is_stray,
    }
}

/// As they would be written.
pub fn default_bases(keys: &LdapKeys, freeipa_container: &str) -> Result<Vec<String>, ConfigError> {
    let bases = keys.base.optional()?.into_iter().flatten();
    let bases = bases.flat_map(|it| it.0).map(|base| {
        let dn = match keys.schema {
            Preset::FreeIpa if base.dn == AUTO => format!("{freeipa_container},{AUTO}"),
            Preset::FreeIpa => freeipa::place(freeipa_container, &base.dn),
            _ => base.dn,
        };
        dn + &base.suffix
    });
    Ok(bases.collect())
}
