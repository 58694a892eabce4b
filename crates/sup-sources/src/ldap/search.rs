//! Where each kind of entry is looked for.

use ldap3::Scope;
use sup_config::{ConfigError, Section, Setting};
use sup_net::ldap::{self, Search};
use toml::Value;

use super::preset::Preset;
use super::schema::Schema;
use super::vendors::freeipa;

pub fn users(section: &Section<'_>, schema: &Schema) -> Result<Search, ConfigError> {
    let bases = required_bases(section, "user_base", schema.preset, freeipa::USERS)?;
    if bases.is_empty() {
        return Err(section.invalid("user_base", "must hold at least one DN"));
    }
    read(section, "user", bases, &schema.user_filter())
}

pub fn groups(section: &Section<'_>, schema: &Schema) -> Result<Search, ConfigError> {
    let bases = required_bases(section, "group_base", schema.preset, freeipa::GROUPS)?;
    read(section, "group", bases, schema.preset.group_filter())
}

pub fn netgroups(section: &Section<'_>, schema: &Schema) -> Result<Search, ConfigError> {
    let is_wanted = matches!(schema.preset, Preset::Rfc2307 | Preset::FreeIpa)
        || section.has("netgroup_filter");
    let base = default_base(section, schema.preset, freeipa::NETGROUPS)?;
    let usual = Vec::from_iter(base.filter(|_| is_wanted));
    // Its compat tree can be turned off.
    let base_may_be_missing = schema.preset == Preset::FreeIpa && !section.has("netgroup_base");
    let bases = if base_may_be_missing {
        section.get_or_imply("netgroup_base", usual)?
    } else {
        section.get_or("netgroup_base", usual)?
    };
    Ok(Search {
        base_may_be_missing,
        ..read(section, "netgroup", bases, "(objectClass=nisNetgroup)")?
    })
}

fn read(
    section: &Section<'_>,
    map: &str,
    bases: Vec<String>,
    default_filter: &str,
) -> Result<Search, ConfigError> {
    let scopes = [
        ("sub", Scope::Subtree),
        ("one", Scope::OneLevel),
        ("base", Scope::Base),
    ];
    // A wrong word is reported under the key that holds it, not one that inherits it.
    section.choice("scope", &scopes)?;
    let shared_scope: String = section.get_or("scope", "sub")?;
    let Filter(filter) = section.get_or(&format!("{map}_filter"), default_filter)?;
    Ok(Search {
        bases,
        scope: section.choice_or(&format!("{map}_scope"), &scopes, &shared_scope)?,
        filter,
        base_may_be_missing: false,
        ignores: freeipa::is_stray,
    })
}

fn required_bases(
    section: &Section<'_>,
    key: &str,
    preset: Preset,
    freeipa_container: &str,
) -> Result<Vec<String>, ConfigError> {
    if let Some(bases) = section.get(key)? {
        return Ok(bases);
    }
    let expected = "the DN to search under, such as \"dc=example,dc=org\"";
    let base = default_base(section, preset, freeipa_container)?;
    section.get_or(key, base.ok_or_else(|| section.missing("base", expected))?)
}

fn default_base(
    section: &Section<'_>,
    preset: Preset,
    freeipa_container: &str,
) -> Result<Option<String>, ConfigError> {
    Ok(section.get::<String>("base")?.map(|base| match preset {
        Preset::FreeIpa => freeipa::place(freeipa_container, &base),
        _ => base,
    }))
}

struct Filter(String);

impl Setting for Filter {
    const EXPECTED: &'static str =
        "an LDAP filter, such as \"(objectClass=posixAccount)\", at most 100 brackets deep";

    fn read(value: &Value) -> Result<Self, String> {
        let filter = Self::text(value)?.trim();
        ldap::filter(filter).ok_or_else(Self::mismatch)?;
        Ok(Self(filter.into()))
    }
}
