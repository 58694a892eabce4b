//! The Kerberos bind.

use sup_config::ConfigError;

use super::differences::SERVERS;
use super::domain::{Domain, Provider};
use super::servers::Servers;
use crate::option::Opt;
use crate::translation::{Translation, Weight};

/// The option that has SSSD bind with Kerberos, if it does.
pub fn cause(domain: &Domain) -> Option<&Opt> {
    match domain.get("ldap_sasl_mech") {
        Some(mechanism) => Some(mechanism).filter(|it| it.is_one_of(&["GSSAPI", "GSS-SPNEGO"])),
        None => domain.is_joined().then_some(&domain.id_provider),
    }
}

pub fn translate(domain: &Domain, cause: &Opt, out: &mut Translation) -> Result<(), ConfigError> {
    out.set("source.kerberos", true, cause);
    let text = "binds with Kerberos, which SUP does only over TLS. Each server needs a certificate \
        whose CA this host or [source] ca_file trusts";
    SERVERS.note(cause, text, out);
    let principal = match domain.is_on("ldap_krb5_init_creds", true)? {
        true => translate_keytab(domain, out),
        false => {
            let option = domain.cause("ldap_krb5_init_creds");
            out.set("source.kerberos_cache", "default", option);
            None
        }
    };
    translate_realm(domain, principal, out);
    if domain.is_on("ldap_sasl_canonicalize", false)? {
        let why = "takes the server's name from DNS, which SUP never does. Write each server's \
            own name in [source] uri";
        SERVERS.gap(domain.cause("ldap_sasl_canonicalize"), why, out);
    }
    Ok(())
}

/// Gives the principal that is named.
fn translate_keytab<'a>(domain: &'a Domain, out: &mut Translation) -> Option<&'a Opt> {
    let of_ad = (domain.provider == Provider::Ad).then(|| domain.get("krb5_keytab"));
    if let Some(keytab) = of_ad.flatten().or_else(|| domain.get("ldap_krb5_keytab")) {
        let path = keytab.value.trim_start_matches("WR");
        out.set(
            "source.keytab_file",
            path.trim_start_matches("FILE:"),
            keytab,
        );
    }
    // A pattern such as host/* asks for what SUP takes anyway.
    let principal = (domain.get("ldap_sasl_authid")).filter(|it| !it.value.contains('*'));
    out.copy("source.kerberos_principal", principal);
    principal
}

/// SSSD tells the library of these KDCs, and only while it runs.
fn translate_realm(domain: &Domain, principal: Option<&Opt>, out: &mut Translation) {
    let servers = Servers::of_joined(domain)
        .unwrap_or_else(|| Servers::named_by(domain, "krb5_server", "krb5_backup_server"));
    let (of_kdcs, of_bind) = (domain.get("krb5_realm"), domain.get("ldap_sasl_realm"));
    out.copy("source.kerberos_realm", of_bind.or(of_kdcs));
    // Naming some would keep the library from finding the others in DNS.
    let Some((about, kdcs)) = (servers.primary).zip(Option::<Vec<_>>::from_iter(servers.each()))
    else {
        return;
    };
    let realm = (of_kdcs.or(of_bind).map(|it| it.value.clone()))
        .or_else(|| Some(principal?.value.rsplit_once('@')?.1.into()))
        .or_else(|| domain.is_joined().then(|| domain.dns_name().to_uppercase()));
    match realm.filter(|realm| of_bind.is_none_or(|it| it.value == *realm)) {
        Some(realm) => {
            out.set("source.kerberos_realm", realm, of_kdcs.unwrap_or(about));
            let kdcs = kdcs
                .into_iter()
                .map(|it| it.rsplit("://").next().unwrap_or(it).into());
            out.set_list("source.kerberos_servers", kdcs.collect(), about);
        }
        None => {
            let advice = "is left out. Check that /etc/krb5.conf or DNS names these KDCs";
            out.remark(Weight::Advice, about, advice);
        }
    }
}
