//! `[target.kubernetes]`.

use std::fmt;

use sup_config::{ConfigError, Key, Lazy};

use super::connection::{self, Connection, ConnectionKeys};
use crate::slurm::{Label, Name, default_account};
use sup_config::wildcard::{Wildcard, any_matches};

sup_config::keys! {
    /// Keeps the [admission rules](../guides/admission.md) of a Kubernetes cluster in step.
    pub struct KubernetesKeys {
        /// The namespaces in which Slurm-bridge may be used. List all that it manages.
        /// Default: required
        namespaces: Lazy<Vec<DnsLabel>>,
        /// Slurm-bridge's `schedulerName`. Outside `namespaces`, a pod that names one of these is
        /// denied.
        scheduler_names: Vec<SchedulerName> = ["slurm-bridge-scheduler"],
        /// Which [groups of pods](../guides/admission.md#groups-of-pods) a workload may join only if
        /// their name begins with its user-id and `--`. In any other, it can run as the group's user.
        owned_pod_groups: OwnedGroups = "native",
        /// The start of the name of each object that SUP makes.
        name: DnsLabel = "sup",
        /// The namespace of SUP's ConfigMaps. Whoever can write them decides who is admitted, so it
        /// cannot be one of `namespaces`.
        /// Default: the pod's own; required outside a pod
        parameters_namespace: Lazy<DnsLabel>,
        /// The Slurm account that everyone may use.
        default_account: Lazy<Name> = "sup",
        /// The groups that are Slurm accounts. `*`, `?` and `[a-z]` are wildcards, and case is
        /// ignored.
        account_groups: Vec<Wildcard> = [],
        /// What Kubernetes puts before a name from the directory.
        user_prefix: String = "",
        /// Kubernetes users who may submit for others. A final `*` matches the rest of a name.
        /// They may name any active user, with one of that user's accounts.
        exempt_users: Vec<Principal> = [],
        /// Kubernetes groups whose members may submit for others, in the same form.
        exempt_groups: Vec<Principal> = [],
        /// Kubernetes users who may change Slinky's annotations, in the same form.
        /// To trust only the bridge's scheduler, list `system:serviceaccount:slurm:slurm-bridge-scheduler`.
        slurm_users: Vec<Principal> = ["system:serviceaccount:slinky:slurm-*", "system:serviceaccount:slurm:slurm-*"],
        /// With `false`, SUP keeps only the users' ConfigMaps, as for
        /// [Kyverno](../guides/admission.md#kyverno).
        policies: bool = true,
        connection: ConnectionKeys as group,
    }
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OwnedGroups {
    All,
    /// Those of `scheduling.k8s.io`. Sites already have groups of the other kinds, of any name.
    Native,
    None,
}

pub struct Settings {
    pub name: DnsLabel,
    pub namespaces: Vec<DnsLabel>,
    pub scheduler_names: Vec<SchedulerName>,
    pub owned_pod_groups: OwnedGroups,
    parameters_namespace: Option<DnsLabel>,
    parameters_key: Key,
    pub default_account: Label,
    pub account_groups: Vec<Wildcard>,
    /// What Kubernetes puts before a name from the directory.
    pub user_prefix: String,
    pub exempt_users: Vec<Principal>,
    pub exempt_groups: Vec<Principal>,
    pub slurm_users: Vec<Principal>,
    /// Without it only the parameters are kept, as for Kyverno.
    pub keeps_policies: bool,
    pub connection: Connection,
}

impl Settings {
    pub fn new(keys: KubernetesKeys) -> Result<Self, ConfigError> {
        let namespaces = keys.namespaces.get()?;
        if namespaces.is_empty() {
            return Err(keys.namespaces.invalid("must name at least one namespace"));
        }
        let settings = Self {
            default_account: default_account(&keys.default_account)?,
            name: keys.name,
            namespaces,
            scheduler_names: keys.scheduler_names,
            owned_pod_groups: keys.owned_pod_groups,
            parameters_namespace: keys.parameters_namespace.optional()?,
            parameters_key: keys.parameters_namespace.key(),
            account_groups: keys.account_groups,
            user_prefix: keys.user_prefix,
            exempt_users: keys.exempt_users,
            exempt_groups: keys.exempt_groups,
            slurm_users: keys.slurm_users,
            keeps_policies: keys.policies,
            connection: Connection::new(keys.connection)?,
        };
        if settings.parameters_namespace.is_some() {
            settings.parameters_namespace()?;
        }
        Ok(settings)
    }

    /// The pod's own is looked up late, so that the configuration also loads outside one.
    pub fn parameters_namespace(&self) -> Result<DnsLabel, ConfigError> {
        let own = || DnsLabel::new(connection::pod_file("namespace").ok()?.trim());
        let why = match self.parameters_namespace.clone().or_else(own) {
            None => "is not set, and this is no pod with a service account. Set it".into(),
            Some(namespace) if self.namespaces.contains(&namespace) => format!(
                "is {namespace}, one of `namespaces`, whose users could edit the parameters. \
                 Choose another"
            ),
            Some(namespace) => return Ok(namespace),
        };
        Err(self.parameters_key.invalid(why))
    }

    pub fn account_of(&self, group: &str) -> Option<Label> {
        Label::account(group).filter(|_| any_matches(&self.account_groups, group))
    }
}

/// Safe in a URL, as a label's value and in CEL.
#[derive(Clone, PartialEq, Eq, serde::Serialize)]
pub struct DnsLabel(String);

impl DnsLabel {
    fn new(text: &str) -> Option<Self> {
        let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
        let is_label = (1..=63).contains(&text.len())
            && text.bytes().all(is_plain)
            && text.trim_matches('-') == text;
        is_label.then(|| Self(text.into()))
    }
}

impl fmt::Display for DnsLabel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

sup_config::from_text!(
    DnsLabel,
    "a name in quotes, of up to 63 lower-case letters, digits and inner hyphens",
    Self::new
);

/// Never Kubernetes' own scheduler, or every pod of the other namespaces would be denied.
#[derive(serde::Serialize)]
pub struct SchedulerName(String);

sup_config::from_text!(
    SchedulerName,
    "a scheduler's name in quotes, of up to 253 lower-case letters, digits, dots and inner hyphens, \
     other than \"default-scheduler\"",
    |text| {
        let is_name = text.len() <= 253 && text.split('.').all(|it| DnsLabel::new(it).is_some());
        (is_name && text != "default-scheduler").then(|| Self(text.into()))
    }
);

/// Users or groups, as Kubernetes names them.
pub enum Principal {
    Exactly(String),
    StartingWith(String),
}

sup_config::from_text!(
    Principal,
    "a Kubernetes name in quotes, or the start of one and then *",
    |text| match text.split_once('*') {
        None if !text.is_empty() => Some(Self::Exactly(text.into())),
        Some((start, "")) if !start.is_empty() => Some(Self::StartingWith(start.into())),
        _ => None,
    }
);
