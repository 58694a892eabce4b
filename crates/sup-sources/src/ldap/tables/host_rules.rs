//! FreeIPA's host access rules, with the hosts and services that they name.

use sup_config::{ConfigError, Lazy};
use sup_model::origin::Origin;
use sup_model::tables::RawTables;
use sup_model::tables::host_rules::{Dn, RawEntry, RawHostRule, RawRule, Selection};
use sup_net::ldap::{Entry, dn};

use super::list::{Reader, TableList};
use crate::ldap::base::{Bases, Depth};
use crate::ldap::keys::{FilterText, LdapKeys};
use crate::ldap::under::search;

const CLASS: &str = "objectClass";
const RULES: &str =
    "(|(objectClass=ipaHBACRule)(objectClass=ipaHBACService)(objectClass=ipaHBACServiceGroup))";
const HOSTS: &str = "(|(objectClass=ipaHost)(objectClass=ipaHostGroup))";
const OF_RULES: &str = "objectClass cn member ipaEnabledFlag accessRuleType accessTime \
    userCategory memberUser hostCategory memberHost serviceCategory memberService";
const OF_HOSTS: &str = "objectClass fqdn member";

/// With the place of the rules, in the list that has them.
struct Entries(Option<String>);

pub fn lists(keys: &LdapKeys) -> Result<Vec<TableList>, ConfigError> {
    if !keys.host_rules.or(keys.hbac_base.is_set())? {
        return Ok(Vec::new());
    }
    let list = |noun, bases, filter: &str, attributes: &str, place| {
        let filter = (filter.parse()).map_err(|why| keys.host_rules.invalid(why))?;
        Ok::<_, ConfigError>(TableList {
            noun,
            search: search(bases, FilterText(filter), Depth::Sub),
            attributes: attributes.split(' ').map(String::from).collect(),
            reader: Box::new(Entries(place)),
        })
    };
    let rules = bases(keys, &keys.hbac_base, "cn=hbac")?;
    let hosts = bases(keys, &keys.host_base, "cn=accounts")?;
    let place = rules
        .iter()
        .flat_map(|it| &it.0)
        .next()
        .map(|it| it.dn.clone());
    let place = place.ok_or_else(|| keys.hbac_base.invalid("must hold at least one DN"))?;
    Ok(vec![
        list("host rules", rules, RULES, OF_RULES, Some(place))?,
        list("hosts", hosts, HOSTS, OF_HOSTS, None)?,
    ])
}

/// By default, `container` under the suffix that the users are in.
fn bases(
    keys: &LdapKeys,
    own: &Lazy<Vec<Bases>>,
    container: &str,
) -> Result<Vec<Bases>, ConfigError> {
    let written = keys.base.optional()?.or(keys.user_base.optional()?);
    let first = written.into_iter().flatten().flat_map(|it| it.0).next();
    let base = dn::handle(&first.unwrap_or_default().dn).0;
    let mut tails = std::iter::successors(Some(&*base), |it| {
        Some(dn::parent(it)).filter(|it| !it.is_empty())
    });
    let suffix = tails.find(|it| it.starts_with("dc=") || *it == "auto");
    own.or(format!("{container},{}", suffix.unwrap_or(&base)))
}

impl Reader for Entries {
    fn read(&self, entry: &Entry, tables: &mut RawTables) {
        let is = |class| entry.has(CLASS, class);
        let least = |attribute| {
            entry
                .texts(attribute)
                .min()
                .unwrap_or_default()
                .into_owned()
        };
        let read = if is("ipaHBACRule") {
            RawEntry::Rule(Box::new(RawRule {
                name: least("cn"),
                is_enabled: choice(entry, "ipaEnabledFlag", ["TRUE", "FALSE"]),
                allows: choice(entry, "accessRuleType", ["allow", "deny"]),
                has_hours: entry.values("accessTime").next().is_some(),
                users: selection(entry, "userCategory", "memberUser"),
                hosts: selection(entry, "hostCategory", "memberHost"),
                services: selection(entry, "serviceCategory", "memberService"),
            }))
        } else if is("ipaHost") {
            let named = dn::naming_value(&entry.dn, "fqdn");
            RawEntry::Host(named.unwrap_or_else(|| least("fqdn")))
        } else if is("ipaHBACService") {
            let is_sshd = entry.has("cn", "sshd");
            RawEntry::Service { is_sshd }
        } else {
            RawEntry::Group(dns(entry, "member"))
        };
        tables.host_rules.push(row(&entry.dn, read));
    }

    fn finish(&self, tables: &mut RawTables) {
        (tables.host_rules).extend(self.0.iter().map(|it| row(it, RawEntry::Realm)));
    }
}

fn row(dn: &str, entry: RawEntry) -> RawHostRule {
    RawHostRule {
        origin: Origin::Named(dn.into()),
        dn: dn::handle(dn).0,
        entry,
    }
}

/// Of an entry that says both, the no holds.
fn choice(entry: &Entry, attribute: &str, [yes, no]: [&str; 2]) -> Option<bool> {
    match entry.has(attribute, no) {
        true => Some(false),
        false => entry.has(attribute, yes).then_some(true),
    }
}

fn selection(entry: &Entry, category: &str, members: &str) -> Selection<Vec<Dn>> {
    match entry.has(category, "all") {
        true => Selection::All,
        false => Selection::Only(dns(entry, members)),
    }
}

fn dns(entry: &Entry, attribute: &str) -> Vec<Dn> {
    let mut dns = Vec::from_iter(entry.texts(attribute).map(|it| dn::handle(&it).0));
    dns.sort_unstable();
    dns
}
