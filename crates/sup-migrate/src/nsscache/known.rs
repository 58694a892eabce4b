//! Every option that nsscache reads, and what becomes of it. A misspelt one does not pass in silence.

use sup_config::nearest;

use super::maps::Maps;
use crate::ini::Sections;
use crate::translation::{Translation, Weight};
use Fate::{Carried, Idle, Noted, Refused};

#[derive(Clone, Copy)]
enum Fate {
    /// Its source's module translates it, and reports a value that SUP cannot honour.
    Carried,
    /// Its source's module reports it, if it is on.
    Refused,
    /// It changes nothing in SUP's answers.
    Idle,
    /// SUP goes on without it, and `migrate` says this.
    Noted(&'static str),
}

#[rustfmt::skip]
const OPTIONS: [(&str, Fate, &[&str]); 12] = [
    ("files", Carried, &["dir", "cache_filename_suffix", "local_automount_master"]),
    ("ldap", Carried, &[
        "uri", "base", "filter", "scope", "bind_dn", "bind_password", "retry_max", "retry_delay",
        "timelimit", "tls_require_cert", "tls_cacertdir", "tls_cacertfile", "tls_certfile",
        "tls_keyfile", "tls_starttls", "uidattr", "rfc2307bis", "rfc2307bis_alt", "nested_groups", "ad",
        "use_rid", "offset", "override_shell", "default_shell", "override_home_dir", "home_dir",
        "use_sasl", "sasl_mech", "sasl_authzid",
    ]),
    ("ldap", Refused, &["uidregex", "groupregex"]),
    ("ldap", Idle, &["debug", "ldap_debug"]),
    ("scim", Carried, &[
        "base_url", "auth_token", "users_endpoint", "groups_endpoint", "users_parameters",
        "groups_parameters", "timeout", "verify_ssl", "retry_max", "retry_delay", "default_shell",
        "override_home_directory", "path_username", "path_uid", "path_gid", "path_home_directory",
        "path_login_shell", "path_ssh_keys", "path_groupname",
    ]),
    ("scim", Refused, &["shadow_default_expire"]),
    ("scim", Idle, &["max_cursor_pages", "shadow_default_flag"]),
    ("scim", Noted("is left out of shadow: SCIM gives no password that could age"), &[
        "shadow_default_lstchg", "shadow_default_min", "shadow_default_max", "shadow_default_warn",
        "shadow_default_inact",
    ]),
    ("http", Carried, &[
        "passwd_url", "group_url", "shadow_url", "sshkey_url", "netgroup_url", "retry_max",
        "retry_delay", "http_proxy",
    ]),
    ("http", Idle, &["automount_base_url"]),
    ("http", Noted("has no effect, as in nsscache. SUP's own keys are [source] ca_file and proxy"), &[
        "tls_cacertfile", "proxy",
    ]),
    ("s3", Carried, &["bucket", "passwd_object", "group_object", "shadow_object", "sshkey_object"]),
];

/// Options of other sources, and those with no prefix, are ignored as nsscache ignores them.
pub fn check(maps: &Maps, source: &str, sections: &Sections, out: &mut Translation) {
    let is_referred_to = |name: &str| {
        let mut options = sections.values().flat_map(|options| options.values());
        options.any(|it| it.value.to_lowercase().contains(&format!("%({name})s")))
    };
    for option in maps.all().flat_map(|map| map.options.values()) {
        let (prefix, rest) = option.name.split_once('_').unwrap_or_default();
        if ![source, "files"].contains(&prefix) {
            continue;
        }
        let rows = || OPTIONS.iter().filter(|row| row.0 == prefix);
        match rows().find(|row| row.2.contains(&rest)).map(|row| row.1) {
            Some(Noted(text)) if !option.value.is_empty() => {
                out.remark(Weight::Advice, option, text)
            }
            None if rows().next().is_some() && !is_referred_to(&option.name) => {
                let known = Vec::from_iter(rows().flat_map(|row| row.2).copied());
                let nearest = nearest(rest, &known);
                let why =
                    format!("is not an option; the nearest known one is `{prefix}_{nearest}`");
                out.remark(Weight::Gap, option, why);
            }
            _ => {}
        }
    }
}
