//! Subordinate ids, which SSSD reads from FreeIPA, or from any server under names of its own.

use super::differences::OTHER_SERVICES;
use super::domain::{Domain, Provider};
use super::searches::of_class;
use crate::translation::Translation;

/// SUP's key, the options of the ipa provider and of the others, and the default of the latter.
#[rustfmt::skip]
const NAMES: [(&str, &str, &str, &str); 6] = [
    ("subid_filter", "ipa_subuid_object_class", "ldap_subuid_object_class", "subordinateIdEntry"),
    ("attributes.subid_owner", "ipa_owner", "ldap_subid_range_owner", "subidRangeOwner"),
    ("attributes.subuid_number", "ipa_subuid_number", "ldap_subuid_number", "subUidNumber"),
    ("attributes.subuid_count", "ipa_subuid_count", "ldap_subuid_count", "subUidCount"),
    ("attributes.subgid_number", "ipa_subgid_number", "ldap_subgid_number", "subGidNumber"),
    ("attributes.subgid_count", "ipa_subgid_count", "ldap_subgid_count", "subGidCount"),
];

pub fn translate(domain: &Domain, out: &mut Translation) {
    let is_ipa = domain.provider == Provider::Ipa;
    let mut base = domain.get("ldap_subid_ranges_search_base");
    if is_ipa {
        base = base.or(domain.get("ipa_subid_ranges_search_base"));
    }
    let options =
        NAMES.map(|(_, of_ipa, other, _)| domain.get(if is_ipa { of_ipa } else { other }));
    // Only nsswitch.conf says whether SSSD was asked for them.
    let Some(cause) = base.or(options.into_iter().flatten().next()) else {
        if is_ipa {
            let text = "served subordinate ids if nsswitch.conf has `subid: sss`. In that case, set [node] subids = true";
            OTHER_SERVICES.note(&domain.id_provider, text, out);
        }
        return;
    };
    match base.or(domain.get("ldap_search_base").filter(|_| !is_ipa)) {
        Some(base) => out.copy("source.subid_base", Some(base)),
        None if is_ipa => {}
        None => out.set("source.subid_base", "auto", cause),
    }
    for ((key, .., usual), option) in NAMES.into_iter().zip(options) {
        let Some(name) = option
            .map(|it| it.value.as_str())
            .or((!is_ipa).then_some(usual))
        else {
            continue;
        };
        let value = match key {
            "subid_filter" => of_class(name),
            _ => name.into(),
        };
        out.set(&format!("source.{key}"), value, option.unwrap_or(cause));
    }
    out.set("node.subids", true, cause);
    let text = "is for subordinate ids, which SUP writes to /etc/subuid and /etc/subgid. Take `subid: sss` out of nsswitch.conf";
    OTHER_SERVICES.note(cause, text, out);
}
