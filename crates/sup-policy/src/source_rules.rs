//! `[sources.NAME]`: the keys that settle one source's place among the others.

use std::time::Duration;

use sup_config::wildcard::Wildcard;
use sup_config::{ConfigError, Lazy, Section, Time};

use crate::accounts::{Accounts, Affix, SourceDefaults};
use crate::guard::ALWAYS_ALLOWED;

sup_config::keys! {
    /// One of [several sources](../guides/several-sources.md), in place of `[source]`. It takes that
    /// section's keys and these. `[sources.NAME.accounts]` may set
    /// [some keys](../guides/several-sources.md#rules-for-one-source) of `[accounts]` for it alone.
    pub struct SourceKeys {
        /// The source with the lowest wins a name or an id. No two may have the same.
        /// Default: required if there are several
        priority: Option<u32>,
        /// Groups of an earlier source to which this one may add its own users. `*`, `?` and `[a-z]`
        /// are wildcards, and case is ignored.
        /// They get all that the group gives, through nesting too, and may have its gid as their primary
        /// one.
        may_join: Vec<Wildcard> = [],
        /// Users and groups that `[access]` names, and that this source may supply although it is
        /// not the first. It takes wildcards too.
        owns: Vec<Wildcard> = [],
        /// What comes before the names of its users and groups, such as `"guest-"`.
        /// `%u` in their homes includes it.
        /// Default: none
        name_prefix: Lazy<String>,
        /// What comes after them, such as `"@ad"`.
        /// Default: none
        name_suffix: Lazy<String>,
        /// With `false`, its records get no ids from `[accounts] id_pool`.
        use_id_pool: bool = true,
        /// So many of its users, groups or keys may always go in one sync, whatever their share. From 0 to 10.
        guard_always_allows: Lazy<u32> = 10,
        /// Where there are several, a source whose server takes longer counts as down.
        /// A sync publishes only after it has asked every source, so a silent server delays the others'
        /// changes by up to this long.
        give_up_after: Time = "5m",
    }
}

pub struct SourceRules {
    pub name: String,
    pub accounts: Accounts,
    pub give_up_after: Duration,
    pub(crate) may_join: Vec<Wildcard>,
    pub(crate) owns: Vec<Wildcard>,
    /// Its names have a form that the site has given to no other source's.
    pub(crate) has_marked_names: bool,
    pub always_allowed: usize,
}

impl SourceRules {
    /// `site` is what `[accounts]` alone comes to.
    pub fn read(
        (name, section): (&str, &Section),
        is_first: bool,
        defaults: SourceDefaults,
        site: &Accounts,
    ) -> Result<Self, ConfigError> {
        let keys: SourceKeys = section.read()?;
        let always_allowed = keys.guard_always_allows.get()? as usize;
        if always_allowed > ALWAYS_ALLOWED {
            let why = format!("must be from 0 to {ALWAYS_ALLOWED}");
            return Err(keys.guard_always_allows.invalid(why));
        }
        let mut unshared = Vec::new();
        unshared
            .extend((!keys.use_id_pool || defaults.ids_come_from.is_some()).then_some("id_pool"));
        // A later source would get a table's name and gid by calling a group as the table does.
        unshared.extend((!is_first).then_some("groups"));
        let affix = Affix::read(&keys.name_prefix, &keys.name_suffix)?;
        let accounts = site.of_source(section, unshared, affix, defaults)?;
        Ok(Self {
            name: name.into(),
            has_marked_names: accounts.spelling.marks_more_than(&site.spelling),
            accounts,
            give_up_after: keys.give_up_after.0,
            may_join: keys.may_join,
            owns: keys.owns,
            always_allowed,
        })
    }
}
