//! sssd.conf and its conf.d. Each part reads its options as SSSD does, and what is left is listed.

mod access;
mod access_filter;
mod attributes;
mod automount;
mod connection;
mod differences;
mod domain;
mod files;
mod homes;
mod ids;
mod kerberos;
mod leftovers;
mod merge;
mod names;
mod options;
mod searches;
mod servers;
mod shells;
mod subids;
mod sudo_rules;

use std::path::Path;
use std::sync::Arc;

use sup_config::ConfigError;

use crate::translation::Translation;
use domain::{Domain, Provider};

pub fn translate(file: &Arc<Path>, text: &str) -> Result<Translation, ConfigError> {
    let mut out = Translation::default();
    let sections = files::read(file, text, &mut out)?;
    let domains = Domain::active(file, sections, &mut out)?;
    if let [only] = &domains[..] {
        carry(only, &mut out)?;
    } else {
        let translated = domains.iter().map(|domain| {
            let mut own = Translation::default();
            carry(domain, &mut own).map(|()| (domain, own))
        });
        merge::merge(translated.collect::<Result<_, _>>()?, &mut out);
        Domain::share_what_was_read(&domains);
    }
    (domains.iter()).for_each(|domain| leftovers::list(domain, &mut out));
    differences::note_the_usual(file, &mut out);
    Ok(out)
}

fn carry(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    if domain.provider == Provider::Other {
        out.lack_source(&domain.id_provider, "must be ldap, ad or ipa");
    } else {
        connection::translate(domain, out)?;
        searches::translate(domain, out)?;
        attributes::translate(domain, out)?;
        automount::translate(domain, out);
        ids::translate_mapping(domain, out)?;
        names::translate_case(domain, out)?;
        access::translate(domain, out);
        sudo_rules::translate(domain, out);
        subids::translate(domain, out);
    }
    ids::translate(domain, out)?;
    names::translate(domain, out)?;
    homes::translate(domain, out);
    shells::translate(domain, out);
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::ini::{self, Dialect};

    #[test]
    fn the_options_that_are_read_are_those_that_the_table_calls_carried() {
        let domains = [
            "id_provider = ldap\naccess_provider = simple\nldap_search_base = dc=a\n\
             use_fully_qualified_names = true\n[nss]\nallowed_shells = *",
            "id_provider = ldap\naccess_provider = ldap\n\
             ldap_access_order = filter, expire, host, authorized_service, pwd_expire_policy_warn",
            "id_provider = ad\naccess_provider = ad",
            "id_provider = ipa\naccess_provider = ipa",
            "id_provider = ldap\nldap_sasl_mech = GSSAPI\ndns_discovery_domain = a.org",
        ];
        let (file, mut read) = (Path::new("sssd.conf").into(), BTreeSet::new());
        for options in domains {
            let sections = ini::parse(&file, &format!("[domain/a]\n{options}"), Dialect::Sssd);
            let mut out = Translation::default();
            let domain = (Domain::active(&file, sections.unwrap(), &mut out).unwrap()).remove(0);
            carry(&domain, &mut out).unwrap();
            leftovers::list(&domain, &mut out);
            read.extend(domain.read.take());
        }
        let carried = options::rows().filter(|it| matches!(it.1, options::Fate::Carried(_)));
        assert_eq!(read, carried.map(|it| it.0).collect());
    }
}
