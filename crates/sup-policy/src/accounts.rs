//! `[accounts]`: the site's rules for names, ids, homes and shells.

mod access_names;
mod group_tables;
mod id_range;
mod keys;
mod of_source;
mod paths;
mod shell_lists;
mod spelling;
mod subids;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use foldhash::HashSet;
use sup_config::{ConfigError, Section};
use sup_model::checked::{AbsolutePath, Gid, UserName, bars_login, fold_case};
use sup_model::findings::{IdField, Problem};

use group_tables::GroupTables;
use keys::NameSource;
use shell_lists::ShellLists;

pub use id_range::IdRange;
pub use keys::{AccountKeys, OnDeparture, OnIdMismatch, PrivateGroups};
pub use paths::Homes;
pub(crate) use spelling::Affix;
pub use spelling::Spelling;
pub use subids::SubidRules;

pub struct Accounts {
    pub min_id: u32,
    pub(crate) max_id: u32,
    pub(crate) allow_uids: Vec<u32>,
    pub allow_gids: Vec<u32>,
    pub share_local: Vec<String>,
    pub allow_numeric_names: bool,
    pub default_shell: AbsolutePath,
    pub homes: Homes,
    /// Overrides the source's, as `shell_in_place_of` says.
    pub shell: Option<AbsolutePath>,
    /// `None` if this node takes every shell as it is.
    pub(crate) shell_lists: Option<ShellLists>,
    pub spelling: Spelling,
    /// Folded, like the next.
    pub(crate) ignored_users: HashSet<String>,
    pub(crate) ignored_groups: HashSet<String>,
    pub(crate) groups: GroupTables,
    /// Folded.
    pub(crate) respelled_grantees: HashSet<String>,
    pub primary_gid: Option<Gid>,
    pub(crate) private_groups: PrivateGroups,
    /// Folded.
    pub(crate) no_primary_members: HashSet<String>,
    pub(crate) hides_members: bool,
    pub ledger: bool,
    pub group_nesting: Option<u32>,
    pub(crate) id_pool: Option<IdRange>,
    pub subids: SubidRules,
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
        let folded = |names: &[String]| names.iter().map(|it| fold_case(it).into()).collect();
        let default_home = keys.default_home.get()?.0.without_original();
        let primary_gid = (keys.primary_gid.optional()?)
            .map(|it| Gid::new(it).ok_or_else(|| keys.primary_gid.invalid("is reserved")));
        let real_ids = [
            ("id_pool", keys.id_pool.optional()?),
            (
                "primary_gid",
                keys.primary_gid.optional()?.map(|it| IdRange(it..=it)),
            ),
        ];
        let real_ids = real_ids
            .into_iter()
            .filter_map(|(key, ids)| Some((key, ids?)));
        let accounts = Self {
            min_id: keys.min_id,
            max_id: keys.max_id.optional()?.unwrap_or(u32::MAX),
            allow_uids: keys.allow_uids.get()?,
            allow_gids: keys.allow_gids.get()?,
            id_pool: keys.id_pool.optional()?,
            subids: keys.subids.rules(keys.ledger, keys.min_id, real_ids)?,
            names: NamePolicy::new(&keys)?,
            share_local: keys.share_local,
            allow_numeric_names: keys.allow_numeric_names,
            default_shell: keys.default_shell.0,
            homes: Homes {
                for_all: keys.home.map(|it| it.0),
                default: default_home.map_err(|fault| keys.default_home.invalid(fault))?,
                expands_the_sources: keys.expand_homes,
            },
            shell: keys.shell.map(|it| it.0),
            shell_lists: ShellLists::new(
                keys.vetoed_shells,
                keys.allowed_shells,
                &keys.shell_fallback,
            )?,
            spelling: Spelling {
                is_lowercase: keys.lowercase_names,
                for_space: keys.replace_space,
                format: keys.name_format,
                affix: Affix::default(),
            },
            ignored_users: folded(&keys.ignore_users),
            ignored_groups: folded(&keys.ignore_groups),
            groups: GroupTables::read(&keys.groups, keys.allow_numeric_names)?,
            respelled_grantees: HashSet::default(),
            primary_gid: primary_gid.transpose()?,
            private_groups: keys.private_groups,
            no_primary_members: folded(&keys.no_primary_members),
            hides_members: keys.hide_members,
            ledger: keys.ledger,
            group_nesting: keys.group_nesting,
            personal_groups: keys.personal_groups,
            on_departure: keys.on_departure.or(departure)?,
            on_id_mismatch: keys.on_id_mismatch.get()?,
        };
        for allowed in [&keys.allow_uids, &keys.allow_gids] {
            if allowed.get()?.contains(&0) {
                return Err(allowed.invalid("may never hold 0, which is root's"));
            }
        }
        if accounts.max_id < accounts.min_id {
            let why = format!("is below min_id, which is {}", accounts.min_id);
            return Err(keys.max_id.invalid(why));
        }
        if (accounts.id_pool.as_ref()).is_some_and(|pool| *pool.0.end() > accounts.max_id) {
            let why = format!("ends above max_id, which is {}", accounts.max_id);
            return Err(keys.id_pool.invalid(why));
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
        self.id_pool.is_some() || self.subids.pool.is_some() || self.names != NamePolicy::Attribute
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

    /// The name under which a group of the source is published.
    pub fn group_name<'a>(&'a self, in_source: &'a str) -> Cow<'a, str> {
        match self.groups.of(in_source).and_then(|it| it.name.as_ref()) {
            Some(name) => name.as_str().into(),
            None => self.spelling.published(in_source),
        }
    }

    pub fn ignores_user(&self, name: &str) -> bool {
        self.is_among(name, &self.ignored_users)
    }

    pub fn ignores_group(&self, name: &str) -> bool {
        self.is_among(name, &self.ignored_groups)
    }

    pub(crate) fn ignores_source_group(&self, name: &str) -> bool {
        self.ignores_any_group()
            && (self.ignores_group(name) || self.ignores_group(&self.group_name(name)))
    }

    /// Whether this group of the source lists those who lose its gid.
    pub(crate) fn keeps_primary_members(&self, name: &str) -> bool {
        let is_named = |name: &str| self.is_among(name, &self.no_primary_members);
        self.private_groups != PrivateGroups::Always
            || self.no_primary_members.is_empty()
            || !(is_named(name) || is_named(&self.group_name(name)))
    }

    pub(crate) fn ignores_any_user(&self) -> bool {
        !self.ignored_users.is_empty()
    }

    pub(crate) fn ignores_any_group(&self) -> bool {
        !self.ignored_groups.is_empty()
    }

    fn is_among(&self, name: &str, names: &HashSet<String>) -> bool {
        let has = |name| names.contains(&*fold_case(name));
        !names.is_empty() && (has(name) || has(self.spelling.short(name)))
    }

    pub(crate) fn check_id(&self, field: IdField, id: u32) -> Result<(), Problem> {
        let (min_id, max_id) = (self.min_id, self.max_id);
        let is_excepted = || match field {
            IdField::Uid => self.allow_uids.contains(&id),
            IdField::Gid => self.allow_gids.contains(&id) || self.groups.gives_gid(id),
        };
        if (min_id..=max_id).contains(&id) || is_excepted() {
            Ok(())
        } else if id < min_id {
            Err(Problem::BelowMinId { field, id, min_id })
        } else {
            Err(Problem::AboveMaxId(field, id, max_id))
        }
    }

    /// A uid that is admitted may be its user's gid too.
    pub(crate) fn check_user_ids(&self, uid: Option<u32>, gid: Option<u32>) -> Result<(), Problem> {
        uid.map_or(Ok(()), |uid| self.check_id(IdField::Uid, uid))?;
        (gid.filter(|_| gid != uid)).map_or(Ok(()), |gid| self.check_id(IdField::Gid, gid))
    }
}
