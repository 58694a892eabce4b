//! `[access]`: which groups give login, sudo and admin.

use std::collections::{HashMap, HashSet};

use sup_cache::Grant;
use toml::value::Array;

use crate::checked::fold_case;
use crate::config::{ConfigError, Section};
use crate::directory::{Directory, GroupIndex};
use crate::findings::{Finding, Kind, Problem};
use crate::nesting;

#[derive(Default)]
pub struct Access {
    /// `None` is everyone.
    login: Option<Vec<String>>,
    sudo: Vec<String>,
    admin: Vec<String>,
    pub(super) others: Others,
}

/// What becomes of those with no grant.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Others {
    #[default]
    Absent,
    Park,
}

impl Access {
    pub fn read(root: &Section<'_>) -> Result<Self, ConfigError> {
        let section = root.section("access", &["login", "sudo", "admin", "others"])?;
        let others = [("absent", Others::Absent), ("park", Others::Park)];
        Ok(Self {
            login: section.get("login")?,
            sudo: section.get_or("sudo", Array::new())?,
            admin: section.get_or("admin", Array::new())?,
            others: section.choice_or("others", &others, "absent")?,
        })
    }

    pub fn admits_everyone(&self) -> bool {
        self.login.is_none()
    }

    /// Each user's highest grant. Only groups whose place passes `is_usable` can be named.
    pub(super) fn grants(
        &self,
        directory: &Directory,
        is_usable: impl Fn(usize) -> bool,
        findings: &mut Vec<Finding>,
    ) -> Vec<Option<Grant>> {
        let names = directory
            .groups
            .iter()
            .map(|group| fold_case(group.identity.name()));
        let by_name: HashMap<_, GroupIndex> = names
            .zip(0..)
            .filter(|(_, index)| is_usable(*index as usize))
            .collect();

        let mut grants = vec![self.login.is_none().then_some(Grant::Login); directory.users.len()];
        // In rising order, so that a higher grant overwrites a lower one.
        for (key, names, grant) in [
            (
                "login",
                self.login.as_deref().unwrap_or_default(),
                Grant::Login,
            ),
            ("sudo", &self.sudo, Grant::Sudo),
            ("admin", &self.admin, Grant::Admin),
        ] {
            let mut roots = Vec::new();
            for name in names {
                match by_name.get(&*fold_case(name)) {
                    Some(&index) => roots.push(index),
                    None => {
                        findings.push(Finding::new(Kind::Group, name, Problem::GrantsNothing(key)))
                    }
                }
            }
            let mut primary_gids = HashSet::new();
            for group in nesting::within(&directory.groups, roots) {
                primary_gids.extend(group.identity.gid());
                group
                    .members
                    .iter()
                    .for_each(|&user| grants[user as usize] = Some(grant));
            }
            for (user, held) in directory.users.iter().zip(&mut grants) {
                if primary_gids.contains(&user.gid) {
                    *held = Some(grant);
                }
            }
        }
        grants
    }
}
