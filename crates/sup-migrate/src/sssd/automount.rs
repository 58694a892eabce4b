//! SSSD's autofs provider.

use super::differences::AUTOMOUNT;
use super::domain::{Domain, Provider};
use super::searches::default_base;
use crate::translation::Translation;

/// Each option with the values that SUP finds by itself.
#[rustfmt::skip]
const SCHEMA: [(&str, &[&str]); 5] = [
    ("ldap_autofs_map_object_class", &["automountMap", "nisMap"]),
    ("ldap_autofs_map_name", &["automountMapName", "nisMapName", "ou"]),
    ("ldap_autofs_entry_object_class", &["automount", "nisObject"]),
    ("ldap_autofs_entry_key", &["automountKey", "cn"]),
    ("ldap_autofs_entry_value", &["automountInformation", "nisMapEntry"]),
];

pub fn translate(domain: &Domain, out: &mut Translation) {
    let provider = domain.get("autofs_provider");
    let base = domain.get("ldap_autofs_search_base");
    let location = domain.get("ipa_automount_location");
    let master = domain.get("ldap_autofs_map_master_name");
    let schema = SCHEMA.map(|(name, known)| (domain.get(name), known));
    // systemd may start the responder without its being listed.
    let started = (domain.get("services")).filter(|it| it.list().contains(&"autofs"));
    let mut signs = [base, location, provider, started, master]
        .into_iter()
        .chain(schema.map(|it| it.0));
    let is_off = provider.is_some_and(|it| it.is_one_of(&["none"]));
    let Some(cause) = signs.find_map(|it| it).filter(|_| !is_off) else {
        return;
    };
    for (option, known) in schema {
        if let Some(option) = option.filter(|it| !it.is_one_of(known)) {
            let why = format!(
                "is none of {}, which are all that SUP reads",
                known.join(", ")
            );
            AUTOMOUNT.gap(option, &why, out);
        }
    }
    let general = domain.get("ldap_search_base").map(|it| it.value.clone());
    let base = match base {
        Some(base) => base.value.clone(),
        None if domain.provider == Provider::Ipa => {
            let location = location.map_or("default", |it| &it.value);
            format!("cn={location},cn=automount,{}", default_base(domain))
        }
        None => general.unwrap_or_else(|| default_base(domain)),
    };
    out.set("source.automount_base", base, cause);
    out.copy("source.automount_master", master);
    out.set("node.automount", true, cause);
    let text = "gives autofs the maps that the directory's master map leads to, with nosuid and nodev. \
        Take `sss` off the automount line of nsswitch.conf, and see what `sync --dry-run` leaves out";
    AUTOMOUNT.note(cause, text, out);
}
