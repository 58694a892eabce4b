//! Where each kind of entry is looked for.

use ldap3::Scope;
use sup_config::{ConfigError, Lazy};
use sup_net::ldap::Search;

use super::keys::{Depth, Filter, LdapKeys};
use super::preset::Preset;
use super::schema::Schema;
use super::vendors::freeipa;

pub fn users(keys: &LdapKeys, schema: &Schema) -> Result<Search, ConfigError> {
    let bases = required_bases(keys, &keys.user_base, freeipa::USERS)?;
    if bases.is_empty() {
        return Err(keys.user_base.invalid("must hold at least one DN"));
    }
    let depth = keys.scope.get()?;
    Ok(search(
        bases,
        keys.user_filter.or(schema.user_filter())?,
        depth,
    ))
}

pub fn groups(keys: &LdapKeys) -> Result<Search, ConfigError> {
    let bases = required_bases(keys, &keys.group_base, freeipa::GROUPS)?;
    let filter = keys.group_filter.or(keys.schema.group_filter())?;
    Ok(search(bases, filter, depth(keys, &keys.group_scope)?))
}

pub fn netgroups(keys: &LdapKeys) -> Result<Search, ConfigError> {
    let is_wanted =
        matches!(keys.schema, Preset::Rfc2307 | Preset::FreeIpa) || keys.netgroup_filter.is_set();
    let usual = Vec::from_iter(default_base(keys, freeipa::NETGROUPS)?.filter(|_| is_wanted));
    // Its compat tree can be turned off.
    let base_may_be_missing = keys.schema == Preset::FreeIpa && !keys.netgroup_base.is_set();
    let bases = if base_may_be_missing {
        keys.netgroup_base.or_imply(usual)?
    } else {
        keys.netgroup_base.or(usual)?
    };
    let filter = keys.netgroup_filter.get()?;
    Ok(Search {
        base_may_be_missing,
        ..search(bases, filter, depth(keys, &keys.netgroup_scope)?)
    })
}

fn search(bases: Vec<String>, Filter(filter): Filter, depth: Depth) -> Search {
    Search {
        bases,
        scope: match depth {
            Depth::Sub => Scope::Subtree,
            Depth::One => Scope::OneLevel,
            Depth::Base => Scope::Base,
        },
        filter,
        base_may_be_missing: false,
        ignores: freeipa::is_stray,
    }
}

/// `users` has checked `scope`, so a wrong word is not reported under a key that inherits it.
fn depth(keys: &LdapKeys, own: &Lazy<Depth>) -> Result<Depth, ConfigError> {
    own.with_default(keys.scope.unchecked().cloned()).get()
}

fn required_bases(
    keys: &LdapKeys,
    own: &Lazy<Vec<String>>,
    freeipa_container: &str,
) -> Result<Vec<String>, ConfigError> {
    if own.is_set() {
        return own.get();
    }
    let expected = "the DN to search under, such as \"dc=example,dc=org\"";
    own.or(default_base(keys, freeipa_container)?.ok_or_else(|| keys.base.missing(expected))?)
}

fn default_base(keys: &LdapKeys, freeipa_container: &str) -> Result<Option<String>, ConfigError> {
    Ok(keys.base.optional()?.map(|base| match keys.schema {
        Preset::FreeIpa => freeipa::place(freeipa_container, &base),
        _ => base,
    }))
}
