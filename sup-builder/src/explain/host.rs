//! What this host has to say about a login, besides the cache.

use std::path::Path;

use glob::Pattern;
use sup_engine::Live;
use sup_io::subprocess::{Program, ProgramError};
use sup_node::KeyMethod;
use sup_node::setup::sshd::Effective;
use sup_policy::obstacles::Sshd;

use super::explanation::Explanation;
use crate::config::Config;
use crate::health::Health;

/// pam_nologin's.
pub fn nologin_file() -> Option<&'static str> {
    let files = ["/etc/nologin", "/run/nologin"];
    files.into_iter().find(|it| Path::new(it).exists())
}

pub fn sync_fault(health: Health) -> Option<String> {
    let stops_syncs =
        |cause| ["guard", "hold", "last-run", "stuck", "folder", "publisher"].contains(&cause);
    let problem = health.problems.into_iter().find(|it| stops_syncs(it.cause));
    problem.map(|it| it.message)
}

/// Only a dry run of this host may touch homes, since one that hangs cannot hold that up.
pub fn key_file_fault(name: &str, config: &Config, live: Live<'_>) -> Option<String> {
    let reports = config.settings.targets.apply_to_host(live);
    let mut warnings = reports.into_iter().flat_map(|it| it.warnings);
    warnings.find(|it| {
        it.contains("authorized_keys of") && it.split([' ', ',', ':']).any(|word| word == name)
    })
}

pub fn sshd(name: &str, keys: Option<KeyMethod>, not_checked: &mut Explanation) -> Option<Sshd> {
    let effective = match Effective::for_user(name) {
        Err(ProgramError::Missing(_)) => return None,
        read => read.map_err(|error| not_checked.say("sshd", error)).ok()?,
    };
    let groups = Program::new("id").and_then(|it| it.args(["-Gnz", "--", name]).output());
    let groups = groups
        .as_ref()
        .ok()
        .map(|it| Vec::from_iter(it.split_terminator('\0')));
    let values = |keyword: &str| {
        Vec::from_iter(
            effective
                .values(&keyword.to_ascii_lowercase())
                .map(String::from),
        )
    };
    Some(Sshd {
        uses_pam: effective.value("usepam") == "yes",
        takes_keys: effective.value("pubkeyauthentication") == "yes",
        // A command of the admin's own may well ask SUP.
        gets_sups_keys: match keys {
            Some(KeyMethod::File) => effective.reads_homes(),
            Some(KeyMethod::Command) => effective.asks_sup(),
            None => effective.value("authorizedkeyscommand") != "none",
        },
        refusal: refusal("Users", &[name], values).or_else(|| refusal("Groups", &groups?, values)),
    })
}

/// Only `UsePAM`. The rest would give root another answer than those who may not ask sshd.
pub fn sshd_without_rules(name: &str) -> Option<Sshd> {
    Some(Sshd {
        uses_pam: Effective::for_user(name).ok()?.value("usepam") == "yes",
        takes_keys: true,
        gets_sups_keys: true,
        refusal: None,
    })
}

/// A pattern with a host lets them in from somewhere, and keeps them out only from there.
fn refusal(noun: &str, names: &[&str], values: impl Fn(&str) -> Vec<String>) -> Option<String> {
    let matches = |pattern: &str| {
        let escaped = Pattern::escape(pattern)
            .replace("[*]", "*")
            .replace("[?]", "?");
        Pattern::new(&escaped)
            .map(|it| names.iter().any(|name| it.matches(name)))
            .ok()
    };
    let host_of = |pattern: &String| pattern.rfind('@').filter(|_| noun == "Users");
    let denied = values(&format!("Deny{noun}"));
    if let Some(pattern) =
        (denied.iter()).find(|it| host_of(it).is_none() && matches(it) == Some(true))
    {
        return Some(format!("Deny{noun} {pattern}"));
    }
    let allowed = values(&format!("Allow{noun}"));
    let is_left_out =
        (allowed.iter()).all(|it| matches(&it[..host_of(it).unwrap_or(it.len())]) == Some(false));
    (is_left_out && !allowed.is_empty()).then(|| format!("Allow{noun} {}", allowed.join(" ")))
}
