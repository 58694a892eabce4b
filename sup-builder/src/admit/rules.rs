//! `[accounts]`: the site's rules for names, ids, homes and shells.

use toml::value::Array;

use super::pool::IdRange;
use crate::checked::{AbsolutePath, HomeTemplate, UserName};
use crate::config::{ConfigError, Section};
use crate::findings::{IdField, Problem};
use crate::source::waldur;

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
    pub(super) id_pool: Option<IdRange>,
    pub(super) personal_groups: bool,
    pub(super) names: NamePolicy,
    pub(super) on_departure: OnDeparture,
    pub(super) on_id_mismatch: OnIdMismatch,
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
    pub fn read(root: &Section<'_>) -> Result<Self, ConfigError> {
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
        let source = root.unchecked_section("source")?.get::<String>("type")?;
        let is_waldur = source.as_deref() == Some(waldur::TYPE);
        if is_waldur && section.has("id_pool") {
            return Err(section.invalid(
                "id_pool",
                "cannot be used with Waldur, which gives out the ids itself",
            ));
        }
        let ledger = section.get_or("ledger", true)?;
        let departure = if is_waldur && ledger {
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
