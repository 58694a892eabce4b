//! Who may log in. A rule that SUP lacks closes the door, rather than leave it open.

use super::access_filter;
use super::differences::{HOSTS, LISTS, OTHER_RULES, PRIVATE_GROUPS};
use super::domain::{Domain, Provider};
use super::{ids, names};
use crate::option::Opt;
use crate::translation::{Translation, Weight};

/// Ends the remark on a domain that keeps nobody out.
pub const OPEN_TO_ALL: &str = "so every user may log in, as under SSSD";

pub fn translate(domain: &Domain, out: &mut Translation) {
    let Some(provider) = domain.get("access_provider") else {
        let advice = format!("is not set, {OPEN_TO_ALL}");
        return out.remark(Weight::Advice, &domain.unset("access_provider"), advice);
    };
    match provider.value.to_lowercase().as_str() {
        "permit" => {}
        "deny" => {
            out.set("access.login", Vec::<String>::new(), provider);
            out.set("access.others", "resolve", provider);
        }
        "simple" => translate_lists(domain, provider, out),
        "ldap" => access_filter::translate_ldap(domain, provider, out),
        "ad" => access_filter::translate_ad(domain, provider, out),
        "ipa" if domain.provider == Provider::Ipa => translate_host_rules(domain, provider, out),
        _ => OTHER_RULES.close(provider, "applies rules that SUP cannot read", out),
    }
}

fn translate_host_rules(domain: &Domain, provider: &Opt, out: &mut Translation) {
    out.set("source.host_rules", true, provider);
    out.copy("source.hbac_base", domain.get("ipa_hbac_search_base"));
    out.copy("source.host_base", domain.get("ipa_host_search_base"));
    out.copy("access.host_name", domain.get("ipa_hostname"));
    out.set("access.others", "resolve", provider);
    let text = "applies FreeIPA's HBAC rules. SUP goes by those for sshd: whoever may use sshd may \
        now use every service, and the others none";
    HOSTS.note(provider, text, out);
    let by_source_host = domain.get("ipa_hbac_support_srchost");
    if let Some(option) = by_source_host.filter(|it| !it.is_one_of(&["false"])) {
        OTHER_RULES.close(
            option,
            "has rules go by where a login comes from, which SUP cannot see",
            out,
        );
    }
    let needs_new_password = |it: &&str| it.ends_with("_reject") || it.ends_with("_renew");
    if let Some(order) =
        (domain.get("ipa_access_order")).filter(|it| it.list().iter().any(needs_new_password))
    {
        OTHER_RULES.close(
            order,
            "keeps out those whose password has expired, which SUP does not",
            out,
        );
    }
}

fn translate_lists(domain: &Domain, provider: &Opt, out: &mut Translation) {
    let [groups, users, denied_groups, denied_users] = [
        "simple_allow_groups",
        "simple_allow_users",
        "simple_deny_groups",
        "simple_deny_users",
    ]
    .map(|it| domain.get(it));
    if groups
        .or(users)
        .or(denied_groups)
        .or(denied_users)
        .is_none()
    {
        let advice = format!("has none of the simple_ lists, {OPEN_TO_ALL}");
        return out.remark(Weight::Advice, provider, advice);
    }
    let mut named_groups = Vec::new();
    for (key, list) in [("access.login", groups), ("access.login_users", users)] {
        if let Some(list) = list {
            let names = allowed(list, domain, out);
            if key == "access.login" {
                named_groups.extend_from_slice(&names);
            }
            // A list of users that names nobody still shuts the others out.
            if names.is_empty() && groups.is_none() {
                out.set("access.login", names, list);
            } else {
                out.set(key, names, list);
            }
        }
    }
    for (key, list) in [
        ("access.deny", denied_groups),
        ("access.deny_users", denied_users),
    ] {
        if let Some(list) = list {
            let names = denied(list, domain, out);
            if key == "access.deny" {
                named_groups.extend_from_slice(&names);
            }
            out.set(key, names, list);
        }
    }
    if let Some(list) = groups.or(denied_groups)
        && ids::gives_everyone_a_private_group(domain)
    {
        out.set("accounts.no_primary_members", named_groups, list);
        let text = "decides no login by a user's gidNumber, beside auto_private_groups. Nor does \
            SUP for the groups in [accounts] no_primary_members, but `id` then lacks that gid";
        PRIVATE_GROUPS.note(list, text, out);
    }
    // Under SSSD the others resolve too.
    out.set("access.others", "resolve", provider);
    let text = "has lists, which SUP matches in any case, and with or without override_space";
    LISTS.note(provider, text, out);
}

/// `realm deny` writes a lone `$` for nobody.
fn entries(list: &Opt) -> impl Iterator<Item = &str> {
    list.list().into_iter().filter(|it| *it != "$")
}

/// Another domain's name stays whole, so that a namesake in this one gains nothing.
fn allowed<'a>(list: &'a Opt, domain: &Domain, out: &mut Translation) -> Vec<&'a str> {
    let shorten = |entry| {
        names::own_name(entry, domain).unwrap_or_else(|| {
            let text = format!("names {entry}, which seems to be of another domain. If it is of this one, take the domain off");
            LISTS.gap(list, &text, out);
            entry
        })
    };
    entries(list).map(shorten).collect()
}

/// A domain may go by a name that the file does not show, so a denial holds whatever it names.
fn denied<'a>(list: &'a Opt, domain: &Domain, out: &mut Translation) -> Vec<&'a str> {
    let mut denied = Vec::new();
    for entry in entries(list) {
        let short = names::split(entry).map_or(entry, |(name, _)| name);
        if names::own_name(entry, domain).is_none() {
            let text = format!(
                "names {entry}, which may be of another domain. SUP keeps out this domain's {short}"
            );
            LISTS.note(list, &text, out);
            // Or it is a whole name, as where people log in with their email address.
            denied.extend(
                (list.name == "simple_deny_users" && !entry.contains('\\')).then_some(entry),
            );
        }
        denied.push(short);
    }
    denied
}
