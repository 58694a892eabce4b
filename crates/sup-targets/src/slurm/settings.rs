//! `[target.slurm]`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sup_config::{ConfigError, Section};
use toml::value::Array;

use super::limits::{DEFAULT_QOS, LIMITS, LimitValue, QOS, misfit};
use super::names::Label;
use crate::wildcard::{Wildcard, any_matches};

pub const NAME: &str = "slurm";

pub struct Settings {
    pub default_account: Label,
    pub cluster: Option<Label>,
    pub operators: Vec<String>,
    /// In the order of their names.
    pub rules: Vec<Rule>,
    /// The accounts in which what is there already counts as SUP's.
    pub adopt: Vec<Wildcard>,
    pub slurm_conf: Option<PathBuf>,
    pub bin_dir: Option<PathBuf>,
    /// For each call.
    pub timeout: Duration,
    /// After it, no further change is begun.
    pub deadline: Duration,
}

/// Makes an account of each group that matches.
pub struct Rule {
    pub groups: Vec<Wildcard>,
    pub shape: Shape,
}

#[derive(Clone, Default)]
pub struct Shape {
    pub parent: Option<Label>,
    /// By sacctmgr's key.
    pub values: BTreeMap<&'static str, String>,
}

impl Settings {
    pub const KEYS: &[&str] = &[
        "default_account",
        "cluster",
        "operators",
        "accounts",
        "adopt",
        "slurm_conf",
        "bin_dir",
        "timeout",
        "deadline",
    ];

    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let default_account = section.get_or("default_account", "sup")?;
        if default_account == Label::root() {
            return Err(section.invalid("default_account", "cannot be Slurm's own root account"));
        }
        let rules = section.named_sections("accounts", Rule::KEYS)?;
        Ok(Self {
            default_account,
            cluster: section.get("cluster")?,
            operators: section.get_or("operators", Array::new())?,
            rules: rules.iter().map(Rule::read).collect::<Result<_, _>>()?,
            adopt: section.get_or("adopt", Array::new())?,
            slurm_conf: section.path("slurm_conf")?,
            bin_dir: section.path("bin_dir")?,
            timeout: section.get_or("timeout", "30s")?,
            deadline: section.get_or("deadline", "5m")?,
        })
    }

    pub fn rule_for(&self, group: &str) -> Option<&Rule> {
        (self.rules.iter()).find(|rule| any_matches(&rule.groups, group))
    }
}

impl Rule {
    const KEYS: &[&str] = &["groups", "parent", "qos", "default_qos", "limits"];

    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let mut values = BTreeMap::new();
        let qos: Vec<Label> = section.get_or("qos", Array::new())?;
        if !qos.is_empty() {
            values.insert(QOS, Vec::from_iter(qos.iter().map(Label::as_str)).join(","));
        }
        if let Some(default) = section.get::<Label>("default_qos")? {
            if !qos.is_empty() && !qos.contains(&default) {
                return Err(section.invalid("default_qos", "must be one of those in `qos`"));
            }
            values.insert(DEFAULT_QOS, default.to_string());
        }
        let (groups, parent) = (section.require("groups")?, section.get("parent")?);
        let limits = section.section("limits", &LIMITS)?;
        for key in LIMITS {
            let Some(LimitValue(value)) = limits.get(key)? else {
                continue;
            };
            if let Some(expected) = misfit(key, &value) {
                return Err(limits.invalid(key, format!("must be {expected}")));
            }
            values.insert(key, value);
        }
        let shape = Shape { parent, values };
        Ok(Self { groups, shape })
    }
}
