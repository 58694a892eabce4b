//! `[access]`: who has login, sudo and admin.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use sup_cache::Grant;
use sup_config::{ConfigError, Lazy, Section, cluster_defaults};
use sup_model::checked::fold_case;
use sup_model::directory::{Directory, Group, GroupIndex, User};
use sup_model::findings::{Finding, Kind, Problem};
use sup_model::nesting::{self, Reach};
use sup_model::tables::host_rules::HostName;

use super::denials::{Denial, Denials};
use super::host_rules::Whereabouts;
use super::people::People;

#[derive(Default)]
pub struct Access {
    /// `None` is everyone.
    pub(super) login: Option<Vec<String>>,
    pub(super) sudo: Vec<String>,
    admin: Vec<String>,
    pub(super) login_users: People,
    pub(super) sudo_users: People,
    pub(crate) denials: Denials,
    pub(super) others: Others,
    pub whereabouts: Whereabouts,
}

/// What becomes of those with no grant.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Others {
    #[default]
    Absent,
    Park,
    Resolve,
}

sup_config::keys! {
    /// Who has login, sudo and admin on this node.
    pub struct AccessKeys {
        /// The groups whose members exist on this node. `[]` is nobody. `true` is everyone, for a
        /// node that overrides the cluster's list.
        /// Default: everyone, unless `login_users` names somebody
        login: Lazy<Vec<String>>,
        /// Groups whose members get login, and sudo if `[node] sudo` is on.
        sudo: Vec<String> = [],
        /// Groups whose members get the same as with `sudo`, and are Administrator in Slurm.
        admin: Vec<String> = [],
        /// People who get login, whatever their groups.
        login_users: Vec<String> = [],
        /// People who get the same as the members of `sudo`.
        sudo_users: Vec<String> = [],
        /// Groups whose members get no grant, whatever the keys above say. A node's list adds to
        /// the cluster's.
        deny: Vec<String> = [],
        /// People who get no grant, likewise.
        deny_users: Vec<String> = [],
        /// What becomes of users with no grant. With `"park"`, `ls -l` still names their files.
        /// With `"resolve"` they also keep their shell and groups, as a
        /// [controller or file server](../guides/roles.md) needs.
        others: Others = "absent",
        /// Whether the users of a source with [host rules](../guides/host-rules.md) need one here.
        /// Nodes inherit it only from `[cluster.access]`.
        host_rules: bool = true,
        /// This host's name in those rules. No other host inherits it.
        /// Default: what `hostname` prints
        host_name: Option<HostName>,
    }
}

impl Access {
    pub fn read(root: &Section) -> Result<Self, ConfigError> {
        let keys: AccessKeys = root.table("access")?;
        let unless_set = (!keys.login_users.is_empty()).then(Vec::new);
        Ok(Self {
            login: match keys.login.unchecked().and_then(|it| it.as_bool()) {
                Some(true) => None,
                _ => keys.login.optional()?.or(unless_set),
            },
            sudo: keys.sudo,
            admin: keys.admin,
            login_users: People::new(keys.login_users),
            sudo_users: People::new(keys.sudo_users),
            denials: Denials::new(keys.deny, People::new(keys.deny_users)),
            others: keys.others,
            whereabouts: match keys.host_rules {
                true => Whereabouts::Here(keys.host_name),
                false => Whereabouts::Exempt,
            },
        })
    }

    /// As it holds on some node that overrides none of these `defaults`.
    pub fn of_defaults(defaults: &str) -> Result<Self, ConfigError> {
        let mut access = Self::of_own(defaults)?;
        if let Whereabouts::Here(_) = access.whereabouts {
            access.whereabouts = Whereabouts::Anywhere;
        }
        Ok(access)
    }

    /// From this host's `[access]`, in TOML.
    pub fn of_own(text: &str) -> Result<Self, ConfigError> {
        Self::read(&cluster_defaults::root(text)?)
    }

    pub fn admits_everyone(&self) -> bool {
        self.login.is_none()
    }

    pub fn resolves_others(&self) -> bool {
        self.others == Others::Resolve
    }

    pub fn grants_sudo(&self) -> bool {
        !self.sudo.is_empty() || !self.admin.is_empty() || !self.sudo_users.is_empty()
    }

    pub fn has_login_users(&self) -> bool {
        !self.login_users.is_empty()
    }

    /// In rising order.
    fn lists(&self) -> [(&'static str, &People, Grant); 2] {
        [
            ("login_users", &self.login_users, Grant::Login),
            ("sudo_users", &self.sudo_users, Grant::Sudo),
        ]
    }

    /// The highest that a user has by being named here, with its key.
    pub fn grant_by_name(&self, name: &str) -> Option<(&'static str, Grant)> {
        let list = self.lists().into_iter().rfind(|it| it.1.has(name));
        list.map(|(key, _, grant)| (key, grant))
    }

    pub fn denial(&self, directory: &Directory, user: &User) -> Option<Denial> {
        self.denials.of(directory, user)
    }

    /// In rising order.
    fn levels(&self) -> [(&'static str, &[String], Grant); 3] {
        [
            (
                "login",
                self.login.as_deref().unwrap_or_default(),
                Grant::Login,
            ),
            ("sudo", &self.sudo, Grant::Sudo),
            ("admin", &self.admin, Grant::Admin),
        ]
    }

    /// Every user and group that is named for a grant.
    pub fn granting_names(&self) -> impl Iterator<Item = (Kind, &str, Grant)> {
        let groups = (self.levels().into_iter())
            .flat_map(|(_, names, grant)| names.iter().map(move |it| (Kind::Group, &**it, grant)));
        let users = (self.lists().into_iter())
            .flat_map(|(_, people, grant)| people.names().map(move |it| (Kind::User, it, grant)));
        groups.chain(users)
    }

    /// The highest that a group gives by being named here.
    pub(crate) fn grant_of_group(&self, name: &str) -> Option<Grant> {
        let is_named = |names: &[String]| names.iter().any(|it| fold_case(it) == fold_case(name));
        let level = self.levels().into_iter().rfind(|it| is_named(it.1));
        level.map(|(_, _, grant)| grant)
    }

    /// Each user's highest grant. Only groups whose place passes `counts` can be named.
    pub(crate) fn grants(
        &self,
        directory: &Directory,
        counts: impl Fn(usize) -> bool,
        findings: &mut Vec<Finding>,
    ) -> Vec<Option<Grant>> {
        let mut grants = self.grants_by_lists(directory, counts, findings);
        for place in self.whereabouts.barred(directory) {
            grants[place as usize] = None;
        }
        grants
    }

    /// Likewise, but whatever the host rules say.
    pub(crate) fn grants_by_lists(
        &self,
        directory: &Directory,
        counts: impl Fn(usize) -> bool,
        findings: &mut Vec<Finding>,
    ) -> Vec<Option<Grant>> {
        let by_name = usable_by_name(directory, &counts);
        let mut grants = vec![self.login.is_none().then_some(Grant::Login); directory.users.len()];
        for (key, names, grant) in self.levels() {
            let mut roots = Vec::new();
            for name in names {
                match by_name.get(&*fold_case(name)) {
                    Some(&index) => roots.push(index),
                    None => findings.push(Finding::new(
                        Kind::Group,
                        name,
                        Problem::GrantsNothing(key.into()),
                    )),
                }
            }
            let mut primary_gids = HashSet::default();
            for group in nesting::within(directory, roots, Reach::Grant(&counts)) {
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
        for (key, people, grant) in self.lists() {
            let (places, unknown) = people.among(directory);
            for place in places {
                let held = &mut grants[place as usize];
                *held = Some(grant).max(*held);
            }
            let warning = |name| Finding::new(Kind::User, name, Problem::GrantsNothing(key.into()));
            findings.extend(unknown.into_iter().map(warning));
        }
        for place in self.denials.places(directory, findings) {
            grants[place as usize] = None;
        }
        grants
    }

    /// From each group named here, the shortest way down to a goal, the highest grant first.
    pub fn routes(
        &self,
        directory: &Directory,
        counts: impl Fn(usize) -> bool,
        is_goal: impl Fn(&Group) -> bool,
    ) -> Vec<(&'static str, Vec<GroupIndex>)> {
        let by_name = usable_by_name(directory, &counts);
        let named = self
            .levels()
            .into_iter()
            .rev()
            .flat_map(|(key, names, _)| names.iter().map(move |it| (key, it)));
        let route = |name: &str| {
            nesting::route(
                directory,
                *by_name.get(&*fold_case(name))?,
                Reach::Grant(&counts),
                &is_goal,
            )
        };
        named
            .filter_map(|(key, name)| Some((key, route(name)?)))
            .collect()
    }
}

fn usable_by_name(
    directory: &Directory,
    counts: impl Fn(usize) -> bool,
) -> HashMap<Cow<'_, str>, GroupIndex> {
    let names = directory
        .groups
        .iter()
        .map(|group| fold_case(group.identity.name()));
    names
        .zip(0..)
        .filter(|(_, index)| counts(*index as usize) && directory.groups[*index as usize].may_grant)
        .collect()
}
