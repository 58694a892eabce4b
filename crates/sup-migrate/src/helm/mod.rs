//! The `nsscache` values of SUNK's `slurm` chart: an nsscache.conf in YAML, over the chart's defaults.

mod yaml;

use std::path::Path;
use std::sync::Arc;

use sup_config::{ConfigError, Place};

use crate::ini::Sections;
use crate::nsscache::{self, Author, DEFAULT_SECTION};
use crate::option::{Opt, Options};
use crate::translation::{Translation, Weight};
use yaml::{Field, Mapping, Node};

const CHART_DEFAULTS: [(&str, &str); 5] = [
    ("source", "scim"),
    ("maps", "passwd, shadow, group, sshkey"),
    ("files_dir", "/etc/nsscache"),
    ("scim_users_parameters", "filter=active eq \"true\""),
    ("scim_groups_parameters", "excludeInactiveUsers=true"),
];
const CHART_HOME: &str = "/mnt/home/%%u";
const HOME_OPTIONS: [&str; 2] = ["scim_override_home_directory", "ldap_override_home_dir"];
const SHELL_OPTIONS: [&str; 2] = ["scim_default_shell", "ldap_default_shell"];

pub fn is_sign(line: &str) -> bool {
    let keys = [
        "nsscache:",
        "directoryService:",
        "\"nsscache\":",
        "'nsscache':",
    ];
    keys.iter()
        .any(|key| line.starts_with(key) || (line.starts_with('{') && line.contains(key)))
}

pub fn translate(file: &Arc<Path>, text: &str) -> Result<Translation, ConfigError> {
    let documents = yaml::parse(file, text)?;
    let (place, values) = (documents.iter().find_map(|it| find_values(it, 2))).ok_or_else(|| ConfigError::Malformed {
        place: Place::new(file, None),
        why: "these values set nothing under `nsscache`. For a cluster on SSSD, migrate the sssd.conf of a login pod".into(),
    })?;
    let mut sections = read_sections(values)?;
    let defaults = sections.entry(DEFAULT_SECTION.into()).or_default();
    for (name, value) in CHART_DEFAULTS {
        defaults
            .entry(name.into())
            .or_insert_with(|| Opt::new(name, value, place));
    }
    let is_scim = defaults.get("source").is_some_and(|it| it.value == "scim");
    let home = option(values, "overrideHomeDirectory")?;
    let home = home.unwrap_or_else(|| Opt::new("overrideHomeDirectory", CHART_HOME, place));
    fill(defaults, HOME_OPTIONS, &home);
    if let Some(shell) = option(values, "defaultShell")? {
        fill(defaults, SHELL_OPTIONS, &shell);
    }
    let groups = option(values, "groups")?.filter(|it| !it.list().is_empty());
    if let Some(groups) = &groups {
        sections
            .values_mut()
            .for_each(|options| choose_groups(options, groups));
    }

    let mut out = nsscache::translate_sections(file, &sections, Author::Chart)?;
    // With SCIM the parameters make that choice.
    if let Some(groups) = groups.as_ref().filter(|_| !is_scim) {
        out.set("access.login", groups.list(), groups);
    }
    if let Some(sudo) = option(values, "sudoGroups")?.filter(|it| !it.list().is_empty()) {
        out.set("access.sudo", sudo.list(), &sudo);
    }
    translate_provisioning(values, place, &mut out)?;
    remark_on_the_rest(values, &mut out);
    Ok(out)
}

/// Only where it is written out, since the other nodes that take this file have no use for it.
fn translate_provisioning(
    values: &Mapping,
    place: &Place,
    out: &mut Translation,
) -> Result<(), ConfigError> {
    const KEY: &str = "slurmUserProvisioning";
    let Some(provisioning) = mapping(values, KEY)? else {
        return Ok(());
    };
    if !option(provisioning, "enabled")?.map_or(Ok(true), |it| it.is_on())? {
        return Ok(());
    }
    let default = Opt::new(KEY, "cw-sup", values.get(KEY).map_or(place, |it| &it.place));
    let account = option(provisioning, "defaultSlurmAccount")?.unwrap_or(default);
    out.set("target.slurm.default_account", &*account.value, &account);
    out.set("target.slurm.adopt", vec![&*account.value], &account);
    out.remark(
        Weight::Advice,
        &account,
        "is for the controller. Leave [target.slurm] out on other nodes",
    );
    Ok(())
}

/// At the top, or under the name that an umbrella chart has for this one.
fn find_values(node: &Node, levels: usize) -> Option<(&Place, &Mapping)> {
    let Node::Mapping(mapping) = node else {
        return None;
    };
    if let Some(Field { place, node }) = mapping.get("nsscache")
        && let Node::Mapping(values) = &**node
    {
        return Some((place, values));
    }
    let levels = levels.checked_sub(1)?;
    mapping
        .values()
        .find_map(|field| find_values(&field.node, levels))
}

fn read_sections(values: &Mapping) -> Result<Sections, ConfigError> {
    let mut sections = Sections::new();
    let Some(config) = mapping(values, "nsscacheConfig")? else {
        return Ok(sections);
    };
    for name in config.keys() {
        let Some(fields) = mapping(config, name)? else {
            continue;
        };
        let is_default = name.eq_ignore_ascii_case(DEFAULT_SECTION);
        let section = sections
            .entry(if is_default { DEFAULT_SECTION } else { name }.into())
            .or_default();
        for key in fields.keys() {
            section.extend(option(fields, key)?.map(|it| (key.to_lowercase(), it)));
        }
    }
    Ok(sections)
}

fn mapping<'a>(parent: &'a Mapping, key: &str) -> Result<Option<&'a Mapping>, ConfigError> {
    match parent.get(key).map(|field| (&field.place, &*field.node)) {
        None | Some((_, Node::Null)) => Ok(None),
        Some((_, Node::Mapping(inner))) => Ok(Some(inner)),
        Some((place, _)) => {
            Err(Opt::new(key, "", place).invalid("must hold keys and their values"))
        }
    }
}

/// A null is not set, and a list becomes nsscache's list with commas.
fn option(parent: &Mapping, key: &str) -> Result<Option<Opt>, ConfigError> {
    let Some(Field { place, node }) = parent.get(key) else {
        return Ok(None);
    };
    let text = |node: &Node| match node {
        Node::Text(text) => Ok(text.trim().to_owned()),
        _ => Err(Opt::new(key, "", place).invalid("must be text, or a list of texts")),
    };
    let value = match &**node {
        Node::Null => return Ok(None),
        Node::List(items) => (items
            .iter()
            .map(|it| text(it))
            .collect::<Result<Vec<_>, _>>()?)
        .join(","),
        single => text(single)?,
    };
    Ok(Some(Opt::new(key, &value, place)))
}

fn fill(defaults: &mut Options, names: [&str; 2], from: &Opt) {
    for name in names {
        defaults
            .entry(name.into())
            .or_insert_with(|| Opt::new(name, &from.value, &from.place));
    }
}

/// The value `groups` takes the place of any list in the parameters.
fn choose_groups(options: &mut Options, groups: &Opt) {
    for (option, parameter) in [
        ("scim_users_parameters", "groups="),
        ("scim_groups_parameters", "includeVirtualUserGroups="),
    ] {
        if let Some(option) = options.get_mut(option) {
            let chosen = format!("{parameter}{}", groups.list().join(","));
            let terms = option.value.trim_start_matches('?').split('&');
            let kept = terms.filter(|term| !term.is_empty() && !term.starts_with(parameter));
            option.value = kept.chain([chosen.as_str()]).collect::<Vec<_>>().join("&");
        }
    }
}

fn remark_on_the_rest(values: &Mapping, out: &mut Translation) {
    for (key, field) in values
        .iter()
        .filter(|(_, field)| !matches!(*field.node, Node::Null))
    {
        let (weight, text) = match key.as_str() {
            "enabled"
            | "nsscacheConfig"
            | "groups"
            | "sudoGroups"
            | "slurmUserProvisioning"
            | "defaultShell"
            | "overrideHomeDirectory" => continue,
            "existingSecret" => (
                Weight::Advice,
                "is a Kubernetes Secret. Pass its value in the variable, or the file, that [source] names",
            ),
            "fetchInterval" | "cronJobSchedule" => (
                Weight::Gap,
                "is a schedule. Run `sup-builder sync` as often",
            ),
            "nsswitchConfig" => (
                Weight::Gap,
                "sets nsswitch.conf. Keep `cache` there, or change it to `sup`",
            ),
            _ => (Weight::Gap, "has no counterpart in sup.toml"),
        };
        out.remark(weight, &Opt::new(key, "", &field.place), text);
    }
}
