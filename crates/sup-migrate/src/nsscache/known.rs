//! Every option that nsscache has, so that a misspelt one does not pass in silence.

use sup_config::nearest;

use super::maps::Maps;
use crate::ini::Sections;
use crate::translation::{Translation, Weight};

#[rustfmt::skip]
const BY_PREFIX: [(&str, &[&str]); 5] = [
    ("files", &["dir", "cache_filename_suffix", "local_automount_master"]),
    ("ldap", &[
        "uri", "base", "filter", "scope", "bind_dn", "bind_password", "use_sasl", "sasl_mech",
        "sasl_authzid", "retry_max", "retry_delay", "timelimit", "tls_require_cert",
        "tls_cacertdir", "tls_cacertfile", "tls_certfile", "tls_keyfile", "tls_starttls", "uidattr",
        "uidregex", "groupregex", "rfc2307bis", "rfc2307bis_alt", "nested_groups", "ad", "use_rid",
        "offset", "override_shell", "default_shell", "override_home_dir", "home_dir", "debug",
        "ldap_debug",
    ]),
    ("scim", &[
        "base_url", "auth_token", "users_endpoint", "groups_endpoint", "users_parameters",
        "groups_parameters", "timeout", "verify_ssl", "retry_max", "retry_delay",
        "max_cursor_pages", "default_shell", "override_home_directory", "path_username", "path_uid",
        "path_gid", "path_home_directory", "path_login_shell", "path_ssh_keys", "path_groupname",
        "shadow_default_lstchg", "shadow_default_min", "shadow_default_max", "shadow_default_warn",
        "shadow_default_inact", "shadow_default_expire", "shadow_default_flag",
    ]),
    ("http", &[
        "passwd_url", "group_url", "shadow_url", "sshkey_url", "netgroup_url", "automount_base_url",
        "retry_max", "retry_delay", "http_proxy", "proxy", "tls_cacertfile",
    ]),
    ("s3", &["bucket", "passwd_object", "group_object", "shadow_object", "sshkey_object"]),
];

/// Options of other sources, and those with no prefix, are ignored as nsscache ignores them.
pub fn check(maps: &Maps, source: &str, sections: &Sections, out: &mut Translation) {
    let is_referred_to = |name: &str| {
        let mut options = sections.values().flat_map(|options| options.values());
        options.any(|it| it.value.to_lowercase().contains(&format!("%({name})s")))
    };
    for option in maps.all().flat_map(|map| map.options.values()) {
        let (prefix, rest) = option.name.split_once('_').unwrap_or_default();
        if let Some((_, known)) = BY_PREFIX.iter().find(|(it, _)| *it == prefix)
            && [source, "files"].contains(&prefix)
            && !known.contains(&rest)
            && !is_referred_to(&option.name)
        {
            let nearest = nearest(rest, known);
            let why = format!("is not an option; the nearest known one is `{prefix}_{nearest}`");
            out.remark(Weight::Gap, option, why);
        }
    }
}
