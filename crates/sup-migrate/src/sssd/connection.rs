//! Servers, TLS and the bind.

use sup_config::ConfigError;

use super::differences::{CERTIFICATES, SERVERS};
use super::domain::{Domain, Provider, Schema};
use super::{kerberos, servers};
use crate::ldap_conf::{LdapConf, is_ldaps, is_plain};
use crate::option::Opt;
use crate::tls::TlsFiles;
use crate::translation::{Translation, Weight};

/// The default of `[source] timeout`, in seconds.
const USUAL_TIMEOUT: i64 = 30;

pub fn translate(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    out.set("source.type", "ldap", &domain.id_provider);
    let schema = match domain.schema {
        Schema::Rfc2307 => None,
        Schema::Rfc2307bis => Some("rfc2307bis"),
        Schema::Ad => Some("ad"),
        Schema::Ipa => Some("freeipa"),
    };
    if let Some(schema) = schema {
        out.set("source.schema", schema, domain.cause("ldap_schema"));
    }
    let uris = servers::translate(domain, out);
    let starts_tls = translate_start_tls(domain, &uris, out)?;
    let is_encrypted = starts_tls || uris.iter().any(|it| is_ldaps(it));
    translate_certificates(domain, is_encrypted, out)?;
    match kerberos::cause(domain) {
        Some(cause) => kerberos::translate(domain, cause, out)?,
        None => translate_bind(domain, out),
    }
    translate_timeouts(domain, out)?;
    if let Some(size) = domain.get("ldap_page_size") {
        out.set("source.page_size", size.number()?, size);
    }
    if domain.is_on("ldap_disable_paging", false)? {
        out.set("source.page_size", 0, domain.cause("ldap_disable_paging"));
    }
    Ok(())
}

/// SSSD's short limits are for single lookups, so they never shorten SUP's.
fn translate_timeouts(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    let mut longest = USUAL_TIMEOUT;
    for name in [
        "ldap_search_timeout",
        "ldap_enumeration_search_timeout",
        "ldap_network_timeout",
        "ldap_opt_timeout",
    ] {
        if let Some(option) = domain.get(name)
            && option.number()? > longest
        {
            longest = option.number()?;
            out.set("source.timeout", format!("{longest}s"), option);
        }
    }
    Ok(())
}

fn translate_start_tls(
    domain: &Domain,
    uris: &[String],
    out: &mut Translation,
) -> Result<bool, ConfigError> {
    const OPTION: &str = "ldap_id_use_start_tls";
    // Kerberos encrypted the traffic, so TLS has to now.
    let is_wanted = domain.is_on(OPTION, false)? || kerberos::cause(domain).is_some();
    if !uris.iter().any(|it| is_plain(it)) {
        return Ok(false);
    }
    if is_wanted {
        out.set("source.start_tls", true, domain.cause(OPTION));
    } else if domain.get(OPTION).is_none() {
        let advice = "is read unencrypted, as SSSD did before 2.10 without ldap_id_use_start_tls. \
            If the server has TLS, set that option and migrate again";
        out.remark(Weight::Advice, &domain.id_provider, advice);
    }
    Ok(is_wanted)
}

fn translate_certificates(
    domain: &Domain,
    is_encrypted: bool,
    out: &mut Translation,
) -> Result<(), ConfigError> {
    // SSSD overrides TLS_REQCERT, and `try` also refuses a bad certificate.
    let lax =
        (domain.get("ldap_tls_reqcert")).filter(|it| !it.is_one_of(&["demand", "hard", "try"]));
    let ipas_ca = (domain.provider == Provider::Ipa).then(|| {
        Opt::new(
            "ldap_tls_cacert",
            "/etc/ipa/ca.crt",
            &domain.id_provider.place,
        )
    });
    let files = TlsFiles {
        ca_file: domain.get("ldap_tls_cacert").or(ipas_ca.as_ref()),
        ca_folder: domain.get("ldap_tls_cacertdir"),
        client_cert: domain.get("ldap_tls_cert"),
        client_key: domain.get("ldap_tls_key"),
        were_checked: lax.is_none(),
    };
    // SSSD then uses them only to check passwords.
    if !is_encrypted {
        return Ok(());
    }
    files.translate(&LdapConf::read()?, out);
    if let Some(lax) = lax {
        let why = "turns the certificate check off, which SUP cannot do. If the sync refuses the \
            certificate, name its CA in [source] ca_file, or pin it with server_cert_sha256";
        CERTIFICATES.gap(lax, why, out);
    } else {
        let text =
            "uses TLS, and SUP takes a certificate with no subjectAltName only if it is pinned";
        CERTIFICATES.note(&domain.id_provider, text, out);
    }
    Ok(())
}

fn translate_bind(domain: &Domain, out: &mut Translation) {
    let password = domain.get("ldap_default_authtok");
    let encoding = domain.get("ldap_default_authtok_type");
    let sasl = domain.get("ldap_sasl_mech");
    let Some(dn) = domain.get("ldap_default_bind_dn") else {
        if let Some(sasl) = sasl {
            let why = "binds through SASL, which SUP does only with Kerberos, not even with a client certificate. \
                It reads anonymously until you set [source] bind_dn and bind_password_file, and \
                ca_file for a private CA";
            SERVERS.gap(sasl, why, out);
        }
        return;
    };
    out.copy("source.bind_dn", Some(dn));
    if let Some(password) = password {
        out.set_secret("source.bind_password", password);
    } else {
        out.set("source.bind_password_file", "/etc/sup/ldap-password", dn);
        let advice = "has no password here. Put it in /etc/sup/ldap-password, with mode 0600";
        out.remark(Weight::Advice, dn, advice);
    }
    if let Some(encoding) = encoding.filter(|it| !it.is_one_of(&["password"])) {
        let advice = "means that the password is obfuscated. SUP needs the plain one";
        out.remark(Weight::Advice, encoding, advice);
    }
    if let Some(sasl) = sasl {
        let why =
            "binds through SASL without Kerberos. SUP makes a simple bind as ldap_default_bind_dn";
        SERVERS.gap(sasl, why, out);
    }
}
