//! The checks that SSSD makes on a user's entry, as one filter for the server to judge.

use super::differences::{HOSTS, LOCKOUTS, OTHER_RULES};
use super::domain::{Domain, Schema};
use crate::filter;
use crate::option::Opt;
use crate::translation::Translation;

/// A check's condition, if SUP does not make the check anyway, or why it cannot be carried over.
type Check = Result<Option<String>, String>;

pub fn translate_ldap(domain: &Domain, provider: &Opt, out: &mut Translation) {
    let order = domain.get("ldap_access_order");
    let (rules, order) = (
        order.map_or(vec!["filter"], Opt::list),
        order.unwrap_or(provider),
    );
    if rules.is_empty() {
        OTHER_RULES.close(order, "let nobody in, as it names no check", out);
    }
    let (mut terms, mut cause) = (Vec::new(), order);
    for rule in rules {
        let check = match rule.to_lowercase().as_str() {
            "filter" => match domain.get("ldap_access_filter") {
                Some(filter) => {
                    cause = filter;
                    Ok(Some(filter::tidy(&filter.value)))
                }
                None => Err("let nobody in, as ldap_access_filter is not set".into()),
            },
            "expire" => expiry(domain, out),
            "host" => {
                let text = "has `host`, which SUP checks for the host that syncs, by the name that `hostname` prints";
                HOSTS.note(order, text, out);
                authorized(domain, "ldap_user_authorized_host", "host", "{hostname}")
            }
            "authorized_service" => {
                let text = "has `authorized_service`. Whoever may use sshd may now use every service, and the others none";
                HOSTS.note(order, text, out);
                authorized(
                    domain,
                    "ldap_user_authorized_service",
                    "authorizedService",
                    "sshd",
                )
            }
            // SUP parks an account that is locked for good anyway.
            "lockout" => Ok(None),
            "ppolicy" => {
                let text = "has `ppolicy`, so a user is parked until pwdAccountLockedTime is gone from their entry";
                LOCKOUTS.note(order, text, out);
                Ok(Some("(!(pwdAccountLockedTime=*))".into()))
            }
            "pwd_expire_policy_warn" => password_age(domain, false),
            "pwd_expire_policy_reject" | "pwd_expire_policy_renew" => password_age(domain, true),
            _ => Err(format!("has the check `{rule}`, which SUP cannot make")),
        };
        match check {
            Ok(term) => terms.extend(term),
            Err(why) => OTHER_RULES.close(order, &why, out),
        }
    }
    if !terms.is_empty() {
        out.set("source.access_filter", filter::all_of(&terms), cause);
    }
}

/// SUP parks a disabled or expired account by the marks of every policy.
fn expiry(domain: &Domain, out: &mut Translation) -> Check {
    let policy = (domain.get("ldap_account_expire_policy"))
        .filter(|it| it.is_one_of(&["shadow", "ad", "rhds", "ipa", "389ds", "nds"]))
        .ok_or("let nobody in, as `expire` lacks a valid ldap_account_expire_policy")?;
    if policy.is_one_of(&["nds"]) {
        let text = "limits the hours of a login. SUP parks only those who have no hour at all";
        LOCKOUTS.note(policy, text, out);
    }
    Ok(None)
}

/// The attribute must hold `name` or `*`, and must not hold `!name`.
fn authorized(domain: &Domain, option: &'static str, usual: &str, name: &str) -> Check {
    if domain.schema == Schema::Ad && domain.get(option).is_none() {
        return Err(format!("let nobody in, as {option} has no default for AD"));
    }
    let it = domain.text(option, usual);
    Ok(Some(format!(
        "(&(|({it}={name})({it}=\\2a))(!({it}=!{name})))"
    )))
}

fn password_age(domain: &Domain, bars_expired_passwords: bool) -> Check {
    let last_change = match domain
        .text("ldap_pwd_policy", "none")
        .to_lowercase()
        .as_str()
    {
        "none" => return Ok(None),
        "shadow" => "shadowLastChange",
        _ => "krbLastPwdChange",
    };
    if bars_expired_passwords {
        return Err("keeps out users whose password has expired, which SUP cannot do".into());
    }
    // Even the mildest of these checks fails for an entry that has no date.
    Ok(Some(format!("({last_change}=*)")))
}

/// This provider always checks for disabled and expired accounts, as SUP does.
pub fn translate_ad(domain: &Domain, provider: &Opt, out: &mut Translation) {
    let policies = domain.get("ad_gpo_access_control");
    if !policies.is_some_and(|it| it.is_one_of(&["disabled", "permissive"])) {
        let why = "enforces group policies, which SUP cannot read. If none limits logins to these \
            hosts, set ad_gpo_access_control = disabled and migrate again";
        OTHER_RULES.close(policies.unwrap_or(provider), why, out);
    }
    let Some(option) = domain.get("ad_access_filter") else {
        return;
    };
    match own_filter(&option.value, &domain.name, &domain.dns_name()) {
        Ok(own) => out.set(
            "source.access_filter",
            filter::all_of(&[filter::tidy(own)]),
            option,
        ),
        Err(why) => OTHER_RULES.close(option, why, out),
    }
}

/// Of filters that `?` separates, SSSD takes the domain's, else the forest's, else the plain one.
fn own_filter<'a>(filters: &'a str, name: &str, dns_name: &str) -> Result<&'a str, &'static str> {
    let (mut of_forest, mut plain, mut has_unknown_forest) = (None, None, false);
    for entry in filters
        .split('?')
        .map(str::trim)
        .filter(|it| !it.is_empty())
    {
        let Some((scope, _)) = entry
            .split_once(":(")
            .filter(|it| !it.0.contains(['(', '=']))
        else {
            plain = plain.or(Some(entry));
            continue;
        };
        let filter = entry.get(scope.len() + 1..).unwrap_or_default();
        if let Some(forest) = scope.strip_prefix("FOREST:") {
            if format!(".{dns_name}").ends_with(&format!(".{}", forest.to_lowercase())) {
                of_forest = of_forest.or(Some(filter));
            } else {
                has_unknown_forest = true;
            }
        } else if (scope.strip_prefix("DOM:").unwrap_or(scope)).eq_ignore_ascii_case(name) {
            return Ok(filter);
        }
    }
    if of_forest.is_none() && has_unknown_forest {
        return Err(
            "has a filter for a forest, and the file does not tell whether this domain is in it",
        );
    }
    (of_forest.or(plain)).ok_or("let nobody in, as it has no filter for this domain")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_filter_holds() {
        for (filters, own) in [
            ("a=1", Some("a=1")),
            ("(m:1.2:=cn=a)", Some("(m:1.2:=cn=a)")),
            ("(a=1) ? Lab.example.org:(b=2)", Some("(b=2)")),
            (
                "FOREST:EXAMPLE.ORG:(a=1)?DOM:lab.example.org:(m:1.2:=b)",
                Some("(m:1.2:=b)"),
            ),
            ("(a=1)?FOREST:example.org:(b=2)", Some("(b=2)")),
            ("DOM:other.org:(a=1)?(b=2)", Some("(b=2)")),
            ("(a=1)?FOREST:ample.org:(b=2)", None),
            ("other.org:(a=1)", None),
        ] {
            let name = "lab.example.org";
            assert_eq!(own_filter(filters, name, name).ok(), own, "{filters}");
        }
    }
}
