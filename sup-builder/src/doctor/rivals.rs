//! The other services that answer for the directory's people.

use std::collections::BTreeSet;
use std::path::Path;

use sup_engine::Checks;
use sup_node::setup::nsswitch::{Line, SERVICE};
use sup_store::nscd;

use super::host::{Failure, Host};
use super::nss::nsswitch_in_use;
use super::pam::parked::{account_checkers, password_checkers};
use super::sshd_settings::SshdSettings;

/// Services that would go on answering for somebody whom SUP has removed.
const RIVALS: [&str; 5] = ["sss", "ldap", "cache", "winbind", "nis"];
/// They have no shadow entries to give.
const WITHOUT_SHADOW: [&str; 2] = ["sss", "winbind"];

pub fn examine(host: &Host<'_>, checks: &mut Checks) {
    if let Some(text) = nsswitch_in_use(host) {
        checks.check("rivals", "neither SSSD nor nscd is in the way", |checks| {
            check(&text, checks)
        });
    }
}

fn check(text: &str, checks: &mut Checks) -> Result<(), Failure> {
    let checkers = password_checkers()?;
    let sshd = SshdSettings::all().unwrap_or_default();
    let mut proofs = BTreeSet::from_iter(checkers.iter().map(|it| format!("a password for {it}")));
    proofs.extend(
        sshd.iter()
            .flat_map(SshdSettings::outside_proofs)
            .map(String::from),
    );
    let proofs = Vec::from_iter(proofs).join(" or ");
    RIVALS
        .iter()
        .for_each(|it| check_rival(it, text, &proofs, checks));
    if !checkers.contains("pam_sss") && account_checkers()?.contains("pam_sss") {
        checks.warning(
            "PAM's account stage lets SSSD refuse a login, though SSSD checks no password",
            "Once [access] has SSSD's rules, take pam_sss out with pam-auth-update or authselect",
        );
    }
    if nscd::is_running() {
        checks.warning(
            "nscd answers before sup. Each sync empties it, but it makes lookups slower",
            "Stop nscd, or turn its passwd, group and netgroup caches off",
        );
    }
    Ok(())
}

fn check_rival(rival: &str, text: &str, proofs: &str, checks: &mut Checks) {
    // `None` where it is not asked at all.
    let [passwd, group, shadow] = ["passwd", "group", "shadow"].map(|database| {
        let line = Line::find(text, database)?;
        let own = line.place_of(rival)?;
        Some(line.place_of(SERVICE).is_some_and(|sup| own < sup))
    });
    let shadow = shadow.filter(|_| !WITHOUT_SHADOW.contains(&rival));
    let shown = match rival {
        "sss" => "sss, which is SSSD,",
        _ => rival,
    };
    let message = match [passwd, group, shadow].into_iter().flatten().max() {
        Some(true) => format!("{shown} is asked before sup, and its answers win"),
        Some(false) => format!("{shown} may answer for those whom SUP has removed"),
        None => return,
    };
    let remedy = format!("Take `{rival}` out of nsswitch.conf once SUP serves its users");
    // An entry of the rival's has no expiry, so pam_unix passes it.
    let answers =
        (passwd.is_some() || shadow == Some(true)) && (rival != "sss" || has_sssd_domains());
    if answers && !proofs.is_empty() {
        let message = format!("{message}, so somebody whom SUP shuts out gets in with {proofs}");
        checks.problem(
            message,
            format_args!("{remedy}. PAM's modules do not need it there. Under authselect, edit the selected profile, and run `authselect apply-changes`"),
        );
    } else {
        checks.warning(message, remedy);
    }
}

/// Red Hat's stock files name SSSD whether or not it is set up.
fn has_sssd_domains() -> bool {
    let mut drop_ins = glob::glob("/etc/sssd/conf.d/*.conf").into_iter().flatten();
    Path::new("/etc/sssd/sssd.conf").exists() || drop_ins.any(|it| it.is_ok())
}
