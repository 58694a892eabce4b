//! `[accounts]`: the site's rules for names, ids, homes and shells.

use crate::checked::{AbsolutePath, HomeTemplate};
use crate::config::{ConfigError, Section};
use crate::findings::{IdField, Problem};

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
}

impl Default for Accounts {
    fn default() -> Self {
        Self {
            min_id: 1000,
            allow_gids: vec![100],
            share_local: Vec::new(),
            allow_numeric_names: false,
            default_shell: AbsolutePath::bash(),
            home: None,
            shell: None,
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
            "personal_groups",
            "on_departure",
            "on_id_mismatch",
        ];
        let section = root.section("accounts", &keys)?;
        section.only_default("personal_groups", false)?;
        section.only_default("on_departure", "remove".to_owned())?;
        section.only_default("on_id_mismatch", "report".to_owned())?;
        let default = Self::default();
        let accounts = Self {
            min_id: section.get("min_id")?.unwrap_or(default.min_id),
            allow_gids: section.get("allow_gids")?.unwrap_or(default.allow_gids),
            share_local: section.get("share_local")?.unwrap_or_default(),
            allow_numeric_names: section.get("allow_numeric_names")?.unwrap_or_default(),
            default_shell: section
                .get("default_shell")?
                .unwrap_or(default.default_shell),
            home: section.get("home")?,
            shell: section.get("shell")?,
        };
        if accounts.allow_gids.contains(&0) {
            return Err(section.invalid("allow_gids", "may never hold 0, which is root's"));
        }
        Ok(accounts)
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
