//! `sudoRole` entries, read as sudo's own LDAP client reads them.

use sup_config::ConfigError;
use sup_io::text::lossy;
use sup_model::origin::Origin;
use sup_model::tables::RawTables;
use sup_model::tables::sudo_rules::{RawSudoRule, Role};
use sup_net::ldap::Entry;

use super::list::{Reader, TableList};
use crate::ldap::base::Depth;
use crate::ldap::keys::LdapKeys;
use crate::ldap::preset::Preset;
use crate::ldap::time::from_generalized_time;
use crate::ldap::under::search;

const ATTRIBUTES: &str = "cn sudoUser sudoHost sudoCommand sudoRunAs sudoRunAsUser sudoRunAsGroup \
    sudoOption sudoOrder sudoNotBefore sudoNotAfter";

pub fn lists(keys: &LdapKeys) -> Result<Vec<TableList>, ConfigError> {
    let bases = keys.sudoers_base.optional()?.unwrap_or_default();
    if bases.is_empty() {
        return Ok(Vec::new());
    }
    let is_lowered = keys.lowercase_names.optional()? == Some(true);
    Ok(vec![TableList {
        noun: "sudo rules",
        search: search(bases, keys.sudoers_filter.get()?, Depth::Sub),
        attributes: ATTRIBUTES.split(' ').map(String::from).collect(),
        reader: Box::new(Roles {
            ignores_case: keys.schema == Preset::Ad || is_lowered,
        }),
    }])
}

struct Roles {
    ignores_case: bool,
}

impl Reader for Roles {
    fn read(&self, entry: &Entry, tables: &mut RawTables) {
        // sudo compares bytes, so Latin-1 must not pass for the same letters in UTF-8.
        let values = |name| entry.values(name).map(|it| lossy(it).into_owned());
        let sorted = |mut list: Vec<String>| {
            list.sort_unstable();
            list
        };
        let all = |name| sorted(values(name).collect());
        // Whatever its manual says, sudo goes by the first of several.
        let time = |name| (values(name).next()).map(|it| from_generalized_time(&it).ok_or(it));
        // It is the server that compares these.
        let user = |value: String| match value.trim_matches(' ') {
            name if self.ignores_case && name.eq_ignore_ascii_case("ALL") => "ALL".into(),
            name => name.into(),
        };
        let role = Role {
            is_defaults: entry.has("cn", "defaults"),
            users: sorted(values("sudoUser").map(user).collect()),
            hosts: all("sudoHost"),
            commands: all("sudoCommand"),
            run_as_users: match all("sudoRunAsUser") {
                none if none.is_empty() => all("sudoRunAs"),
                users => users,
            },
            run_as_groups: all("sudoRunAsGroup"),
            options: all("sudoOption"),
            order: values("sudoOrder").next(),
            not_before: time("sudoNotBefore"),
            not_after: time("sudoNotAfter"),
        };
        tables.sudo_rules.push(RawSudoRule {
            origin: Origin::Named(entry.dn.as_str().into()),
            name: entry.single(&["cn".into()]).into(),
            ignores_case: self.ignores_case,
            role,
        });
    }
}
