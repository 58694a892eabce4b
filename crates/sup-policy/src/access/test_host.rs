//! A node that owns its settings, for tests that need its view of a directory.

use sup_cache::{Contents, OverrideRow};
use sup_model::directory::Directory;
use sup_model::findings::Finding;

use super::{Access, Node, SudoGroup};
use crate::accounts::{Accounts, SourceDefaults};
use crate::fixtures::{TODAY, day, settings};
use crate::local_accounts::LocalAccounts;

pub struct Host {
    pub access: Access,
    pub rules: Accounts,
    pub local: LocalAccounts,
    pub sudo_group: Option<SudoGroup>,
    pub is_unsafe_home: fn(&str) -> bool,
    pub follows_snapshots: bool,
    pub overrides: Vec<OverrideRow>,
}

impl Host {
    pub fn new(toml: &str) -> Self {
        Self {
            access: settings(toml, Access::read).unwrap(),
            rules: settings(toml, |root| Accounts::read(root, SourceDefaults::NONE)).unwrap(),
            local: LocalAccounts::parse("", ""),
            sudo_group: None,
            is_unsafe_home: |_| false,
            follows_snapshots: false,
            overrides: Vec::new(),
        }
    }

    pub fn view<'a>(&'a self, directory: &'a Directory) -> (Contents<'a>, Vec<Finding>) {
        let node = Node {
            access: &self.access,
            rules: &self.rules,
            local: &self.local,
            sudo_group: self.sudo_group.as_ref(),
            is_unsafe_home: &self.is_unsafe_home,
            was_admitted_elsewhere: self.follows_snapshots,
            overrides: &self.overrides,
            now: day(TODAY),
        };
        let mut findings = Vec::new();
        (node.view(directory, &mut findings).unwrap(), findings)
    }
}
