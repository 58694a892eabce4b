//! How names are spelt, and which are hidden.

use sup_config::ConfigError;
use sup_model::checked::UserName;

use super::differences::QUALIFIED_NAMES;
use super::domain::{Domain, Provider, Schema};
use crate::translation::Translation;

pub fn translate_case(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    const OPTION: &str = "case_sensitive";
    // The AD provider takes `true` as `false`.
    let lowers = match domain.text(OPTION, "true").to_lowercase().as_str() {
        "true" => domain.provider == Provider::Ad,
        "false" => true,
        "preserving" => false,
        _ => {
            return Err(domain
                .cause(OPTION)
                .invalid("must be true, false or preserving"));
        }
    };
    if lowers != (domain.schema == Schema::Ad) {
        out.set("source.lowercase_names", lowers, domain.cause(OPTION));
    }
    Ok(())
}

pub fn translate(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    if let Some(option) = domain.get("override_space") {
        let character: String = option.value.chars().take(1).collect();
        if suits_a_name(&format!("a{character}a")) {
            out.set("accounts.replace_space", character, option);
        } else {
            let why = "is a character that no login name may hold, so names keep their spaces";
            QUALIFIED_NAMES.gap(option, why, out);
        }
    }
    translate_format(domain, out)?;
    for (key, name) in [
        ("accounts.ignore_users", "filter_users"),
        ("accounts.ignore_groups", "filter_groups"),
    ] {
        // The domain's list adds to that of [nss]. SUP never admits root.
        let names = domain.all(name).flat_map(|it| it.list());
        // The file does not tell this domain's NetBIOS name, so any may be it.
        let names = names.map(|it| it.split_once('\\').map_or(it, |(_, name)| name));
        let names = names.map(|it| own_name(it, domain).unwrap_or(it));
        let names: Vec<&str> = names.filter(|it| *it != "root").collect();
        if !names.is_empty() {
            out.set(key, names, domain.cause(name));
        }
    }
    if domain.is_on("ignore_group_members", false)? {
        out.set(
            "accounts.hide_members",
            true,
            domain.cause("ignore_group_members"),
        );
    }
    Ok(())
}

fn translate_format(domain: &Domain, out: &mut Translation) -> Result<(), ConfigError> {
    const SWITCH: &str = "use_fully_qualified_names";
    let switch = domain.is_on(SWITCH, false)?.then(|| domain.cause(SWITCH));
    // Each of these also makes SSSD answer with qualified names.
    let others = ["default_domain_suffix", "domain_resolution_order"].map(|it| domain.get(it));
    let Some(cause) = switch.or(others.into_iter().flatten().next()) else {
        return Ok(());
    };
    let pattern = domain.get("full_name_format");
    let format = (pattern.map_or("%1$s@%2$s", |it| &it.value))
        .replace("%1$s", "%u")
        .replacen("%s", "%u", 1)
        .replacen("%s", &domain.name, 1)
        .replace("%2$s", &domain.name);
    if format == "%u" {
        return Ok(());
    }
    if format.contains("%u") && suits_a_name(&format.replacen("%u", "a", 1)) {
        out.set("accounts.name_format", format, pattern.unwrap_or(cause));
        let text = "puts the domain into names, and under SUP a name without it does not resolve";
        QUALIFIED_NAMES.note(cause, text, out);
    } else {
        let why = "makes names that SUP cannot, so its names have no domain. Set [accounts] \
            name_format, or change the names in sudoers, Slurm and quotas";
        QUALIFIED_NAMES.gap(pattern.unwrap_or(cause), why, out);
    }
    Ok(())
}

fn suits_a_name(text: &str) -> bool {
    UserName::new(text, true).is_ok()
}

/// Takes `NAME@DOMAIN` and `DOMAIN\NAME` apart, into the name and the domain.
pub fn split(entry: &str) -> Option<(&str, &str)> {
    let flat = entry.split_once('\\').map(|(domain, name)| (name, domain));
    flat.or(entry.rsplit_once('@'))
}

/// An entry of a list without its domain, or `None` if it names another domain.
pub fn own_name<'a>(entry: &'a str, domain: &Domain) -> Option<&'a str> {
    let Some((name, named)) = split(entry) else {
        return Some(entry);
    };
    let dns_name = domain.dns_name();
    // The NetBIOS name is not in the file, but is by default the first part of the DNS name.
    let flat_name = dns_name.split('.').next().filter(|_| domain.is_joined());
    let mut own = [domain.name.as_str(), &dns_name]
        .into_iter()
        .chain(flat_name);
    own.any(|it| it.eq_ignore_ascii_case(named)).then_some(name)
}
