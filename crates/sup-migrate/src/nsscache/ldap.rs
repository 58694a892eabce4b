//! The source `ldap`.

use sup_config::ConfigError;

use super::downloads::carry_hashes;
use super::maps::{Map, Maps};
use crate::filter;
use crate::option::Opt;
use crate::tls::{LdapTls, is_ldaps};
use crate::translation::{Translation, Weight};

const PASSWORD_VARIABLE: &str = "NSSCACHE_LDAP_BIND_PASSWORD";

#[rustfmt::skip]
const CONNECTION: [&str; 8] = [
    "ldap_uri", "ldap_bind_dn", "ldap_bind_password", "ldap_tls_require_cert", "ldap_tls_cacertdir",
    "ldap_tls_cacertfile", "ldap_tls_certfile", "ldap_tls_keyfile",
];

/// Conditions that only pick the entries which hold a map's attributes.
const IMPLIED_CONDITIONS: [&str; 5] = [
    "(objectclass=*)",
    "(objectclass=posixaccount)",
    "(objectclass=shadowaccount)",
    "(objectclass=ldappublickey)",
    "(sshpublickey=*)",
];

pub fn translate(maps: &Maps, out: &mut Translation) -> Result<(), ConfigError> {
    translate_connection(maps, out)?;
    translate_searches(maps, out)?;
    translate_ids(maps, out)?;
    translate_names(maps, out)?;
    let users = &maps.users;
    if let Some(switch) = users.switch("ldap_home_dir")? {
        out.set("accounts.home", "/home/%u", switch);
    }
    out.copy("accounts.home", users.get("ldap_override_home_dir"));
    out.copy("accounts.shell", users.get("ldap_override_shell"));
    out.copy("accounts.default_shell", users.get("ldap_default_shell"));
    if maps.get("sshkey").is_none() {
        // Keys that opened nothing so far must not start to.
        out.set(
            "source.attributes.ssh_keys",
            Vec::<&str>::new(),
            &maps.listed,
        );
    }
    carry_hashes(maps, out);
    Ok(())
}

fn translate_connection(maps: &Maps, out: &mut Translation) -> Result<(), ConfigError> {
    let users = &maps.users;
    maps.require_same_everywhere(&CONNECTION, out);
    let uri = users.require("ldap_uri")?;
    let uris = uri
        .value
        .split([' ', ',', '\n'])
        .filter(|it| !it.is_empty());
    let uris: Vec<String> = uris.map(encode_socket_path).collect();
    // Encryption that one map asks for does the others no harm.
    let mut is_encrypted = uris.iter().any(|uri| is_ldaps(uri));
    for map in maps.all() {
        if let Some(switch) = map.switch("ldap_tls_starttls")? {
            out.set("source.start_tls", true, switch);
            is_encrypted = true;
        }
        if let Some(sasl) = map.switch("ldap_use_sasl")? {
            let why =
                "asks for Kerberos. SUP binds with a DN and a password, or a client certificate";
            out.remark(Weight::Gap, sasl, why);
        }
    }
    out.set_list("source.uri", uris, uri);
    if is_encrypted {
        let tls = LdapTls {
            require_cert: users.get("ldap_tls_require_cert"),
            ca_file: users.get("ldap_tls_cacertfile"),
            ca_folder: users.get("ldap_tls_cacertdir"),
            client_cert: users.get("ldap_tls_certfile"),
            client_key: users.get("ldap_tls_keyfile"),
        };
        tls.translate(out);
    }
    if let Some(dn) = users.get("ldap_bind_dn") {
        out.copy("source.bind_dn", Some(dn));
        match users.get("ldap_bind_password") {
            Some(password) => out.set_secret("source.bind_password", password),
            None => out.set("source.bind_password_env", PASSWORD_VARIABLE, dn),
        }
    }
    maps.translate_time("ldap_timelimit", "source.timeout", out)?;
    maps.translate_retries("ldap", out)
}

fn encode_socket_path(uri: &str) -> String {
    match uri.strip_prefix("ldapi://") {
        Some(path) => format!("ldapi://{}", path.replace('/', "%2F")),
        None => uri.into(),
    }
}

fn translate_searches(maps: &Maps, out: &mut Translation) -> Result<(), ConfigError> {
    let users = Search::read(&maps.users)?;
    users.translate(["base", "scope", "user_filter"], out)?;
    for name in ["group", "netgroup"] {
        let [base, scope, filter] = ["base", "scope", "filter"].map(|key| format!("{name}_{key}"));
        match maps.get(name) {
            Some(map) => Search::read(map)?.translate([&base, &scope, &filter], out)?,
            None => out.set(&format!("source.{base}"), Vec::<&str>::new(), &maps.listed),
        }
    }
    for map in maps.other_user_maps() {
        if let Some(option) = Search::read(map)?.narrower_than(&users) {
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
    map: &'a Map,
    /// In a form for comparing.
    base: String,
    scope: &'static str,
    filter: String,
}

impl<'a> Search<'a> {
    fn read(map: &'a Map) -> Result<Self, ConfigError> {
        let scope = match map.get("ldap_scope") {
            None => "one",
            Some(it) if it.is_one_of(&["one", "onelevel"]) => "one",
            Some(it) if it.is_one_of(&["sub", "subtree"]) => "sub",
            Some(it) if it.is_one_of(&["base"]) => "base",
            Some(it) => return Err(it.invalid("must be base, one or sub")),
        };
        Ok(Self {
            map,
            base: map.require("ldap_base")?.list().join(",").to_lowercase(),
            scope,
            filter: filter::tidy(&map.require("ldap_filter")?.value),
        })
    }

    fn translate(&self, keys: [&str; 3], out: &mut Translation) -> Result<(), ConfigError> {
        let [base_key, scope_key, filter_key] = keys.map(|key| format!("source.{key}"));
        let base = self.map.require("ldap_base")?;
        out.copy(&base_key, Some(base));
        out.set(
            &scope_key,
            self.scope,
            self.map.get("ldap_scope").unwrap_or(base),
        );
        out.set(
            &filter_key,
            self.filter.as_str(),
            self.map.require("ldap_filter")?,
        );
        Ok(())
    }

    /// The option by which this search may miss some of `users`. What else it finds has no account.
    fn narrower_than(&self, users: &Self) -> Option<&'static str> {
        let is_above = self.scope == "sub" && users.base.ends_with(&format!(",{}", self.base));
        if self.base != users.base && !is_above {
            return Some("ldap_base");
        }
        if self.scope != users.scope && self.scope != "sub" {
            return Some("ldap_scope");
        }
        let (own, theirs) = (self.filter.to_lowercase(), users.filter.to_lowercase());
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
    if let Some(groups) = maps.get("group").filter(|map| name(map) != "cn") {
        let attribute = groups.get("ldap_uidattr");
        let mut names = vec![attribute.map_or("uid", |it| &it.value), "uid", "cn"];
        names.dedup();
        out.set(
            "source.attributes.group_name",
            names,
            attribute.unwrap_or(&maps.listed),
        );
    }
    Ok(())
}
