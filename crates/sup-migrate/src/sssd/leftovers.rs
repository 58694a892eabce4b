//! The options that no part took: either they change no account, or they are listed.

use super::domain::Domain;
use crate::option::Opt;
use crate::translation::{Translation, Weight};

/// About the daemon, its cache and how it asks, or about passwords, which get one remark for all.
#[rustfmt::skip]
const IDLE_NAMES: &[&str] = &[
    "ad_domain", "ad_enable_gc", "ad_hostname", "ad_use_ldaps", "chpass_provider",
    "config_file_version", "description", "enable_files_domain", "enabled", "enumerate",
    "filter_users_in_groups", "ignore_group_members", "ipa_domain", "ipa_hostname",
    "ldap_force_upper_case_realm", "ldap_idmap_default_domain", "ldap_pwd_policy", "ldap_referrals",
    "ldap_use_tokengroups", "ldap_user_fullname", "ldap_user_member_of", "ldap_user_principal",
    "lookup_family_order", "realmd_tags", "reconnection_retries", "services",
];
#[rustfmt::skip]
const IDLE_PARTS: &[&str] = &[
    "cache", "debug", "timeout", "krb5_", "dyndns_", "ldap_chpass_", "ldap_sasl_", "ldap_deref",
    "offline_", "refresh_", "_uuid", "_modify_timestamp", "_entry_usn", "ad_gpo_",
];
/// Options with the values that SUP behaves like.
const MATCHED_VALUES: [(&str, &[&str]); 7] = [
    ("filter_groups", &["root"]),
    (
        "ldap_group_member",
        &["member", "memberUid", "uniqueMember"],
    ),
    ("ldap_group_objectsid", &["objectSid"]),
    ("ldap_user_primary_group", &["primaryGroupID"]),
    ("ldap_user_shadow_expire", &["shadowExpire"]),
    ("ldap_user_ad_account_expires", &["accountExpires"]),
    ("ldap_user_ad_user_account_control", &["userAccountControl"]),
];

pub fn list(mut domain: Domain, out: &mut Translation) {
    let passwords = domain.take("auth_provider").unwrap_or(domain.provider);
    if !passwords.is_one_of(&["none"]) {
        let why =
            "checks passwords, which SUP does not do. Use SSH keys, or keep a PAM module for them";
        out.remark(Weight::Gap, &passwords, why);
    }
    for option in domain.options.values().filter(|it| !is_idle(it)) {
        let (weight, why) = explain(&option.name);
        out.remark(weight, option, why);
    }
}

fn is_idle(option: &Opt) -> bool {
    let name = option.name.as_str();
    option.is_one_of(&["", "false", "none"])
        || IDLE_NAMES.contains(&name)
        || IDLE_PARTS.iter().any(|part| name.contains(part))
        || MATCHED_VALUES
            .iter()
            .any(|(it, values)| *it == name && option.is_one_of(values))
}

fn explain(name: &str) -> (Weight, &'static str) {
    #[rustfmt::skip]
    let access_words = [
        "access", "simple_", "allow", "deny", "vetoed", "_search_", "ldap_min_id", "ldap_max_id",
        "_expire", "_account_",
    ];
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    match name {
        "use_fully_qualified_names" | "default_domain_suffix" | "full_name_format" => (
            Weight::Gap,
            "puts the domain into names. SUP's have none, so check sudoers, Slurm and quotas",
        ),
        "auto_private_groups" | "override_gid" | "ldap_idmap_autorid_compat" => (
            Weight::Gap,
            "changes ids in a way that SUP does not. Compare `id` for a few users before you switch",
        ),
        "ldap_group_nesting_level" => (
            Weight::Advice,
            "limits nesting. SUP follows nested groups to any depth",
        ),
        _ if has(&["sudo"]) => (
            Weight::Gap,
            "is for sudo rules in the directory. Name groups in [access] sudo",
        ),
        _ if has(&["autofs", "ldap_service_", "ldap_ip"]) => {
            (Weight::Gap, "is for a map that SUP does not serve")
        }
        _ if has(&access_words) => (
            Weight::AccessGap,
            "may limit who logs in, and has no counterpart in sup.toml",
        ),
        _ => (Weight::Gap, "has no counterpart in sup.toml"),
    }
}
