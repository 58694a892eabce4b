//! Where the sudo rules are, and whether SSSD served them.

use super::differences::SUDO;
use super::domain::{Domain, Provider};
use super::options::{self, Fate, OTHER_SUDO_RULES};
use super::searches::{default_base, of_class};
use crate::translation::{Translation, Weight};

pub fn translate(domain: &Domain, out: &mut Translation) {
    let (provider, services) = (domain.get("sudo_provider"), domain.get("services"));
    let (base, class) = (
        domain.get("ldap_sudo_search_base"),
        domain.get("ldap_sudorule_object_class"),
    );
    let started = services.filter(|it| it.list().contains(&"sudo"));
    let cause = provider.or(started).or(base);
    let Some(cause) = cause.filter(|it| !it.is_one_of(&["none"])) else {
        return;
    };
    let general = domain.get("ldap_search_base").map(|it| it.value.clone());
    let is_ipa = provider.map_or(domain.provider == Provider::Ipa, |it| {
        it.is_one_of(&["ipa"])
    });
    // FreeIPA keeps its own form under cn=sudo, and gives the same rules as sudoRole beside it.
    let sudoers_base = match base.map(|it| it.value.clone()) {
        Some(own) if is_ipa && own.to_lowercase().starts_with("cn=sudo,") => {
            format!("ou=sudoers{}", &own[7..])
        }
        Some(own) => own,
        None if is_ipa => format!("ou=sudoers,{}", default_base(domain)),
        None => general.unwrap_or_else(|| default_base(domain)),
    };
    out.set("source.sudoers_base", sudoers_base, base.unwrap_or(cause));
    if let Some(class) = class {
        out.set("source.sudoers_filter", of_class(&class.value), class);
    }
    // Without a list of services, systemd starts each on demand.
    let was_on = started.is_some() || provider.is_some() && services.is_none();
    let mut all = domain.sections.iter().flat_map(|it| it.1.values());
    let reads_otherwise = all.any(|it| match options::fate(&it.name) {
        Some(Fate::Reported(_, OTHER_SUDO_RULES, harmless)) => !it.is_one_of(harmless),
        _ => false,
    });
    if !was_on {
        let advice = "is for sudo rules, but `services` has no sudo. If these nodes did follow them, set [node] sudo_rules";
        out.remark(Weight::Advice, cause, advice);
    } else if !reads_otherwise {
        out.set("node.sudo_rules", true, cause);
        let text = "gave sudo its rules. Under SUP they also reach local accounts, and their times and \
            wildcards for hosts always count. Take sss off the sudoers line of nsswitch.conf";
        SUDO.note(cause, text, out);
    }
}
