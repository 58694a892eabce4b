//! The servers that SSSD names, or finds in DNS.

use super::differences::SERVERS;
use super::domain::{Domain, Provider};
use crate::ldap_conf;
use crate::option::Opt;
use crate::translation::{Translation, Weight};

const FROM_DNS: &str = "_srv_";

/// A list of primary servers, and then one of backups.
pub struct Servers<'a> {
    pub primary: Option<&'a Opt>,
    backup: Option<&'a Opt>,
}

impl<'a> Servers<'a> {
    pub fn named_by(domain: &'a Domain, primary: &'static str, backup: &'static str) -> Self {
        Self {
            primary: domain.get(primary),
            backup: domain.get(backup),
        }
    }

    /// Those of the ad or ipa provider, each of which is a KDC too.
    pub fn of_joined(domain: &'a Domain) -> Option<Self> {
        match domain.provider {
            Provider::Ad => Some(Self::named_by(domain, "ad_server", "ad_backup_server")),
            Provider::Ipa => Some(Self::named_by(domain, "ipa_server", "ipa_backup_server")),
            _ => None,
        }
    }

    /// In order. `None` stands for those in DNS.
    pub fn each(&self) -> Vec<Option<&'a str>> {
        let primary = self.primary.map_or(vec![FROM_DNS], Opt::list);
        let all = (primary.into_iter()).chain(self.backup.into_iter().flat_map(Opt::list));
        let named = |it: &'a str| Some(it).filter(|it| !it.eq_ignore_ascii_case(FROM_DNS));
        all.flat_map(str::split_whitespace).map(named).collect()
    }
}

pub fn translate(domain: &Domain, out: &mut Translation) -> Vec<String> {
    let servers = (Servers::of_joined(domain).filter(|it| it.primary.or(it.backup).is_some()))
        .unwrap_or_else(|| Servers::named_by(domain, "ldap_uri", "ldap_backup_uri"));
    let about = servers.primary.unwrap_or(&domain.id_provider);
    let mut uris = Vec::new();
    for server in servers.each() {
        match server {
            Some(uri) if uri.contains("://") => uris.push(ldap_conf::server(uri)),
            Some(host) => uris.push(format!("ldaps://{host}")),
            None => uris.extend(discovery(domain, about, out)),
        }
    }
    if uris.is_empty() {
        uris = discovery(domain, about, out);
    }
    out.set_list("source.uri", uris.clone(), about);
    uris
}

fn discovery(domain: &Domain, about: &Opt, out: &mut Translation) -> Vec<String> {
    let named = domain.get("dns_discovery_domain");
    let text = "finds its servers in DNS. SUP takes only those within the domain, unless [source] \
        server_domains names others, and does not find a host's AD site by itself";
    SERVERS.note(about, text, out);
    if domain.is_joined() {
        let own = domain.dns_name();
        let name = named.map_or(own.clone(), |it| it.value.to_lowercase());
        if let Some(named) = named.filter(|_| name != own) {
            out.set("source.server_domains", own, named);
        }
        let site = (domain.provider == Provider::Ad).then(|| domain.get("ad_site"));
        let site = site
            .flatten()
            .map(|it| format!("{}._sites.{name}", it.value));
        let names = site.into_iter().chain([name]);
        return names.map(|it| format!("ldaps+srv://{it}")).collect();
    }
    let host = sup_io::host::name();
    let guessed = host.split_once('.').map_or(domain.name.as_str(), |it| it.1);
    let name = match named {
        Some(named) => named.value.as_str(),
        None if guessed.contains('.') => {
            let advice =
                format!("names no domain to search, so SUP takes {guessed}, as SSSD would");
            out.remark(Weight::Advice, about, advice);
            guessed
        }
        None => {
            let why =
                "names no server, and no domain to find one in. [source] uri is a placeholder";
            SERVERS.gap(about, why, out);
            return vec!["ldaps://ldap.example.invalid".into()];
        }
    };
    vec![match domain.text("ldap_dns_service_name", "ldap") {
        "ldap" => format!("ldap+srv://{name}"),
        "ldaps" => format!("ldaps+srv://{name}"),
        service => format!("ldap+srv://_{service}._tcp.{name}"),
    }]
}
