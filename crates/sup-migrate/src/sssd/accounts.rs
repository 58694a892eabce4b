//! Ids, names, homes and shells, which must come out as under SSSD for files to keep their owners.

use sup_config::ConfigError;
use sup_model::checked::HomeTemplate;

use super::domain::{Domain, Schema};
use crate::option::Opt;
use crate::translation::{Translation, Weight};

pub fn translate_ids(domain: &mut Domain, out: &mut Translation) -> Result<(), ConfigError> {
    let is_ad_provider = domain.provider.is_one_of(&["ad"]);
    let mapping = domain.take("ldap_id_mapping");
    let maps_sids = mapping.as_ref().map_or(Ok(is_ad_provider), Opt::is_on)?;
    if maps_sids || domain.schema == Schema::Ad {
        let word = if maps_sids { "sid" } else { "attributes" };
        out.set(
            "source.id_mapping",
            word,
            mapping.as_ref().unwrap_or(&domain.provider),
        );
    }
    for key in ["idmap_range_min", "idmap_range_max", "idmap_range_size"] {
        if let Some(bound) = domain.take(&format!("ldap_{key}")).filter(|_| maps_sids) {
            out.set(&format!("source.{key}"), bound.number()?, &bound);
        }
    }
    let first_slice = domain
        .take("ldap_idmap_default_domain_sid")
        .filter(|_| maps_sids);
    out.copy("source.idmap_default_domain_sid", first_slice.as_ref());

    let case = domain.take("case_sensitive");
    let lowers = case
        .as_ref()
        .map_or(is_ad_provider, |it| it.is_one_of(&["false"]));
    if lowers != (domain.schema == Schema::Ad) {
        out.set(
            "source.lowercase_names",
            lowers,
            case.as_ref().unwrap_or(&domain.provider),
        );
    }
    // 1 is SSSD's default, and says nothing about the site's ids.
    if let Some(lowest) = domain.take("min_id")
        && lowest.number()? > 1
    {
        out.set("accounts.min_id", lowest.number()?, &lowest);
    }
    if let Some(highest) = domain.take("max_id").filter(|it| it.value != "0") {
        let why = "hides users with higher ids, which SUP does not do. Add the limit to [source] user_filter";
        out.remark(Weight::AccessGap, &highest, why);
    }
    Ok(())
}

pub fn translate_homes_and_shells(domain: &mut Domain, out: &mut Translation) {
    out.copy("accounts.shell", domain.take("override_shell").as_ref());
    out.copy(
        "accounts.default_shell",
        domain.take("default_shell").as_ref(),
    );
    let substring = domain.take("homedir_substring");
    let (home, fallback) = (
        domain.take("override_homedir"),
        domain.take("fallback_homedir"),
    );
    let Some(option) = home.as_ref().or(fallback.as_ref()) else {
        return;
    };
    let substring = substring.as_ref().map_or("/home", |it| &it.value);
    let Some(template) = home_template(&option.value, &domain.name, substring) else {
        out.remark(
            Weight::Gap,
            option,
            "has a placeholder that SUP lacks. [accounts] home takes only %u",
        );
        return;
    };
    if home.is_some() {
        out.set("accounts.home", template, option);
    } else if template == "/home/%u" {
        // That is SUP's own fallback.
    } else if domain.schema == Schema::Ad {
        // Few AD users have a home of their own, so nearly all had this one.
        out.set("accounts.home", template, option);
        out.remark(
            Weight::Advice,
            option,
            "is now [accounts] home, which also overrides a unixHomeDirectory",
        );
    } else {
        let why =
            "is for users with no home, who now get /home/%u. [accounts] home sets everyone's";
        out.remark(Weight::Gap, option, why);
    }
}

fn home_template(pattern: &str, domain: &str, substring: &str) -> Option<String> {
    let mut template = String::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match (c == '%').then(|| chars.next()) {
            None => template.push(c),
            Some(Some('d')) => template += domain,
            Some(Some('f')) => template += &format!("%u@{domain}"),
            Some(Some('H')) => template += substring,
            Some(other) => template.extend([Some('%'), other].into_iter().flatten()),
        }
    }
    HomeTemplate::new(&template).is_ok().then_some(template)
}
