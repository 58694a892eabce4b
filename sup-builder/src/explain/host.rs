//! What this host has to say about a login, besides the cache.

use std::path::Path;

use sup_engine::Live;
use sup_io::ssh_pattern::fits;
use sup_io::subprocess::{Program, ProgramError};
use sup_node::KeyMethod;
use sup_node::setup::sshd::{self, Effective};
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
    let all = match Effective::for_user(name) {
        Err(ProgramError::Missing(_)) => return None,
        read => read.map_err(|error| not_checked.say("sshd", error)).ok()?,
    };
    let groups = Program::new("id").and_then(|it| it.args(["-Gnz", "--", name]).output());
    let groups = groups
        .as_ref()
        .ok()
        .map(|it| Vec::from_iter(it.split_terminator('\0')));
    let refusal = |effective: &Effective| {
        let values = |keyword: &str| Vec::from_iter(effective.values(keyword).map(String::from));
        refusal("Users", &[name], values).or_else(|| refusal("Groups", groups.as_ref()?, values))
    };
    Some(Sshd {
        uses_pam: is_on(&all, "usepam"),
        takes_keys: is_on(&all, "pubkeyauthentication"),
        // A command of the admin's own may well ask SUP.
        gets_sups_keys: all.iter().all(|effective| match keys {
            Some(KeyMethod::File) => effective.reads_homes(),
            Some(KeyMethod::Command) => effective.asks_sup(),
            None => effective.value("authorizedkeyscommand") != "none",
        }),
        refusal: all.iter().find_map(refusal),
    })
}

/// Only `UsePAM`, and a keys command that displaces SUP's, which stops no login. The rest would give
/// root another answer than those who may not ask sshd.
pub fn sshd_without_rules(name: &str, depends_on_pam: bool, looks_at_keys: bool) -> Sshd {
    Sshd {
        uses_pam: !depends_on_pam
            || Effective::for_user(name).map_or(true, |all| is_on(&all, "usepam")),
        takes_keys: true,
        gets_sups_keys: !looks_at_keys || !sshd::is_displaced(),
        refusal: None,
    }
}

/// However sshd is started.
fn is_on(all: &[Effective], keyword: &str) -> bool {
    all.iter().all(|it| it.value(keyword) == "yes")
}

/// A pattern with a host lets them in from somewhere, and keeps them out only from there.
fn refusal(noun: &str, names: &[&str], values: impl Fn(&str) -> Vec<String>) -> Option<String> {
    let matches = |pattern: &str| names.iter().any(|name| fits(pattern, name));
    let host_of = |pattern: &String| pattern.rfind('@').filter(|_| noun == "Users");
    let denied = values(&format!("Deny{noun}"));
    if let Some(pattern) = (denied.iter()).find(|it| host_of(it).is_none() && matches(it)) {
        return Some(format!("Deny{noun} {pattern}"));
    }
    let allowed = values(&format!("Allow{noun}"));
    let is_left_out = (allowed.iter()).all(|it| !matches(&it[..host_of(it).unwrap_or(it.len())]));
    (is_left_out && !allowed.is_empty()).then(|| format!("Allow{noun} {}", allowed.join(" ")))
}
