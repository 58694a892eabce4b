//! `[target.slurm]`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use sup_config::{ConfigError, FilePath, Lazy, Subtable, Time};

use super::limits::{self, DEFAULT_QOS, LimitKeys, LimitValue, QOS, misfit};
use super::names::{Label, Name, default_account};
use sup_config::wildcard::{Wildcard, any_matches};

pub const NAME: &str = "slurm";

sup_config::keys! {
    /// Keeps [Slurm's accounts](../guides/slurm.md) in step. Set it only on the host of slurmctld.
    pub struct SlurmKeys {
        /// The account that everyone with login joins.
        /// If you change it, the new one becomes the default of those whose default was the old one.
        default_account: Lazy<Name> = "sup",
        /// The cluster whose associations SUP keeps.
        /// Default: `ClusterName` in slurm.conf
        cluster: Option<Name>,
        /// Groups whose members get AdminLevel Operator.
        operators: Vec<String> = [],
        /// Each such table is a rule that makes accounts of groups. Where several rules match a
        /// group, the first by name wins.
        accounts: Subtable<RuleKeys> as tables,
        /// Existing accounts that SUP
        /// [takes over](../guides/slurm.md#taking-over-existing-accounts), with wildcards.
        /// SUP also takes over their users' AdminLevels, where those agree with the grants. It remembers an
        /// adoption, so you can remove the key after one sync.
        adopt: Vec<Wildcard> = [],
        /// After SUP has [lost its record](../guides/slurm.md#when-the-record-is-lost), the accounts
        /// whose members count as added by hand, with wildcards. `adopt` wins over it.
        disown: Vec<Wildcard> = [],
        /// While somebody has no login, SUP also
        /// [bars what you gave them by hand](../guides/slurm.md#barring-what-was-made-by-hand):
        /// associations, an AdminLevel and coordinator rights. They get all back when they return.
        /// Turning it off lifts no bar before then. Somebody who only lacks a grant here, and has an
        /// association on another cluster, keeps their level and rights.
        bar_hand_made: bool = false,
        /// Slurm's configuration file.
        /// Default: `SLURM_CONF`, or `/etc/slurm/slurm.conf` and other usual places
        slurm_conf: Option<FilePath>,
        /// The folder of `sacctmgr`, `squeue`, `scontrol` and `scancel`.
        /// Default: from `PATH`
        bin_dir: Option<FilePath>,
        /// How long each call of one of those programs may take.
        timeout: Time = "30s",
        /// After this long, the changes that are left wait for the next sync.
        deadline: Time = "5m",
    }
}

sup_config::keys! {
    struct RuleKeys {
        /// The groups that each get an account. `*`, `?` and `[a-z]` are wildcards, and case is
        /// ignored.
        groups: Vec<Wildcard>,
        /// The parent of those accounts. SUP makes it if it is missing.
        /// Default: `root` for a new account
        parent: Option<Name>,
        /// The QOSs that the accounts may use. They must exist. With `[]`, they are inherited.
        qos: Vec<Name> = [],
        /// The accounts' default QOS. It must exist, and be in `qos` if that lists any.
        /// Default: inherited
        default_qos: Lazy<Name>,
        /// The limits of those accounts, named and written as sacctmgr takes them:
        /// `limits.MaxWall = "2-00:00:00"`. A limit that is not set is inherited.
        limits: Subtable<LimitKeys> as table,
    }
}

pub struct Settings {
    pub default_account: Label,
    pub cluster: Option<Label>,
    pub operators: Vec<String>,
    /// In the order of their names.
    pub rules: Vec<Rule>,
    /// The accounts in which what is there already counts as SUP's.
    pub adopt: Vec<Wildcard>,
    pub disown: Vec<Wildcard>,
    pub bars_hand_made: bool,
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
    pub fn new(keys: SlurmKeys) -> Result<Self, ConfigError> {
        let default_account = default_account(&keys.default_account)?;
        let rules = keys.accounts.read_each()?.into_iter().map(Rule::new);
        Ok(Self {
            default_account,
            cluster: keys.cluster.map(|it| it.0),
            operators: keys.operators,
            rules: rules.collect::<Result<_, _>>()?,
            adopt: keys.adopt,
            disown: keys.disown,
            bars_hand_made: keys.bar_hand_made,
            slurm_conf: keys.slurm_conf.map(|it| it.0),
            bin_dir: keys.bin_dir.map(|it| it.0),
            timeout: keys.timeout.0,
            deadline: keys.deadline.0,
        })
    }

    pub fn rule_for(&self, group: &str) -> Option<&Rule> {
        (self.rules.iter()).find(|rule| any_matches(&rule.groups, group))
    }
}

impl Rule {
    fn new(keys: RuleKeys) -> Result<Self, ConfigError> {
        let mut values = BTreeMap::new();
        let qos = Vec::from_iter(keys.qos.iter().map(|it| it.0.as_str()));
        if !qos.is_empty() {
            values.insert(QOS, qos.join(","));
        }
        if let Some(Name(default)) = keys.default_qos.optional()? {
            if !qos.is_empty() && !qos.contains(&default.as_str()) {
                return Err(keys.default_qos.invalid("must be one of those in `qos`"));
            }
            values.insert(DEFAULT_QOS, default.to_string());
        }
        let section = keys.limits.section()?;
        for name in limits::names() {
            let limit = section.lazy(name);
            let Some(LimitValue(value)) = limit.optional()? else {
                continue;
            };
            if let Some(expected) = misfit(name, &value) {
                return Err(limit.invalid(format!("must be {expected}")));
            }
            values.insert(name, value);
        }
        let (groups, parent) = (keys.groups, keys.parent.map(|it| it.0));
        let shape = Shape { parent, values };
        Ok(Self { groups, shape })
    }
}
