//! `[accounts]`: the site's rules for names, ids, homes and shells.

use std::fmt;
use std::ops::RangeInclusive;

use serde::Deserialize;
use sup_config::{ConfigError, Lazy, Section};
use sup_model::checked::{AbsolutePath, HomeTemplate, UserName, bars_login};
use sup_model::findings::{IdField, Problem};

sup_config::keys! {
    /// The site's rules for names, ids, homes and shells. [The rules](rules.md) and
    /// [Identities](../guides/identities.md) explain them.
    pub struct AccountKeys {
        /// The lowest uid and gid that SUP admits.
        min_id: u32 = 1000,
        /// Gids that may be below `min_id`, and may be those of a local group. Never 0.
        allow_gids: Lazy<Vec<u32>> = [100],
        /// Local or privileged names that may take keys and members from the source.
        share_local: Vec<String> = [],
        /// Admits names that are all digits. `chown` and other programs can take those for ids.
        allow_numeric_names: bool = false,
        /// The shell of users who have none in the source.
        default_shell: Shell = "/bin/bash",
        /// Everyone's home, in place of the source's. `%u` is the login name, and `%%` is a percent
        /// sign.
        /// Default: the source's, or else `"/home/%u"`
        home: Option<Home>,
        /// Everyone's shell, in place of the source's. It never replaces one that keeps the user out,
        /// such as `nologin` or `/bin/false`.
        /// Default: the source's
        shell: Option<Shell>,
        /// With `false`, SUP keeps no record of ids. That rules out `id_pool`, and any but the
        /// usual value of `names`, `on_departure` and `on_id_mismatch`.
        ledger: bool = true,
        /// The ids that SUP gives to users and groups that have none, such as `"200000-999999"`.
        /// With Waldur it is an error, since Waldur gives out the ids.
        id_pool: Lazy<IdRange>,
        /// Where login names come from: the source's name, the local part of the email address, the
        /// full name, or `name_prefix` and the uid. See [Names](../guides/identities.md#names).
        names: Lazy<NameSource> = "attribute",
        /// With `names = "prefix"`, what comes before the uid: `"hpc_"` gives `hpc_9001`.
        name_prefix: Lazy<String>,
        /// Makes a group for each user, with their name and their primary gid.
        personal_groups: bool = false,
        /// How many levels of [nested groups](rules.md#groups) count, as with SSSD's
        /// `ldap_group_nesting_level`. With 0, a group has only the users that it lists itself.
        /// Default: no limit
        group_nesting: Option<u32>,
        /// Whether a user who leaves the source is removed, or stays parked under their name.
        /// Default: `"remove"`; for Waldur with a ledger, `"disable"`
        on_departure: Lazy<OnDeparture>,
        /// What SUP does when the source changes an id. `"report"` keeps the old id and warns,
        /// `"adopt"` takes the new id, and `"fail"` publishes nothing.
        on_id_mismatch: Lazy<OnIdMismatch> = "report",
    }
}

struct Shell(AbsolutePath);

sup_config::from_text!(Shell, "an absolute path in quotes", try |text| AbsolutePath::new(text).map(Self));

struct Home(HomeTemplate);

sup_config::from_text!(Home, "a path such as \"/home/%u\"", try |text| HomeTemplate::new(text).map(Self));

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum NameSource {
    Attribute,
    Email,
    FullName,
    Prefix,
}

pub struct Accounts {
    pub min_id: u32,
    pub allow_gids: Vec<u32>,
    pub share_local: Vec<String>,
    pub allow_numeric_names: bool,
    pub default_shell: AbsolutePath,
    /// Overrides the source's.
    pub home: Option<HomeTemplate>,
    /// Overrides the source's, as `shell_in_place_of` says.
    pub shell: Option<AbsolutePath>,
    pub ledger: bool,
    pub group_nesting: Option<u32>,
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

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnDeparture {
    Remove,
    Disable,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnIdMismatch {
    Report,
    Adopt,
    Fail,
}

impl NamePolicy {
    fn new(keys: &AccountKeys) -> Result<Self, ConfigError> {
        let key = &keys.name_prefix;
        match (keys.names.get()?, key.optional()?) {
            (NameSource::Prefix, None) => {
                Err(key.missing("what comes before the uid, such as \"hpc_\""))
            }
            (NameSource::Prefix, Some(prefix)) => {
                match UserName::new(&format!("{prefix}{}", u32::MAX), false) {
                    Ok(_) => Ok(Self::PrefixAndUid(prefix)),
                    Err(fault) => Err(key.invalid(format!("makes a name that {fault}"))),
                }
            }
            (_, Some(_)) => Err(key.invalid("has no effect without names = \"prefix\"")),
            (NameSource::Attribute, None) => Ok(Self::Attribute),
            (NameSource::Email, None) => Ok(Self::Email),
            (NameSource::FullName, None) => Ok(Self::FullName),
        }
    }
}

impl Accounts {
    pub fn read(root: &Section, source: SourceDefaults) -> Result<Self, ConfigError> {
        let keys: AccountKeys = root.table("accounts")?;
        if let Some(name) = source.ids_come_from.filter(|_| keys.id_pool.is_set()) {
            let why = format!("cannot be used with {name}, which gives out the ids itself");
            return Err(keys.id_pool.invalid(why));
        }
        let parks_leavers = source.parks_leavers && keys.ledger;
        let departure = if parks_leavers { "disable" } else { "remove" };
        let accounts = Self {
            min_id: keys.min_id,
            allow_gids: keys.allow_gids.get()?,
            id_pool: keys.id_pool.optional()?,
            names: NamePolicy::new(&keys)?,
            share_local: keys.share_local,
            allow_numeric_names: keys.allow_numeric_names,
            default_shell: keys.default_shell.0,
            home: keys.home.map(|it| it.0),
            shell: keys.shell.map(|it| it.0),
            ledger: keys.ledger,
            group_nesting: keys.group_nesting,
            personal_groups: keys.personal_groups,
            on_departure: keys.on_departure.or(departure)?,
            on_id_mismatch: keys.on_id_mismatch.get()?,
        };
        if accounts.allow_gids.contains(&0) {
            return Err(keys.allow_gids.invalid("may never hold 0, which is root's"));
        }
        if (accounts.id_pool.as_ref()).is_some_and(|pool| *pool.0.start() < accounts.min_id) {
            let why = format!("starts below min_id, which is {}", accounts.min_id);
            return Err(keys.id_pool.invalid(why));
        }
        let heeds_mismatch = accounts.on_id_mismatch != OnIdMismatch::Report;
        let needs_ledger = [
            (keys.id_pool.key(), accounts.id_pool.is_some()),
            (keys.names.key(), accounts.names != NamePolicy::Attribute),
            (
                keys.on_departure.key(),
                accounts.on_departure != OnDeparture::Remove,
            ),
            (keys.on_id_mismatch.key(), heeds_mismatch),
        ];
        match needs_ledger
            .iter()
            .find(|(_, needs)| *needs && !accounts.ledger)
        {
            Some((key, _)) => Err(key.invalid("needs the ledger. Remove ledger = false")),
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

    pub fn shell_in_place_of(&self, of_source: &str) -> Option<&AbsolutePath> {
        self.shell.as_ref().filter(|_| !bars_login(of_source))
    }

    /// Whether this shell keeps a user out, and is theirs rather than everybody's.
    pub(crate) fn is_personal_bar(&self, shell: &AbsolutePath) -> bool {
        bars_login(shell.as_str())
            && *shell != self.default_shell
            && Some(shell) != self.shell.as_ref()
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

sup_config::from_text!(
    IdRange,
    "a range of ids in quotes, such as \"200000-999999\"",
    |text| {
        let (first, last) = text.split_once('-')?;
        let range = first.trim().parse().ok()?..=last.trim().parse().ok()?;
        (!range.is_empty()).then_some(Self(range))
    }
);

impl fmt::Display for IdRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.0.start(), self.0.end())
    }
}
