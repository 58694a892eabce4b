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
const OTHER_MAPS: [&str; 2] = ["group", "netgroup"];

pub struct Map {
    pub name: &'static str,
    pub options: Options,
    file: Arc<Path>,
}

pub struct Maps {
    /// The option `maps`.
    pub listed: Opt,
    /// The map that says how users are read: passwd, if it is listed.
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
        let names = listed.list();
        let known = || USER_MAPS.into_iter().chain(OTHER_MAPS);
        for &name in &names {
            if name == "automount" {
                let why = "lists automount, which SUP does not fetch. Take it out, and keep those maps fresh in another way";
                out.remark(Weight::Gap, &listed, why);
            } else if !known().any(|known| known == name) {
                out.remark(
                    Weight::Gap,
                    &listed,
                    format!("lists `{name}`, which is not a map"),
                );
            }
        }
        let mut maps = (known().filter(|name| names.contains(name)))
            .map(|name| Map::read(name, file, sections));
        let users = match maps.next().transpose()? {
            Some(first) if USER_MAPS.contains(&first.name) => first,
            _ => return Err(listed.invalid("must list passwd, since SUP always reads users")),
        };
        let others = maps.collect::<Result<_, _>>()?;
        Ok(Self {
            listed,
            users,
            others,
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &Map> {
        [&self.users].into_iter().chain(&self.others)
    }

    pub fn get(&self, name: &str) -> Option<&Map> {
        self.all().find(|map| map.name == name)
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
            let why = format!(
                "differs between [{that}] and [{this}], but SUP {once} for both. Make them agree"
            );
            out.remark(weight, about, why);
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
