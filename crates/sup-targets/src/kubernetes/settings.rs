//! `[target.kubernetes]`.

use std::fmt;

use sup_config::{ConfigError, Key, Section, Setting};
use toml::Value;
use toml::value::Array;

use super::connection::{self, Connection};
use crate::slurm::Label;
use crate::wildcard::{Wildcard, any_matches};

pub struct Settings {
    pub name: DnsLabel,
    pub namespaces: Vec<DnsLabel>,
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
    pub const KEYS: &[&str] = &[
        "namespaces",
        "name",
        "parameters_namespace",
        "default_account",
        "account_groups",
        "user_prefix",
        "exempt_users",
        "exempt_groups",
        "slurm_users",
        "policies",
        "url",
        "token_file",
        "token_env",
    ];

    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let namespaces: Vec<DnsLabel> = section.require("namespaces")?;
        if namespaces.is_empty() {
            return Err(section.invalid("namespaces", "must name at least one namespace"));
        }
        let default_account = section.get_or("default_account", "sup")?;
        if default_account == Label::root() {
            return Err(section.invalid("default_account", "cannot be Slurm's own root account"));
        }
        let slurm_users = vec!["system:serviceaccount:slinky:slurm-*"];
        let settings = Self {
            name: section.get_or("name", "sup")?,
            namespaces,
            parameters_namespace: section.get("parameters_namespace")?,
            parameters_key: section.key("parameters_namespace"),
            default_account,
            account_groups: section.get_or("account_groups", Array::new())?,
            user_prefix: section.get_or("user_prefix", "")?,
            exempt_users: section.get_or("exempt_users", Array::new())?,
            exempt_groups: section.get_or("exempt_groups", Array::new())?,
            slurm_users: section.get_or("slurm_users", slurm_users)?,
            keeps_policies: section.get_or("policies", true)?,
            connection: Connection::read(section)?,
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

impl Setting for DnsLabel {
    const EXPECTED: &'static str =
        "a name in quotes, of up to 63 lower-case letters, digits and inner hyphens";

    fn read(value: &Value) -> Result<Self, String> {
        Self::new(Self::text(value)?).ok_or_else(Self::mismatch)
    }
}

/// Users or groups, as Kubernetes names them.
pub enum Principal {
    Exactly(String),
    StartingWith(String),
}

impl Setting for Principal {
    const EXPECTED: &'static str = "a Kubernetes name in quotes, or the start of one and then *";

    fn read(value: &Value) -> Result<Self, String> {
        let text = Self::text(value)?;
        match text.split_once('*') {
            None if !text.is_empty() => Ok(Self::Exactly(text.into())),
            Some((start, "")) if !start.is_empty() => Ok(Self::StartingWith(start.into())),
            _ => Err(Self::mismatch()),
        }
    }
}
