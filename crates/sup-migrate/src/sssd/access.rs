//! Who may log in. A rule that SUP lacks closes the door, rather than leave it open.

use super::domain::{Domain, Schema};
use crate::option::Opt;
use crate::translation::{Translation, Weight};

const REMEDY: &str = "Put those who may log in into a group, and name it in [access] login";

/// Returns a filter that users must pass, if the rule is one.
pub fn translate(domain: &mut Domain, out: &mut Translation) -> Option<Opt> {
    if let Some(hidden) = domain
        .take("filter_users")
        .filter(|it| it.list().iter().any(|name| *name != "root"))
    {
        close(
            &hidden,
            "hides single users. SUP leaves out only those with a local account",
            out,
        );
    }
    let provider = domain.take("access_provider");
    let Some(provider) = provider.filter(|it| !it.is_one_of(&["permit"])) else {
        if let Some(groups) = domain.options.get("simple_allow_groups") {
            let advice = "had no effect without access_provider = simple, and has now";
            out.remark(Weight::Advice, groups, advice);
        }
        translate_simple(domain, out);
        return None;
    };
    let filter = match provider.value.to_lowercase().as_str() {
        "ldap" => translate_ldap(domain, &provider, out),
        "ad" => translate_ad(domain, &provider, out),
        other => {
            match other {
                "simple" => translate_simple(domain, out),
                "deny" => allow(Vec::new(), &provider, out),
                _ => close(
                    &provider,
                    "applies rules that SUP cannot read, such as FreeIPA's HBAC",
                    out,
                ),
            }
            None
        }
    }?;
    let advice =
        "is now part of [source] user_filter, so those whom it keeps out no longer resolve";
    out.remark(Weight::Advice, &filter, advice);
    Some(filter)
}

fn close(rule: &Opt, why: &str, out: &mut Translation) {
    out.remark(Weight::AccessGap, rule, format!("{why}. {REMEDY}"));
}

fn allow(groups: Vec<&str>, rule: &Opt, out: &mut Translation) {
    out.set("access.login", groups, rule);
    // Under SSSD the others resolve too.
    out.set("access.others", "park", rule);
}

fn translate_simple(domain: &mut Domain, out: &mut Translation) {
    for denial in ["simple_deny_users", "simple_deny_groups"] {
        if let Some(denial) = domain.take(denial) {
            close(
                &denial,
                "keeps people out, and SUP only has lists that let in",
                out,
            );
        }
    }
    let groups = domain.take("simple_allow_groups");
    if let Some(groups) = &groups {
        let names = groups
            .list()
            .into_iter()
            .map(|name| unqualified(name, domain));
        allow(names.collect(), groups, out);
    }
    match (domain.take("simple_allow_users"), groups) {
        (Some(users), None) => close(&users, "names single users, and SUP grants by group", out),
        (Some(users), Some(_)) => {
            let why =
                "names single users, who cannot log in until they join a group of [access] login";
            out.remark(Weight::Gap, &users, why);
        }
        (None, _) => {}
    }
}

/// Another domain's group keeps its suffix, so that a namesake in this one gains nothing.
fn unqualified<'a>(group: &'a str, domain: &Domain) -> &'a str {
    let is_own = |suffix: &str| {
        [&domain.name, &domain.dns_name()]
            .iter()
            .any(|it| it.eq_ignore_ascii_case(suffix))
    };
    match group.rsplit_once('@') {
        Some((name, suffix)) if is_own(suffix) => name,
        _ => group,
    }
}

fn translate_ldap(domain: &mut Domain, provider: &Opt, out: &mut Translation) -> Option<Opt> {
    let order = (domain.take("ldap_access_order"))
        .unwrap_or_else(|| Opt::new(&provider.name, "filter", &provider.place));
    let (filter, policy) = (
        domain.take("ldap_access_filter"),
        domain.take("ldap_account_expire_policy"),
    );
    let parked_by_sup: &[&str] = match domain.schema {
        Schema::Rfc2307 => &["shadow"],
        Schema::Ad => &["ad"],
        Schema::Ipa => &["ipa", "rhds", "389ds"],
    };
    let mut condition = None;
    for rule in order.list() {
        match rule.to_lowercase().as_str() {
            "filter" if filter.is_some() => condition.clone_from(&filter),
            "filter" => close(
                &order,
                "lets nobody in, as ldap_access_filter is not set",
                out,
            ),
            "expire"
                if policy
                    .as_ref()
                    .is_some_and(|it| it.is_one_of(parked_by_sup)) => {}
            "pwd_expire_policy_warn" => {}
            _ => close(
                &order,
                &format!("has the check `{rule}`, which SUP cannot make"),
                out,
            ),
        }
    }
    condition
}

fn translate_ad(domain: &mut Domain, provider: &Opt, out: &mut Translation) -> Option<Opt> {
    let policies = domain.take("ad_gpo_access_control");
    if !policies
        .as_ref()
        .is_some_and(|it| it.is_one_of(&["disabled", "permissive"]))
    {
        close(
            policies.as_ref().unwrap_or(provider),
            "enforces group policies, which SUP cannot read",
            out,
        );
    }
    let filter = domain.take("ad_access_filter")?;
    if !filter.value.starts_with('(') || filter.value.contains('?') {
        close(&filter, "is not one plain filter for all domains", out);
        return None;
    }
    Some(filter)
}
