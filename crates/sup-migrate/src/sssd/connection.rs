//! Servers, TLS and the bind.

use sup_config::ConfigError;

use super::domain::{Domain, Schema};
use crate::option::is_on;
use crate::tls::{LdapTls, is_ldaps};
use crate::translation::{Translation, Weight};

pub fn translate(domain: &mut Domain, out: &mut Translation) -> Result<(), ConfigError> {
    out.set("source.type", "ldap", &domain.provider);
    match domain.schema {
        Schema::Rfc2307 => {}
        Schema::Ad => out.set("source.schema", "ad", &domain.provider),
        Schema::Ipa => out.set("source.schema", "freeipa", &domain.provider),
    }
    let uris = translate_servers(domain, out);
    let start_tls = domain.take("ldap_id_use_start_tls");
    let has_plain_server = !uris.iter().all(|uri| is_ldaps(uri));
    // Kerberos encrypted a joined domain's traffic, so TLS has to now.
    let starts_tls = has_plain_server && (is_on(start_tls.as_ref())? || domain.is_joined());
    if starts_tls {
        out.set(
            "source.start_tls",
            true,
            start_tls.as_ref().unwrap_or(&domain.provider),
        );
    } else if has_plain_server && start_tls.is_none() {
        let advice = "is read unencrypted, as ldap_id_use_start_tls is not set. Set [source] start_tls = true if you can";
        out.remark(Weight::Advice, &domain.provider, advice);
    }
    let [require_cert, ca_file, ca_folder, client_cert, client_key] =
        ["reqcert", "cacert", "cacertdir", "cert", "key"]
            .map(|it| domain.take(&format!("ldap_tls_{it}")));
    if starts_tls || uris.iter().any(|uri| is_ldaps(uri)) {
        let tls = LdapTls {
            require_cert: require_cert.as_ref(),
            ca_file: ca_file.as_ref(),
            ca_folder: ca_folder.as_ref(),
            client_cert: client_cert.as_ref(),
            client_key: client_key.as_ref(),
        };
        tls.translate(out);
    }
    translate_bind(domain, out);
    if let Some(size) = domain.take("ldap_page_size") {
        out.set("source.page_size", size.number()?, &size);
    }
    if let Some(switch) = domain.take("ldap_disable_paging")
        && switch.is_on()?
    {
        out.set("source.page_size", 0, &switch);
    }
    Ok(())
}

fn translate_servers(domain: &mut Domain, out: &mut Translation) -> Vec<String> {
    #[rustfmt::skip]
    let names = ["ldap_uri", "ad_server", "ipa_server", "ldap_backup_uri", "ad_backup_server", "ipa_backup_server"];
    let options: Vec<_> = names.iter().filter_map(|name| domain.take(name)).collect();
    let about = options.first().unwrap_or(&domain.provider);
    let servers = options
        .iter()
        .flat_map(|it| it.list())
        .flat_map(str::split_whitespace);
    let (discovered, servers): (Vec<_>, Vec<_>) = servers.partition(|it| *it == "_srv_");
    let uri = |server: &str| match server.contains("://") {
        true => server.to_owned(),
        false => format!("ldaps://{server}"),
    };
    let mut uris: Vec<String> = servers.into_iter().map(uri).collect();
    if uris.is_empty() {
        // No password may go to a host whose name was guessed.
        uris.push(uri("ldap.example.invalid"));
        let why = "finds its servers in DNS, which SUP does not do. [source] uri is a placeholder";
        out.remark(Weight::Gap, about, why);
    } else if !discovered.is_empty() {
        out.remark(
            Weight::Gap,
            about,
            "also finds servers in DNS. SUP asks only those that are named",
        );
    }
    out.set_list("source.uri", uris.clone(), about);
    uris
}

fn translate_bind(domain: &mut Domain, out: &mut Translation) {
    let [dn, password, encoding, sasl] = [
        "ldap_default_bind_dn",
        "ldap_default_authtok",
        "ldap_default_authtok_type",
        "ldap_sasl_mech",
    ]
    .map(|it| domain.take(it));
    if let (Some(dn), Some(password)) = (&dn, &password) {
        out.copy("source.bind_dn", Some(dn));
        out.set_secret("source.bind_password", password);
        if let Some(encoding) = encoding.filter(|it| !it.is_one_of(&["password"])) {
            out.remark(
                Weight::Advice,
                &encoding,
                "means that the password is obfuscated. SUP needs the plain one",
            );
        }
    } else if let Some(dn) = &dn {
        out.copy("source.bind_dn", Some(dn));
        out.set("source.bind_password_file", "/etc/sup/ldap-password", dn);
        out.remark(
            Weight::Advice,
            dn,
            "has no password here. Put it in /etc/sup/ldap-password, with mode 0600",
        );
    }
    let joined = domain.is_joined().then_some(&domain.provider);
    if let Some(kerberos) = sasl.as_ref().or(joined).filter(|_| dn.is_none()) {
        let why = "binds through SASL, which SUP does not do. Set [source] bind_dn and bind_password_file, and ca_file for a private CA";
        out.remark(Weight::Gap, kerberos, why);
    }
}
