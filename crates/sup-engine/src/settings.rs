//! The settings that a run follows, whatever file they came from.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sup_cache::{Contents, Grant, OverrideRow};
use sup_config::{ConfigError, Place};
use sup_model::checked::Moment;
use sup_model::directory::Directory;
use sup_model::findings::{Finding, Kind, Problem};
use sup_model::nesting::TooManyMemberships;
use sup_model::tables::Tables;
use sup_policy::access::{Access, Node, SudoGroup};
use sup_policy::accounts::Accounts;
use sup_policy::guard::Guard;
use sup_policy::local_accounts::LocalAccounts;
use sup_policy::overrides::Identity;

use crate::digest::Digest;
use crate::target::Targets;

pub struct Settings {
    /// Differs whenever a setting does.
    pub digest: Digest,
    pub accounts: Accounts,
    pub access: Access,
    /// The same, in TOML.
    pub access_text: String,
    /// In TOML. Empty unless these settings were laid over a publisher's.
    pub cluster_defaults: String,
    /// Where `login = []` stands, if it does.
    pub empty_login: Option<Place>,
    /// Only with `[cluster.access]` or `[cluster.node]`.
    pub cluster: Option<ClusterSettings>,
    pub guard: Guard,
    pub sudo_group: Option<SudoGroup>,
    /// The folders that a first login would make, and must not.
    pub unsafe_homes: fn(&Directory) -> HashSet<&str>,
    /// The directory is another host's work, so this one's `min_id` and the like are yet to be applied.
    pub is_admitted_elsewhere: bool,
    pub targets: Targets,
    pub metrics_file: Option<PathBuf>,
    pub stuck_after: Duration,
}

/// What the nodes and the services follow.
pub struct ClusterSettings {
    /// `[access]` and `[node]`, in TOML.
    pub text: String,
    pub access: Access,
    pub empty_login: Option<Place>,
    pub sudo_group: Option<SudoGroup>,
}

/// The settings in which one view of a directory differs from another.
#[derive(Clone, Copy)]
pub(crate) struct Audience<'a> {
    pub access: &'a Access,
    pub empty_login: Option<&'a Place>,
    pub sudo_group: Option<&'a SudoGroup>,
}

pub trait Configuration {
    /// As this host's own files have them.
    fn settings(&self) -> &Arc<Settings>;

    /// With a cluster's `defaults`, in TOML, for the keys that this host does not set.
    fn settings_under(&self, defaults: &str) -> Result<Arc<Settings>, ConfigError>;

    /// Differs whenever a setting does. It holds no secret.
    fn as_written(&self) -> String;
}

impl Settings {
    pub(crate) fn identity(&self) -> Identity {
        match self.accounts.ledger || self.is_admitted_elsewhere {
            true => Identity::Ledger,
            false => Identity::Name,
        }
    }

    pub(crate) fn host_audience(&self) -> Audience<'_> {
        Audience {
            access: &self.access,
            empty_login: self.empty_login.as_ref(),
            sudo_group: self.sudo_group.as_ref(),
        }
    }

    pub(crate) fn cluster_audience(&self) -> Audience<'_> {
        (self.cluster.as_ref()).map_or(self.host_audience(), |it| Audience {
            access: &it.access,
            empty_login: it.empty_login.as_ref(),
            sudo_group: it.sudo_group.as_ref(),
        })
    }

    /// For each source that has some: a summary, and what is amiss.
    pub fn standing_under_host_rules(&self, tables: Tables<&[u8]>) -> Vec<(String, Vec<Finding>)> {
        let has_services = self.targets.iter().any(|it| it.follows_cluster());
        (self.access.whereabouts).standing(tables, has_services && self.cluster.is_none())
    }

    /// This host's view of the directory: what its cache is to hold.
    pub fn view<'a>(
        &'a self,
        local: &'a LocalAccounts,
        directory: &'a Directory,
        overrides: &[OverrideRow],
        now: Moment,
        findings: &mut Vec<Finding>,
    ) -> Result<Contents<'a>, TooManyMemberships> {
        let standing = self.standing_under_host_rules(Tables::within(directory.tables.bytes()));
        findings.extend(standing.into_iter().flat_map(|it| it.1));
        self.view_for(
            self.host_audience(),
            local,
            directory,
            overrides,
            now,
            findings,
        )
    }

    pub(crate) fn view_for<'a>(
        &'a self,
        audience: Audience<'a>,
        local: &'a LocalAccounts,
        directory: &'a Directory,
        overrides: &[OverrideRow],
        now: Moment,
        findings: &mut Vec<Finding>,
    ) -> Result<Contents<'a>, TooManyMemberships> {
        let unsafe_homes = (self.unsafe_homes)(directory);
        let node = Node {
            access: audience.access,
            rules: &self.accounts,
            local,
            sudo_group: audience.sudo_group,
            is_unsafe_home: &|home| unsafe_homes.contains(home),
            was_admitted_elsewhere: self.is_admitted_elsewhere,
            overrides,
            now,
        };
        let contents = node.view(directory, findings)?;
        if let Some(place) = audience.empty_login
            && (contents.users.iter()).all(|it| it.account.grant == Grant::Parked)
        {
            let problem = Problem::EmptyLogin(place.to_string().into());
            findings.push(Finding::new(Kind::Line, "login = []", problem));
        }
        Ok(contents)
    }
}
