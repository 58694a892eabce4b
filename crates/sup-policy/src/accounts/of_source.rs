//! `[sources.NAME.accounts]`: one source's own rules, laid over the site's.

use sup_config::{ConfigError, Section, Subtable};

use super::group_tables::GroupKeys;
use super::spelling::Affix;
use super::{Accounts, SourceDefaults};

/// The others are applied by each node, or hold between the sources.
#[rustfmt::skip]
const KEYS: [&str; 20] = [
    "min_id", "max_id", "ignore_users", "ignore_groups", "lowercase_names", "replace_space",
    "name_format", "default_shell", "home", "default_home", "expand_homes", "shell", "names",
    "name_prefix", "personal_groups", "private_groups", "no_primary_members", "on_departure",
    "on_id_mismatch", "groups",
];

sup_config::keys! {
    struct Tables {
        groups: Subtable<GroupKeys> as tables,
    }
}

impl Accounts {
    /// The site's `unshared` keys do not hold for it.
    pub(crate) fn of_source(
        &self,
        source: &Section,
        mut unshared: Vec<&str>,
        affix: Affix,
        defaults: SourceDefaults,
    ) -> Result<Self, ConfigError> {
        let own = source.section("accounts", &KEYS)?;
        // So that `config` shows them.
        own.read::<Tables>()?.groups.read_by_name()?;
        if own.has("name_format") && self.spelling.qualifies() {
            let why = "cannot be set beside [accounts] name_format. Move that into the sources that it is for";
            return Err(own.lazy::<()>("name_format").invalid(why));
        }
        unshared.extend(own.has("names").then_some("name_prefix"));
        let mut accounts = Self::read(&source.laid_over_root("accounts", &unshared)?, defaults)?;
        accounts.spelling.affix = affix;
        (accounts.respelled_grantees).clone_from(&self.respelled_grantees);
        Ok(accounts)
    }
}
