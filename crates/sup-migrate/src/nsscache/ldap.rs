//! The source `ldap`.

use sup_config::ConfigError;

use super::downloads::carry_hashes;
use super::ldap_connection;
use super::maps::{Author, Map, Maps};
use crate::filter;
use crate::ldap_conf::LdapConf;
use crate::option::Opt;
use crate::translation::{Translation, Weight};

/// Conditions that only pick the entries which hold a map's attributes.
const IMPLIED_CONDITIONS: [&str; 5] = [
    "(objectclass=*)",
    "(objectclass=posixaccount)",
    "(objectclass=shadowaccount)",
    "(objectclass=ldappublickey)",
    "(sshpublickey=*)",
];

pub fn translate(maps: &Maps, author: Author, out: &mut Translation) -> Result<(), ConfigError> {
    let conf = match author {
        Author::Site => LdapConf::read()?,
        Author::Chart => LdapConf::default(),
    };
    ldap_connection::translate(maps, &conf, out)?;
    translate_searches(maps, &conf, out)?;
    if let Some(groups) = maps.get("group") {
        translate_members(groups, &maps.listed, out)?;
    }
    translate_ids(maps, out)?;
    translate_names(maps, out)?;
    let users = &maps.users;
    if let Some(switch) = users.switch("ldap_home_dir")? {
        out.set("accounts.home", "/home/%u", switch);
    }
    maps.translate_home("ldap_override_home_dir", out);
    out.copy("accounts.shell", users.get("ldap_override_shell"));
    out.copy("accounts.default_shell", users.get("ldap_default_shell"));
    // Keys that opened nothing so far must not start to.
    let keys = Vec::from_iter(maps.get("sshkey").map(|_| "sshPublicKey"));
    out.set("source.attributes.ssh_keys", keys, &maps.listed);
    carry_hashes(maps, out);
    Ok(())
}

fn translate_searches(
    maps: &Maps,
    conf: &LdapConf,
    out: &mut Translation,
) -> Result<(), ConfigError> {
    let users = Search::of_users(maps, conf)?;
    users.translate(["base", "scope", "user_filter"], out);
    for name in ["group", "netgroup"] {
        let [base, scope, filter] = ["base", "scope", "filter"].map(|key| format!("{name}_{key}"));
        match maps.get(name) {
            Some(map) => Search::read(map, conf)?.translate([&base, &scope, &filter], out),
            None => out.set(&format!("source.{base}"), Vec::<&str>::new(), &maps.listed),
        }
    }
    // nsscache writes the other maps if the base of one is missing, and keeps that one's file. SUP
    // writes all maps or none, so a missing base of groups must fail the sync, or it would empty them.
    let mut optional = vec!["netgroup", "automount"];
    optional.retain(|it| maps.get(it).is_some());
    if !optional.is_empty() && maps.all().count() > 1 {
        out.set("source.optional_bases", optional, &maps.listed);
    }
    // Its scope and filter mean nothing to nsscache either.
    if let Some(map) = maps.get("automount") {
        let base = (map.require("ldap_base")).or_else(|lack| conf.get("BASE").ok_or(lack))?;
        out.copy("source.automount_base", Some(base));
    }
    for map in maps.other_user_maps() {
        if let Some(option) = Search::read(map, conf)?.narrower_than(&users) {
            maps.disagree(map, option, out);
        }
    }
    let names_shadow_class = |it: &&Opt| it.value.to_lowercase().contains("shadowaccount");
    let shadow_filter = maps.get("shadow").and_then(|map| map.get("ldap_filter"));
    if let Some(filter) = shadow_filter.filter(names_shadow_class)
        && maps
            .users
            .get("ldap_filter")
            .filter(names_shadow_class)
            .is_none()
    {
        let advice = "asks for shadowAccount, but SUP carries the hash of any user who has one";
        out.remark(Weight::Advice, filter, advice);
    }
    Ok(())
}

struct Search<'a> {
    base: Opt,
    scope: &'static str,
    filter: Opt,
    map: &'a Map,
}

impl<'a> Search<'a> {
    fn read(map: &'a Map, conf: &LdapConf) -> Result<Self, ConfigError> {
        let scope = match map.get("ldap_scope") {
            None => "one",
            Some(it) if it.is_one_of(&["one", "onelevel"]) => "one",
            Some(it) if it.is_one_of(&["sub", "subtree"]) => "sub",
            Some(it) if it.is_one_of(&["base"]) => "base",
            Some(it) => return Err(it.invalid("must be base, one or sub")),
        };
        let base = (map.require("ldap_base")).or_else(|lack| conf.get("BASE").ok_or(lack))?;
        let filter = map.require("ldap_filter")?;
        Ok(Self {
            base: base.clone(),
            scope,
            filter: Opt::new(&filter.name, &filter::tidy(&filter.value), &filter.place),
            map,
        })
    }

    /// Where no map lists users, `[passwd]` or `[DEFAULT]` may still say where they are. If not,
    /// they are looked for in the whole domain of the other maps.
    fn of_users(maps: &'a Maps, conf: &LdapConf) -> Result<Self, ConfigError> {
        let own = Self::read(&maps.users, conf);
        let Some(other) = maps.all().next().filter(|_| !maps.lists_users()) else {
            return own;
        };
        let other = Self::read(other, conf)?;
        let is_for_users = |own: &Self| {
            own.filter.value != other.filter.value
                && (own.base.value != other.base.value || own.scope == "sub")
        };
        if let Some(own) = own.ok().filter(is_for_users) {
            return Ok(own);
        }
        let parts = other.base.list();
        let is_in_domain = |part: &&str| part.to_lowercase().starts_with("dc=");
        let start = parts.iter().position(is_in_domain);
        let domain = parts[start.unwrap_or(parts.len().saturating_sub(1))..].join(",");
        let class = match other.map.switch("ldap_ad")? {
            Some(_) => "(&(objectCategory=person)(objectClass=user))",
            None => "(objectClass=posixAccount)",
        };
        Ok(Self {
            base: Opt::new(&other.base.name, &domain, &other.base.place),
            scope: "sub",
            filter: Opt::new(&maps.listed.name, class, &maps.listed.place),
            map: &maps.users,
        })
    }

    fn translate(&self, keys: [&str; 3], out: &mut Translation) {
        let [base_key, scope_key, filter_key] = keys.map(|key| format!("source.{key}"));
        out.copy(&base_key, Some(&self.base));
        let scope = self.map.get("ldap_scope").unwrap_or(&self.base);
        out.set(&scope_key, self.scope, scope);
        out.copy(&filter_key, Some(&self.filter));
    }

    /// The option by which this search may miss some of `users`. What else it finds has no account.
    fn narrower_than(&self, users: &Self) -> Option<&'static str> {
        let [own, theirs] = [self, users].map(|it| it.base.list().join(",").to_lowercase());
        let is_above = self.scope == "sub" && theirs.ends_with(&format!(",{own}"));
        if own != theirs && !is_above {
            return Some("ldap_base");
        }
        if self.scope != users.scope && self.scope != "sub" {
            return Some("ldap_scope");
        }
        let [own, theirs] = [self, users].map(|it| it.filter.value.to_lowercase());
        let theirs = filter::conditions(&theirs);
        let is_met = |it: &&str| theirs.contains(it) || IMPLIED_CONDITIONS.contains(it);
        (!filter::conditions(&own).iter().all(is_met)).then_some("ldap_filter")
    }
}

fn translate_ids(maps: &Maps, out: &mut Translation) -> Result<(), ConfigError> {
    let users = &maps.users;
    if let Some(ad) = users.switch("ldap_ad")? {
        out.set("source.schema", "ad", ad);
        out.set("source.id_mapping", "rid", ad);
        out.set("source.lowercase_names", false, ad);
        out.set("source.attributes.gecos", "displayName", ad);
    } else if let Some(rid) = users.switch("ldap_use_rid")? {
        out.set("source.id_mapping", "rid", rid);
        out.set("source.attributes.sid", "sambaSID", rid);
    }
    let offset = |map: &Map| map.get("ldap_offset").map_or(Ok(0), |it| it.number());
    if let Some(option) = users.get("ldap_offset").filter(|it| it.value != "0") {
        out.set("source.id_offset", option.number()?, option);
    }
    if let Some(groups) = maps.get("group") {
        for option in ["ldap_ad", "ldap_use_rid"] {
            if groups.switch(option)?.is_some() != users.switch(option)?.is_some() {
                maps.disagree(groups, option, out);
            }
        }
        if offset(groups)? != offset(users)? {
            maps.disagree(groups, "ldap_offset", out);
        }
    }
    Ok(())
}

fn translate_names(maps: &Maps, out: &mut Translation) -> Result<(), ConfigError> {
    let users = &maps.users;
    if let Some(regex) = users.get("ldap_uidregex") {
        let why =
            "rewrites names, which SUP does not do. Name an attribute that holds the login name";
        out.remark(Weight::Gap, regex, why);
    }
    if let Some(regex) = maps.get("group").and_then(|map| map.get("ldap_groupregex")) {
        let why = "rewrites members' names. SUP looks each member's DN up instead, so remove it";
        out.remark(Weight::Gap, regex, why);
    }
    if users.switch("ldap_ad")?.is_some() {
        return Ok(());
    }
    out.copy("source.attributes.name", users.get("ldap_uidattr"));
    let name = |map: &Map| map.text("ldap_uidattr").unwrap_or("uid").to_lowercase();
    for map in maps
        .other_user_maps()
        .filter(|map| name(map) != name(users))
    {
        maps.disagree(map, "ldap_uidattr", out);
    }
    // Of a group, nsscache asks the server for no other names than these.
    if maps.get("group").is_some_and(|map| name(map) != "cn") {
        out.set(
            "source.attributes.group_name",
            vec!["uid", "cn"],
            &maps.listed,
        );
    }
    Ok(())
}

/// nsscache reads members from one attribute, and nests groups only if it is asked to.
fn translate_members(groups: &Map, listed: &Opt, out: &mut Translation) -> Result<(), ConfigError> {
    let mut is_unclear = |option: &str| {
        let word = groups
            .get(option)
            .filter(|it| it.is_one_of(&["false", "no", "off"]));
        let advice = "is on to nsscache, which takes only 0 for off. SUP allows for both meanings. Write 0 or 1";
        word.inspect(|it| out.remark(Weight::Advice, it, advice))
            .is_some()
    };
    let has_schema = !is_unclear("ldap_rfc2307bis") & !is_unclear("ldap_rfc2307bis_alt");
    if !is_unclear("ldap_nested_groups") && groups.switch("ldap_nested_groups")?.is_none() {
        out.set("accounts.group_nesting", 0, listed);
    }
    if has_schema && groups.switch("ldap_ad")?.is_none() {
        let none = Vec::<&str>::new();
        let bis = groups.switch("ldap_rfc2307bis")?.map(|it| (it, "member"));
        let alt = groups.switch("ldap_rfc2307bis_alt")?;
        match bis.or(alt.map(|it| (it, "uniqueMember"))) {
            Some((switch, attribute)) => {
                out.set("source.attributes.member_dns", attribute, switch);
                out.set("source.attributes.member_names", none, switch);
            }
            None => out.set("source.attributes.member_dns", none, listed),
        }
    }
    Ok(())
}
