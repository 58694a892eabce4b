//! Remarks on the options that no part has read, and on the services that SUP does not replace.

use super::differences::{DOMAINS, PASSWORDS};
use super::domain::{Domain, Provider};
use super::options::{self, Fate, Section};
use crate::option::Opt;
use crate::translation::{Translation, Weight};

/// SSSD's other providers read these too, above all the one that checks passwords.
#[rustfmt::skip]
const SHARED: [&str; 16] = [
    "krb5_realm", "ldap_pwd_policy", "ldap_uri", "ldap_backup_uri", "ad_domain", "ad_server",
    "ad_backup_server", "ipa_domain", "ipa_server", "ipa_backup_server", "ad_site",
    "dns_discovery_domain", "krb5_keytab", "krb5_server", "krb5_backup_server", "ipa_hostname",
];

pub fn list(domain: &Domain, out: &mut Translation) {
    list_services(domain, out);
    for (section, options) in &domain.sections {
        for option in options.values() {
            remark_on(option, *section, domain, out);
        }
    }
}

fn list_services(domain: &Domain, out: &mut Translation) {
    let provider = |name| Some(domain.cause(name)).filter(|it| !it.is_one_of(&["none"]));
    if let Some(passwords) = provider("auth_provider") {
        let why =
            "checks passwords, which SUP does not do. Use SSH keys, or keep a PAM module for them";
        PASSWORDS.gap(passwords, why, out);
    }
    if let Some(trusts) = provider("subdomains_provider").filter(|_| domain.is_joined()) {
        DOMAINS.note(
            trusts,
            "also serves any trusted domains, which SUP does not read",
            out,
        );
    }
}

fn remark_on(option: &Opt, section: Section, domain: &Domain, out: &mut Translation) {
    let advice = match options::fate(&option.name) {
        None => {
            let why = "is not an option of any SSSD that SUP knows. If it is misspelt, SSSD ignored it too";
            return out.remark(Weight::Gap, option, why);
        }
        Some(Fate::Reported(difference, why, harmless)) if !option.is_one_of(harmless) => {
            return difference.gap(option, why, out);
        }
        Some(Fate::Carried(homes)) if !homes.contains(&section) => {
            let homes: Vec<_> = homes.iter().map(|it| it.title()).collect();
            let homes = homes.join(" or ");
            format!("had no effect, since SSSD reads it only in {homes}, and is left out")
        }
        Some(Fate::Carried(_)) if !domain.read.borrow().contains(option.name.as_str()) => {
            if SHARED.contains(&option.name.as_str()) {
                let text = "shapes no account here, and is left out. SSSD may have used it to \
                    check passwords, which SUP does not do";
                return PASSWORDS.note(option, text, out);
            }
            match domain.provider {
                Provider::Other => "is left out, since SUP lacks this id_provider".into(),
                _ => "had no effect beside the other options, and is left out".into(),
            }
        }
        Some(Fate::Carried(_)) if seems_to_hold_a_comment(option) => {
            "seems to end in a comment. SSSD takes that as part of the value, and so does SUP"
                .into()
        }
        Some(_) => return,
    };
    out.remark(Weight::Advice, option, advice);
}

/// A remark must not tell even this much about a password.
fn seems_to_hold_a_comment(option: &Opt) -> bool {
    let mut later_words = option.value.split_whitespace().skip(1);
    option.name != "ldap_default_authtok" && later_words.any(|it| it.starts_with(['#', ';']))
}
