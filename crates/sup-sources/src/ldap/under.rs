//! A search under bases as they are written.

use ldap3::Scope;
use sup_net::ldap::{Base, Search};

use super::base::{Bases, Depth};
use super::keys::FilterText;
use super::vendors::freeipa;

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
