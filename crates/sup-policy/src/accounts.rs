//! `[accounts]`: the site's rules for names, ids, homes and shells.

use std::fmt;
use std::ops::RangeInclusive;

use sup_config::{ConfigError, Section, Setting};
use sup_model::checked::{AbsolutePath, HomeTemplate, UserName};
use sup_model::findings::{IdField, Problem};
use toml::value::Array;

pub struct Accounts {
    pub min_id: u32,
    pub allow_gids: Vec<u32>,
    pub share_local: Vec<String>,
    pub allow_numeric_names: bool,
    pub default_shell: AbsolutePath,
    /// Overrides the source's.
    pub home: Option<HomeTemplate>,
    /// Overrides the source's.
    pub shell: Option<AbsolutePath>,
    pub ledger: bool,
    pub(crate) id_pool: Option<IdRange>,
    pub(crate) personal_groups: bool,
    pub(crate) names: NamePolicy,
    pub(crate) on_departure: OnDeparture,
    pub(crate) on_id_mismatch: OnIdMismatch,
}

/// What a kind of source changes about `[accounts]`.
#[derive(Clone, Copy)]
pub struct SourceDefaults {
    /// The name of a source that gives out every id itself, which rules `id_pool` out.
    pub ids_come_from: Option<&'static str>,
    /// `on_departure` is `"disable"` unless it is set.
    pub parks_leavers: bool,
}

impl SourceDefaults {
    pub const NONE: Self = Self {
        ids_come_from: None,
        parks_leavers: false,
    };
}

/// Where login names come from. All but the first are given once and then kept.
#[derive(Clone, PartialEq, Eq)]
pub enum NamePolicy {
    Attribute,
    Email,
    FullName,
    PrefixAndUid(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnDeparture {
    Remove,
    Disable,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnIdMismatch {
    Report,
    Adopt,
    Fail,
}

impl NamePolicy {
    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let policies = [
            ("attribute", &Self::Attribute),
            ("email", &Self::Email),
            ("full_name", &Self::FullName),
            ("prefix", &Self::PrefixAndUid(String::new())),
        ];
        let policy = section.choice_or("names", &policies, "attribute")?;
        match (policy, section.get::<String>("name_prefix")?) {
            (Self::PrefixAndUid(_), None) => {
                Err(section.missing("name_prefix", "what comes before the uid, such as \"hpc_\""))
            }
            (Self::PrefixAndUid(_), Some(prefix)) => {
                match UserName::new(&format!("{prefix}{}", u32::MAX), false) {
                    Ok(_) => Ok(Self::PrefixAndUid(prefix)),
                    Err(fault) => {
                        Err(section.invalid("name_prefix", format!("makes a name that {fault}")))
                    }
                }
            }
            (_, Some(_)) => {
                Err(section.invalid("name_prefix", "has no effect without names = \"prefix\""))
            }
            (policy, None) => Ok(policy.clone()),
        }
    }
}

impl Accounts {
    pub fn read(root: &Section<'_>, source: SourceDefaults) -> Result<Self, ConfigError> {
        let keys = [
            "min_id",
            "allow_gids",
            "share_local",
            "allow_numeric_names",
            "default_shell",
            "home",
            "shell",
            "ledger",
            "id_pool",
            "names",
            "name_prefix",
            "personal_groups",
            "on_departure",
            "on_id_mismatch",
        ];
        let section = root.section("accounts", &keys)?;
        let departures = [
            ("remove", OnDeparture::Remove),
            ("disable", OnDeparture::Disable),
        ];
        let mismatches = [
            ("report", OnIdMismatch::Report),
            ("adopt", OnIdMismatch::Adopt),
            ("fail", OnIdMismatch::Fail),
        ];
        if let Some(name) = source.ids_come_from.filter(|_| section.has("id_pool")) {
            let why = format!("cannot be used with {name}, which gives out the ids itself");
            return Err(section.invalid("id_pool", why));
        }
        let ledger = section.get_or("ledger", true)?;
        let departure = if source.parks_leavers && ledger {
            "disable"
        } else {
            "remove"
        };
        let accounts = Self {
            min_id: section.get_or("min_id", 1000)?,
            allow_gids: section.get_or("allow_gids", vec![100])?,
            share_local: section.get_or("share_local", Array::new())?,
            allow_numeric_names: section.get_or("allow_numeric_names", false)?,
            default_shell: section.get_or("default_shell", "/bin/bash")?,
            home: section.get("home")?,
            shell: section.get("shell")?,
            ledger,
            id_pool: section.get("id_pool")?,
            personal_groups: section.get_or("personal_groups", false)?,
            names: NamePolicy::read(&section)?,
            on_departure: section.choice_or("on_departure", &departures, departure)?,
            on_id_mismatch: section.choice_or("on_id_mismatch", &mismatches, "report")?,
        };
        if accounts.allow_gids.contains(&0) {
            return Err(section.invalid("allow_gids", "may never hold 0, which is root's"));
        }
        if accounts
            .id_pool
            .as_ref()
            .is_some_and(|pool| *pool.0.start() < accounts.min_id)
        {
            return Err(section.invalid(
                "id_pool",
                format!("starts below min_id, which is {}", accounts.min_id),
            ));
        }
        let needs_ledger = [
            ("id_pool", accounts.id_pool.is_some()),
            ("names", accounts.names != NamePolicy::Attribute),
            ("on_departure", accounts.on_departure != OnDeparture::Remove),
            (
                "on_id_mismatch",
                accounts.on_id_mismatch != OnIdMismatch::Report,
            ),
        ];
        match needs_ledger
            .iter()
            .find(|(_, needs)| *needs && !accounts.ledger)
        {
            Some((key, _)) => Err(section.invalid(key, "needs the ledger. Remove ledger = false")),
            None => Ok(accounts),
        }
    }

    pub fn gives_ids_or_names(&self) -> bool {
        self.id_pool.is_some() || self.names != NamePolicy::Attribute
    }

    pub fn is_in_pool(&self, id: u32) -> bool {
        self.id_pool
            .as_ref()
            .is_some_and(|pool| pool.0.contains(&id))
    }

    pub fn shares(&self, name: &str) -> bool {
        self.share_local.iter().any(|shared| shared == name)
    }

    pub fn check_min_id(&self, field: IdField, id: u32) -> Result<(), Problem> {
        let min_id = self.min_id;
        if id < min_id && !(field == IdField::Gid && self.allow_gids.contains(&id)) {
            return Err(Problem::BelowMinId { field, id, min_id });
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdRange(pub RangeInclusive<u32>);

impl Setting for IdRange {
    const EXPECTED: &'static str = "a range of ids in quotes, such as \"200000-999999\"";

    fn read(value: &toml::Value) -> Result<Self, String> {
        let range = Self::text(value)?
            .split_once('-')
            .and_then(|(first, last)| Some(first.trim().parse().ok()?..=last.trim().parse().ok()?));
        range
            .filter(|range| !range.is_empty())
            .map(Self)
            .ok_or_else(Self::mismatch)
    }
}

impl fmt::Display for IdRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0.start(), self.0.end())
    }
}
