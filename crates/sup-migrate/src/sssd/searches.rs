//! Where users, groups and netgroups are found, and how deep groups nest.

use sup_config::ConfigError;

use super::differences::NESTING;
use super::domain::{Domain, Provider, Schema};
use super::ids;
use crate::filter;
use crate::option::Opt;
use crate::translation::{Translation, Weight};

const USER_BASE: &str = "ldap_user_search_base";
const GROUP_BASE: &str = "ldap_group_search_base";

pub fn translate(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    // SUP reads `base?scope?filter` as SSSD does.
    match domain.get("ldap_search_base") {
        Some(base) => out.copy("source.base", Some(base)),
        None => out.set("source.base", default_base(domain), &domain.id_provider),
    }
    out.copy("source.user_base", domain.get(USER_BASE));
    out.copy("source.group_base", domain.get(GROUP_BASE));
    let netgroups = domain.get("ldap_netgroup_search_base");
    out.copy("source.netgroup_base", netgroups);
    // SSSD takes a missing base as empty. Beside those two, the general one serves only netgroups.
    let others = (domain.get(USER_BASE).and(domain.get(GROUP_BASE)))
        .filter(|_| matches!(domain.schema, Schema::Rfc2307 | Schema::Rfc2307bis));
    if let Some(cause) = netgroups.or(others) {
        out.set("source.optional_bases", vec!["netgroup"], cause);
    }
    translate_user_filter(domain, out)?;
    translate_group_filter(domain, out)?;
    if let Some(class) = domain.get("ldap_netgroup_object_class") {
        out.set("source.netgroup_filter", of_class(&class.value), class);
    }
    translate_nesting(domain, out)
}

pub fn default_base(domain: &Domain) -> String {
    let realm = domain
        .get("krb5_realm")
        .filter(|_| domain.provider == Provider::Ipa);
    let dns_name = realm.map_or(domain.dns_name(), |it| it.value.to_lowercase());
    if domain.is_joined() {
        return format!("dc={}", dns_name.replace('.', ",dc="));
    }
    let (Some(users), Some(_)) = (domain.get(USER_BASE), domain.get(GROUP_BASE)) else {
        return "auto".into();
    };
    // Only netgroups need it, and a server that names no default base must not fail the sync.
    let dn = users.value.split('?').next().unwrap_or_default();
    let suffix = dn
        .to_ascii_lowercase()
        .find("dc=")
        .and_then(|at| dn.get(at..));
    suffix.unwrap_or(dn).trim().into()
}

fn translate_user_filter(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    const CLASS: &str = "ldap_user_object_class";
    let usual = if domain.schema == Schema::Ad {
        "user"
    } else {
        "posixAccount"
    };
    let class = domain.text(CLASS, usual);
    let mut terms = vec![of_class(class)];
    // To SSSD an entry without its ids is no user. posixAccount requires the usual attributes.
    if !domain.maps_sids()? {
        let gid = ("ldap_user_gid_number", "gidNumber");
        let gid = (!ids::gives_everyone_a_private_group(domain)).then_some(gid);
        for (option, usual) in [("ldap_user_uid_number", "uidNumber")]
            .into_iter()
            .chain(gid)
        {
            let attribute = domain.text(option, usual);
            if !(class.eq_ignore_ascii_case("posixAccount") && attribute == usual) {
                terms.push(format!("({attribute}=*)"));
            }
        }
    }
    let extra = extra_filter(domain, "ldap_user_search_filter", USER_BASE, out);
    terms.extend(extra.map(|it| filter::tidy(&it.value)));
    if domain.schema == Schema::Ad || terms != [of_class("posixAccount")] {
        let cause = extra.unwrap_or(domain.cause(CLASS));
        out.set("source.user_filter", filter::all_of(&terms), cause);
    }
    Ok(())
}

/// Always written, since SUP's own filter takes more classes, and so would give more memberships.
fn translate_group_filter(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    const CLASS: &str = "ldap_group_object_class";
    let (usual, usual_other) = match (domain.provider, domain.schema) {
        (Provider::Ipa, _) => ("ipaUserGroup", Some("posixGroup")),
        (_, Schema::Ad) => ("group", None),
        _ => ("posixGroup", None),
    };
    let class = of_class(domain.text(CLASS, usual));
    let other = domain.get("ldap_group_object_class_alt");
    let mut terms = vec![match other.map(|it| it.value.as_str()).or(usual_other) {
        Some(other) => format!("(|{class}{})", of_class(other)),
        None => class,
    }];
    // Where groups do not nest, SSSD asks for none that lacks a gid, so its name decides no login.
    let lists = ["simple_allow_groups", "simple_deny_groups"];
    if domain.schema == Schema::Rfc2307
        && domain
            .get("access_provider")
            .is_some_and(|it| it.is_one_of(&["simple"]))
        && lists.iter().any(|it| domain.get(it).is_some())
        && !domain.maps_sids()?
    {
        terms.push(format!(
            "({}=*)",
            domain.text("ldap_group_gid_number", "gidNumber")
        ));
    }
    let extra = extra_filter(domain, "ldap_group_search_filter", GROUP_BASE, out);
    terms.extend(extra.map(|it| filter::tidy(&it.value)));
    let cause = extra.unwrap_or(domain.cause(CLASS));
    out.set("source.group_filter", filter::all_of(&terms), cause);
    Ok(())
}

pub fn of_class(class: &str) -> String {
    format!("(objectClass={class})")
}

fn extra_filter<'d>(
    domain: &'d Domain,
    name: &'static str,
    base: &'static str,
    out: &mut Translation,
) -> Option<&'d Opt> {
    let filter = domain.get(name)?;
    let base = domain.get(base).or(domain.get("ldap_search_base"));
    if base.is_some_and(|it| it.value.contains('?')) {
        let advice = "had no effect beside a base of the form DN?SCOPE?FILTER, and is left out";
        out.remark(Weight::Advice, filter, advice);
        return None;
    }
    Some(filter)
}

fn translate_nesting(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    const OPTION: &str = "ldap_group_nesting_level";
    let cause = domain.cause(OPTION);
    let depth = domain.get(OPTION).map_or(Ok(2), Opt::number)?;
    if domain.uses_token_groups()? || domain.schema == Schema::Ipa {
        let text = "gave `id` and logins nested groups of any depth, as the server lists them all. \
            Under SUP `getent group` has every depth too";
        NESTING.note(cause, text, out);
    } else if domain.schema == Schema::Rfc2307 {
        out.set("accounts.group_nesting", 0, cause);
    } else {
        out.set("accounts.group_nesting", depth, cause);
        let text = format!(
            "nests groups {depth} deep. SSSD also shows deeper members that it has cached. \
            Under SUP a login group also admits those whose primary group is nested in it"
        );
        NESTING.note(cause, &text, out);
    }
    Ok(())
}
