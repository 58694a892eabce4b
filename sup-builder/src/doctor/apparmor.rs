//! Whether AppArmor lets PAM's helper, `unix_chkpwd`, read the cache and the hashes.

use std::fs;
use std::path::Path;

use sup_engine::Checks;

use super::host::{Host, LOAD_POLICY};

const LOADED: &str = "/sys/kernel/security/apparmor/profiles";
const DROP_INS: [&str; 3] = [
    "/etc/apparmor.d/abstractions/nameservice.d/sup",
    "/etc/apparmor.d/abstractions/nameservice-strict.d/sup",
    "/etc/apparmor.d/abstractions/authentication.d/sup",
];
const ADDITIONS: &str = "/etc/apparmor.d/local/unix-chkpwd";

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    let has_hashes = host.cache.is_some_and(|cache| cache.has_passwords());
    // The account check needs only the cache, and no password is at hand to try.
    if has_hashes && host.serves_logins() && is_enforced() {
        let summary = "the profile unix-chkpwd has a rule for the hashes";
        checks.check("apparmor", summary, |checks| {
            let additions = fs::read_to_string(ADDITIONS).unwrap_or_default();
            let mut rules = additions.lines().filter_map(|it| it.split("# ").next());
            let has_rule = rules.any(|rule| {
                rule.contains("/shadow.db")
                    || rule.contains("authentication.d/sup") && missing_drop_in().is_none()
            });
            if !has_rule {
                let message =
                    "the profile unix-chkpwd has no rule for shadow.db, so no password works";
                checks.problem(message, remedy());
            }
            Ok(())
        });
    }
}

/// The cause and the remedy for a refusal by pam_unix, if AppArmor confines its helper.
pub fn blame() -> Option<(&'static str, String)> {
    let cause = "AppArmor enforces the profile unix-chkpwd, which must allow /var/lib/sup/cache.db";
    is_enforced().then(|| (cause, remedy()))
}

fn is_enforced() -> bool {
    let loaded = fs::read_to_string(LOADED).unwrap_or_default();
    loaded.lines().any(|line| line == "unix-chkpwd (enforce)")
}

fn missing_drop_in() -> Option<&'static str> {
    DROP_INS.into_iter().find(|file| !Path::new(file).exists())
}

fn remedy() -> String {
    if let Some(file) = missing_drop_in() {
        return format!(
            "{file} is missing. Copy packaging/apparmor/abstractions of SUP's source to \
             /etc/apparmor.d, and run `{LOAD_POLICY}`"
        );
    }
    match fs::canonicalize(sup_cache::file::DEFAULT_DIR) {
        Ok(real) if real != Path::new(sup_cache::file::DEFAULT_DIR) => format!(
            "AppArmor follows the link to {}. Put a bind mount in its place, and run `{LOAD_POLICY}`",
            real.display()
        ),
        _ => format!("Run `{LOAD_POLICY}`, which reloads the profiles"),
    }
}
