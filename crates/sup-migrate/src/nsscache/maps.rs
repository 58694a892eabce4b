//! Each map's options: those of its section over those of `[DEFAULT]`.

use std::path::Path;
use std::sync::Arc;

use sup_config::{ConfigError, Place};

use super::values;
use crate::ini::Sections;
use crate::option::{Opt, Options, is_on};
use crate::translation::{Translation, Weight};

pub const DEFAULT_SECTION: &str = "DEFAULT";

/// The maps that SUP makes from its one read of the users.
const USER_MAPS: [&str; 3] = ["passwd", "shadow", "sshkey"];
const OTHER_MAPS: [&str; 3] = ["group", "netgroup", "automount"];
/// The options by which a map can hold fewer users than another.
#[rustfmt::skip]
const CHOICE_OF_USERS: [&str; 5] = [
    "ldap_base", "ldap_scope", "ldap_filter", "scim_users_endpoint", "scim_users_parameters",
];

/// Who filled in the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    Site,
    /// SUNK's chart, which supplies the SCIM paths that the site leaves out, and runs on another host.
    Chart,
}

pub struct Map {
    pub name: &'static str,
    pub options: Options,
    file: Arc<Path>,
}

pub struct Maps {
    /// The option `maps`.
    pub listed: Opt,
    /// Those of them that SUP makes, in their order.
    pub names: Vec<String>,
    /// The map that says how users are read, which SUP always does. It need not be listed.
    pub users: Map,
    others: Vec<Map>,
}

impl Map {
    fn read(
        name: &'static str,
        file: &Arc<Path>,
        sections: &Sections,
    ) -> Result<Self, ConfigError> {
        let layers = [DEFAULT_SECTION, name].map(|section| sections.get(section).cloned());
        let raw: Options = layers.into_iter().flatten().flatten().collect();
        Ok(Self {
            name,
            options: values::resolve_all(&raw)?,
            file: Arc::clone(file),
        })
    }

    /// For users that no map lists, whom SUP must read from where the other maps are.
    fn take_server_of(&mut self, other: &Self) {
        let is_own = |name: &str| {
            name.starts_with("scim_path_")
                || ["ldap_base", "ldap_filter", "ldap_scope", "ldap_uidattr"].contains(&name)
        };
        let shared = other.options.iter().filter(|(name, _)| !is_own(name));
        self.options
            .extend(shared.map(|(name, it)| (name.clone(), it.clone())));
    }

    /// An empty option counts as one that is not set.
    pub fn get(&self, option: &str) -> Option<&Opt> {
        self.options.get(option).filter(|it| !it.value.is_empty())
    }

    pub fn text(&self, option: &str) -> Option<&str> {
        self.get(option).map(|it| it.value.as_str())
    }

    /// The option, if it is set and switched on.
    pub fn switch(&self, option: &str) -> Result<Option<&Opt>, ConfigError> {
        let option = self.get(option);
        Ok(if is_on(option)? { option } else { None })
    }

    pub fn require(&self, option: &str) -> Result<&Opt, ConfigError> {
        self.get(option).ok_or_else(|| ConfigError::Invalid {
            place: Place::new(&self.file, None),
            key: option.into(),
            why: format!("is missing; set it in [DEFAULT] or [{}]", self.name),
        })
    }
}

impl Maps {
    pub fn read(
        file: &Arc<Path>,
        sections: &Sections,
        out: &mut Translation,
    ) -> Result<Self, ConfigError> {
        let defaults = Map::read(DEFAULT_SECTION, file, sections)?;
        let listed = defaults
            .get("maps")
            .cloned()
            .ok_or_else(|| ConfigError::Missing {
                place: Place::new(file, None),
                key: "maps".into(),
                expected: "a list such as passwd, group, shadow in [DEFAULT]".into(),
            })?;
        let mut names = listed.list();
        if names.contains(&"automount")
            && let Some(why) = bars_automount(file, sections)?
        {
            let why = format!(
                "lists automount, {why}. SUP leaves those files as they are, so keep them fresh in another way"
            );
            out.remark(Weight::Omission, &listed, why);
            names.retain(|it| *it != "automount");
        }
        let known = || USER_MAPS.into_iter().chain(OTHER_MAPS);
        for &name in &names {
            if !known().any(|known| known == name) {
                out.remark(
                    Weight::Gap,
                    &listed,
                    format!("lists `{name}`, which is not a map"),
                );
            }
        }
        let names = names
            .into_iter()
            .filter(|name| known().any(|it| it == *name));
        let names = Vec::from_iter(names.map(String::from));
        if names.is_empty() {
            return Err(listed.invalid(
                "must list passwd, group, shadow, sshkey, netgroup or, from LDAP, automount",
            ));
        }
        let is_listed = |name: &&str| names.iter().any(|it| it == name);
        // Only [passwd] says where a SCIM user's ids are.
        let has_paths = sections.contains_key("passwd") && defaults.text("source") == Some("scim");
        let first = USER_MAPS.into_iter().find(is_listed).filter(|_| !has_paths);
        let mut users = Map::read(first.unwrap_or("passwd"), file, sections)?;
        let others = known().filter(|name| is_listed(name) && *name != users.name);
        let others = others.map(|name| Map::read(name, file, sections));
        let others: Vec<Map> = others.collect::<Result<_, _>>()?;
        if let Some(other) = others.first().filter(|_| !is_listed(&users.name)) {
            users.take_server_of(other);
        }
        Ok(Self {
            others,
            listed,
            names,
            users,
        })
    }

    /// The listed maps.
    pub fn all(&self) -> impl Iterator<Item = &Map> {
        let maps = [&self.users].into_iter().chain(&self.others);
        maps.filter(|map| self.names.iter().any(|name| name == map.name))
    }

    pub fn get(&self, name: &str) -> Option<&Map> {
        self.all().find(|map| map.name == name)
    }

    pub fn lists_users(&self) -> bool {
        self.get(self.users.name).is_some()
    }

    /// shadow and sshkey, which SUP fills from the users that it has read for passwd.
    pub fn other_user_maps(&self) -> impl Iterator<Item = &Map> {
        (self.others.iter()).filter(|map| USER_MAPS.contains(&map.name))
    }

    /// Remarks on each of these options that a map has otherwise than the users' map.
    pub fn require_same_everywhere(&self, options: &[&str], out: &mut Translation) {
        for map in &self.others {
            for option in options
                .iter()
                .filter(|it| map.text(it) != self.users.text(it))
            {
                self.disagree(map, option, out);
            }
        }
    }

    pub fn disagree(&self, map: &Map, option: &str, out: &mut Translation) {
        let (weight, once) = match USER_MAPS.contains(&map.name) {
            true => (Weight::AccessGap, "reads users once"),
            false => (Weight::Gap, "has one such setting"),
        };
        if let Some(about) = map.options.get(option).or(self.users.get(option)) {
            let (this, that) = (map.name, self.users.name);
            let mut why =
                format!("differs between [{that}] and [{this}], but SUP {once} for both. ");
            if weight == Weight::AccessGap && CHOICE_OF_USERS.contains(&option) {
                let gain = if this == "sshkey" {
                    "keys"
                } else {
                    "passwords"
                };
                why += &format!(
                    "Narrow [{that}] to match. Widening [{this}] would give the others working {gain}"
                );
                if option == "ldap_filter" {
                    why += ", unless you first put its condition in [source] access_filter, which parks them";
                }
            } else {
                why += "Make them agree";
            }
            out.remark(weight, about, why);
        }
    }

    /// nsscache knows only `%u` in a home.
    pub fn translate_home(&self, option: &str, out: &mut Translation) {
        if let Some(home) = self.users.get(option) {
            let parts = Vec::from_iter(home.value.split("%u").map(|it| it.replace('%', "%%")));
            out.set("accounts.home", parts.join("%u"), home);
        }
    }

    /// Sets `key` to the longest of the maps' times.
    pub fn translate_time(
        &self,
        option: &str,
        key: &str,
        out: &mut Translation,
    ) -> Result<(), ConfigError> {
        if let Some(longest) = self.greatest(option)
            && let Some(time) = longest.time()?
        {
            out.set(key, time, longest);
        }
        Ok(())
    }

    pub fn translate_retries(
        &self,
        source: &str,
        out: &mut Translation,
    ) -> Result<(), ConfigError> {
        if let Some(attempts) = self.greatest(&format!("{source}_retry_max")) {
            out.set("source.retries", attempts.number()?.max(1) - 1, attempts);
        }
        if let Some(delay) = self.greatest(&format!("{source}_retry_delay")) {
            // SUP has no time of zero.
            out.set(
                "source.retry_delay",
                delay.time()?.unwrap_or("1ms".into()),
                delay,
            );
        }
        Ok(())
    }

    /// One that is not a number comes out on top, to be reported.
    fn greatest(&self, option: &str) -> Option<&Opt> {
        let size = |it: &Opt| it.value.parse().unwrap_or(f64::INFINITY);
        (self.all().filter_map(|map| map.get(option))).max_by(|a, b| size(a).total_cmp(&size(b)))
    }
}

/// Why SUP cannot make that map as nsscache does, if it cannot.
fn bars_automount(
    file: &Arc<Path>,
    sections: &Sections,
) -> Result<Option<&'static str>, ConfigError> {
    let (map, users) = (
        Map::read("automount", file, sections)?,
        Map::read("passwd", file, sections)?,
    );
    let differs = |option: &str| map.text(option) != users.text(option);
    let prefix = sections.get("suffix").and_then(|it| it.get("prefix"));
    Ok(if map.text("source") != Some("ldap") {
        Some("which SUP reads only from LDAP")
    } else if ["source", "ldap_uri", "ldap_bind_dn"]
        .into_iter()
        .any(differs)
    {
        Some("which has another server or bind than the users")
    } else {
        let rewrites = prefix.is_some_and(|it| !it.value.trim_matches(['"', '\'']).is_empty());
        rewrites.then_some("whose locations [suffix] rewrites")
    })
}
