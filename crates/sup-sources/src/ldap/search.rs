//! Where each kind of entry is looked for.

use std::borrow::Cow;

use sup_config::{ConfigError, Lazy};
use sup_net::ldap::{Connection, Fault, Filter, Search};

use super::base::{Bases, Depth};
use super::keys::{AccessFilter, LdapKeys, OptionalKind};
use super::preset::Preset;
use super::schema::Schema;
use super::under::{AUTO, default_bases, search};
use super::vendors::freeipa;

#[derive(Clone)]
pub struct Searches {
    pub users: Search,
    pub groups: Search,
    pub netgroups: Search,
    /// Those of `Schema::tables`.
    pub tables: Vec<Search>,
    access_filter: Option<Filter>,
    /// The kinds that `optional_bases` names.
    pub optional: Vec<OptionalKind>,
}

impl Searches {
    pub fn new(keys: &LdapKeys, schema: &Schema) -> Result<Self, ConfigError> {
        let mut searches = Self {
            users: users(keys, schema)?,
            groups: groups(keys)?,
            netgroups: netgroups(keys)?,
            tables: schema.tables.iter().map(|it| it.search.clone()).collect(),
            access_filter: keys.access_filter.optional()?.map(|AccessFilter(it)| it),
            optional: keys.optional_bases.clone(),
        };
        for kind in &keys.optional_bases {
            match kind {
                OptionalKind::Group => searches.groups.base_may_be_missing = true,
                OptionalKind::Netgroup => searches.netgroups.base_may_be_missing = true,
                OptionalKind::Automount => {}
            }
        }
        Ok(searches)
    }

    /// For the users who pass `access_filter`, if there is one.
    pub fn permitted_users(&self) -> Option<Search> {
        let (filter, mut search) = (self.access_filter.as_ref()?, self.users.clone());
        (search.bases.iter_mut()).for_each(|base| base.filter = base.filter.and(filter));
        Some(search)
    }

    fn bases(&self) -> Vec<&str> {
        let searches = [&self.users, &self.groups, &self.netgroups];
        let bases = searches
            .into_iter()
            .chain(&self.tables)
            .flat_map(|it| &it.bases);
        bases.map(|it| it.dn.as_str()).collect()
    }

    /// With this server's suffix in place of `auto`.
    pub async fn on(&self, connection: &mut Connection) -> Result<Cow<'_, Self>, Fault> {
        if !self.bases().into_iter().any(|dn| before_auto(dn).is_some()) {
            return Ok(Cow::Borrowed(self));
        }
        let (suffix, mut own) = (default_suffix(connection).await?, self.clone());
        let searches = [&mut own.users, &mut own.groups, &mut own.netgroups];
        let searches = searches.into_iter().chain(&mut own.tables);
        for base in searches.flat_map(|it| &mut it.bases) {
            if let Some(start) = before_auto(&base.dn) {
                base.dn = format!("{start}{suffix}");
            }
        }
        Ok(Cow::Owned(own))
    }
}

fn before_auto(dn: &str) -> Option<&str> {
    (dn.strip_suffix(AUTO)).filter(|start| start.is_empty() || start.ends_with(','))
}

async fn default_suffix(connection: &mut Connection) -> Result<String, Fault> {
    const NAMES: [&str; 2] = ["defaultNamingContext", "namingContexts"];
    let root = connection.entry("", &NAMES).await?.unwrap_or_default();
    let [default, all] = NAMES.map(|name| Vec::from_iter(root.texts(name).map(String::from)));
    match (&default[..], &all[..]) {
        ([suffix], _) | (_, [suffix]) if !suffix.is_empty() => Ok(suffix.clone()),
        _ => Err(Fault::NoDefaultSuffix(all)),
    }
}

fn users(keys: &LdapKeys, schema: &Schema) -> Result<Search, ConfigError> {
    let bases = required_bases(keys, &keys.user_base, freeipa::USERS)?;
    if bases.is_empty() {
        return Err(keys.user_base.invalid("must hold at least one DN"));
    }
    let depth = keys.scope.get()?;
    let filter = keys.user_filter.or(schema.user_filter())?;
    Ok(search(bases, filter, depth))
}

fn groups(keys: &LdapKeys) -> Result<Search, ConfigError> {
    let bases = required_bases(keys, &keys.group_base, freeipa::GROUPS)?;
    let filter = keys.group_filter.or(keys.schema.group_filter())?;
    Ok(search(bases, filter, depth(keys, &keys.group_scope)?))
}

fn netgroups(keys: &LdapKeys) -> Result<Search, ConfigError> {
    let is_wanted =
        matches!(keys.schema, Preset::Rfc2307 | Preset::FreeIpa) || keys.netgroup_filter.is_set();
    let mut usual = default_bases(keys, freeipa::NETGROUPS)?;
    usual.retain(|_| is_wanted);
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

/// `users` has checked `scope`, so a wrong word is not reported under a key that inherits it.
fn depth(keys: &LdapKeys, own: &Lazy<Depth>) -> Result<Depth, ConfigError> {
    own.with_default(keys.scope.unchecked().cloned()).get()
}

fn required_bases(
    keys: &LdapKeys,
    own: &Lazy<Vec<Bases>>,
    freeipa_container: &str,
) -> Result<Vec<Bases>, ConfigError> {
    if own.is_set() {
        return own.get();
    }
    let expected = "the DN to search under, such as \"dc=example,dc=org\"";
    match &default_bases(keys, freeipa_container)?[..] {
        [] => Err(keys.base.missing(expected)),
        [only] => own.or(only.as_str()),
        several => own.or(several.to_vec()),
    }
}
