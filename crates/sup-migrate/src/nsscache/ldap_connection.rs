//! How the source `ldap` reaches its server. What nsscache.conf leaves open, ldap.conf decides.

use sup_config::ConfigError;

use super::maps::{Map, Maps};
use crate::ldap_conf::{self, LdapConf, is_ldaps, is_plain};
use crate::option::Opt;
use crate::tls::TlsFiles;
use crate::translation::{Translation, Weight};

const PASSWORD_VARIABLE: &str = "NSSCACHE_LDAP_BIND_PASSWORD";

#[rustfmt::skip]
const CONNECTION: [&str; 8] = [
    "ldap_uri", "ldap_bind_dn", "ldap_bind_password", "ldap_tls_require_cert", "ldap_tls_cacertdir",
    "ldap_tls_cacertfile", "ldap_tls_certfile", "ldap_tls_keyfile",
];

pub fn translate(maps: &Maps, conf: &LdapConf, out: &mut Translation) -> Result<(), ConfigError> {
    let users = &maps.users;
    maps.require_same_everywhere(&CONNECTION, out);
    let uri = (users.require("ldap_uri")).or_else(|lack| conf.get("URI").ok_or(lack))?;
    let uris = servers(&uri.value);
    // Encryption that one map asks for does the others no harm.
    let mut is_encrypted = uris.iter().any(|uri| is_ldaps(uri));
    let mut kerberos = None;
    for map in maps.all() {
        if let Some(switch) = map.switch("ldap_tls_starttls")? {
            out.set("source.start_tls", true, switch);
            is_encrypted = true;
        }
        if let Some(sasl) = map.switch("ldap_use_sasl")?
            && translate_sasl(map, sasl, out)
        {
            kerberos = Some(sasl);
        }
    }
    if let Some(sasl) = kerberos.filter(|_| uris.iter().any(|it| is_plain(it))) {
        out.set("source.start_tls", true, sasl);
        is_encrypted = true;
    }
    out.set_list("source.uri", uris, uri);
    if is_encrypted {
        translate_tls(users, conf, out);
    }
    if let Some(dn) = users.get("ldap_bind_dn").filter(|_| kerberos.is_none()) {
        out.copy("source.bind_dn", Some(dn));
        match users.get("ldap_bind_password") {
            Some(password) => out.set_secret("source.bind_password", password),
            None => out.set("source.bind_password_env", PASSWORD_VARIABLE, dn),
        }
    }
    if let Some(aliases) = conf.get("DEREF").filter(|it| !it.is_one_of(&["never"])) {
        let why = "follows aliases, which SUP does not. Search where the entries themselves are";
        out.remark(Weight::Omission, aliases, why);
    }
    maps.translate_time("ldap_timelimit", "source.timeout", out)?;
    maps.translate_retries("ldap", out)
}

/// Whether it is a Kerberos bind that SUP can make.
fn translate_sasl(map: &Map, sasl: &Opt, out: &mut Translation) -> bool {
    if !map
        .get("ldap_sasl_mech")
        .is_some_and(|it| it.is_one_of(&["gssapi"]))
    {
        let why = "needs ldap_sasl_mech = gssapi. SUP makes no other SASL bind, even with a client \
            certificate. Or set ldap_bind_dn and ldap_bind_password instead";
        out.remark(Weight::Gap, sasl, why);
        return false;
    }
    if let Some(other) = map
        .get("ldap_sasl_authzid")
        .filter(|it| !it.value.is_empty())
    {
        let why = "acts as another identity, which SUP does not. Let the principal itself read";
        out.remark(Weight::Gap, other, why);
    }
    out.set("source.kerberos_cache", "default", sasl);
    let advice = "takes its ticket from the default credential cache, and needs TLS under SUP. \
        SUP's services see no cache in /tmp, so set [source] keytab_file in place of kerberos_cache";
    out.remark(Weight::Advice, sasl, advice);
    true
}

/// nsscache takes the path of a socket as it is, where libldap wants it encoded.
fn servers(list: &str) -> Vec<String> {
    let words = list.split(|c: char| c == ',' || c.is_whitespace());
    // The commas of a DN start no other URI.
    let is_part_of_dn = |word: &str| word.contains('=') && !word.contains("://");
    let uris = words.filter(|word| !word.is_empty() && !is_part_of_dn(word));
    let server = |uri: &str| match uri.strip_prefix("ldapi://") {
        Some(path) if path.starts_with('/') && path != "/" => ldap_conf::socket(path),
        _ => ldap_conf::server(uri),
    };
    uris.map(server).collect()
}

fn translate_tls(map: &Map, conf: &LdapConf, out: &mut Translation) {
    // nsscache overrides TLS_REQCERT, and `try` also refuses a bad certificate.
    let lax =
        (map.get("ldap_tls_require_cert")).filter(|it| !it.is_one_of(&["demand", "hard", "try"]));
    if let Some(lax) = lax {
        let why = "turns the certificate check off, but SUP always checks. If the sync fails, name the \
            CA's certificate, or the server's own, as the CA file";
        out.remark(Weight::Omission, lax, why);
    }
    let files = TlsFiles {
        ca_file: map.get("ldap_tls_cacertfile"),
        ca_folder: map.get("ldap_tls_cacertdir"),
        client_cert: map.get("ldap_tls_certfile"),
        client_key: map.get("ldap_tls_keyfile"),
        were_checked: lax.is_none(),
    };
    files.translate(conf, out);
}
