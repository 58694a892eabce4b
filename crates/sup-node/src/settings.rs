//! `[node]`.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sup_config::{ConfigError, Lazy, Section, Time};
use sup_model::checked::{Gid, GroupName};
use sup_policy::access::{Access, SudoGroup};
use sup_policy::accounts::Accounts;
use sup_policy::automount::Allowance;

/// Of the section, and among the targets.
pub const NAME: &str = "node";

sup_config::keys! {
    /// How this host uses the cache. `sup-builder setup` applies `users`, `order`, `homes`,
    /// `ssh_keys`, `sudo` and `sudo_rules`. [The node guide](../guides/node.md) explains each key.
    pub struct NodeKeys {
        /// Adds `sup` to nsswitch.conf.
        users: bool = true,
        /// With `"first"`, SUP answers before `files` where the answer is the same, which is
        /// [several times faster](../guides/lookups.md).
        order: Order = "after-files",
        /// Makes a private home at a user's first login.
        homes: bool = false,
        /// With `homes`, gives each user a key pair for SSH from node to node.
        home_key_pair: bool = false,
        /// Lets users log in to sshd with their keys from the directory.
        ssh_keys: bool = false,
        /// With `"command"`, sshd asks `sup-builder keys`. With `"file"`, SUP keeps a block in each
        /// `~/.ssh/authorized_keys`.
        /// With `"file"` and `homes`, the sync makes a missing home, because the key must be there before
        /// the first login.
        ssh_keys_method: KeyMethod = "command",
        /// Writes a passwordless sudoers rule for the members of `[access] sudo` and `admin`.
        sudo: bool = false,
        /// With `sudo`, the name of a group that SUP makes, whose members are the sudoers.
        sudo_group: Lazy<String>,
        /// The gid of `sudo_group`. It must be unused, and outside `[accounts] id_pool`.
        /// SUP refuses a group in the source that has this gid or that name, and a user whose primary gid
        /// it is.
        sudo_gid: Lazy<u32>,
        /// Follows the directory's [sudo rules](../guides/sudo-rules.md). Whoever can edit those can
        /// become root here.
        sudo_rules: bool = false,
        /// Writes each user's [subordinate ids](../guides/subids.md) to `/etc/subuid` and `/etc/subgid`.
        subids: bool = false,
        /// Gives autofs the directory's [automount maps](../guides/automount.md).
        automount: bool = false,
        /// What those maps may hold [beyond the safe default](../guides/automount.md#what-the-site-must-allow),
        /// such as `"suid"` or `"/usr/local"`.
        automount_allow: Vec<Allowance> = [],
        /// Ends the processes of users who lose login or sudo.
        /// It needs no `setup`. Losing the `sudo` grant counts even where `sudo` is off. The processes of
        /// local accounts stay. `sync --dry-run` lists what would end.
        end_processes: bool = false,
        /// With `end_processes`, the time from TERM to KILL.
        kill_after: Time = "5s",
    }
}

#[derive(Clone)]
pub struct NodeSettings {
    pub role: Role,
    pub switches: Switches,
    /// Only with `sudo`.
    pub sudo_group: Option<SudoGroup>,
    pub(crate) automount_allow: Vec<Allowance>,
    pub end_processes: bool,
    /// From TERM to KILL.
    pub kill_after: Duration,
    /// To tell what a refused record would grant.
    pub(crate) access: Arc<Access>,
    /// Of `[accounts]`.
    pub(crate) share_local: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Alone,
    /// Its switches may be meant for the nodes only.
    Publisher,
    /// Once it is set up, each sync applies the switches.
    Follower,
}

/// What `setup` applies. By default, all is off.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Switches {
    pub users: bool,
    /// `First` only with `users`.
    #[serde(skip_serializing_if = "Order::is_the_default")]
    pub order: Order,
    pub homes: bool,
    /// Only with `homes`.
    pub home_key_pair: bool,
    pub ssh_keys: Option<KeyMethod>,
    pub sudo: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sudo_rules: bool,
    /// It and the next need no wiring, so a sync applies them too.
    #[serde(skip)]
    pub subids: bool,
    #[serde(skip)]
    pub automount: bool,
}

/// Of the services in nsswitch.conf.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// `files sup`.
    #[default]
    AfterFiles,
    /// `sup_first files sup`.
    First,
}

impl Order {
    fn is_the_default(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyMethod {
    /// sshd asks `sup-builder keys`.
    Command,
    /// A block in each `~/.ssh/authorized_keys`.
    File,
}

impl NodeSettings {
    pub fn read(root: &Section, accounts: &Accounts) -> Result<Self, ConfigError> {
        let keys: NodeKeys = root.table(NAME)?;
        Ok(Self {
            role: Role::Alone,
            switches: Switches {
                users: keys.users,
                order: match keys.users {
                    true => keys.order,
                    false => Order::default(),
                },
                homes: keys.homes,
                home_key_pair: keys.home_key_pair && keys.homes,
                ssh_keys: keys.ssh_keys.then_some(keys.ssh_keys_method),
                sudo: keys.sudo,
                sudo_rules: keys.sudo_rules,
                subids: keys.subids,
                automount: keys.automount,
            },
            sudo_group: keys.sudo_group(accounts)?,
            automount_allow: keys.automount_allow.clone(),
            end_processes: keys.end_processes,
            kill_after: keys.kill_after.0,
            access: Access::read(root)?.into(),
            share_local: accounts.share_local.clone(),
        })
    }
}

impl Switches {
    /// Assumed where `setup` has never run: nsswitch.conf may well have been edited by hand.
    pub const HAND_MADE: Self = Self {
        users: true,
        order: Order::AfterFiles,
        homes: false,
        home_key_pair: false,
        ssh_keys: None,
        sudo: false,
        sudo_rules: false,
        subids: false,
        automount: false,
    };

    pub(super) fn goes_beyond_users(self) -> bool {
        self.homes || self.ssh_keys.is_some() || self.sudo || self.sudo_rules
    }

    /// By their keys.
    pub(super) fn differences(self, other: Self) -> Vec<&'static str> {
        let all = [
            ("users", self.users != other.users),
            ("order", self.order != other.order),
            ("homes", self.homes != other.homes),
            ("home_key_pair", self.home_key_pair != other.home_key_pair),
            ("ssh_keys", self.ssh_keys != other.ssh_keys),
            ("sudo", self.sudo != other.sudo),
            ("sudo_rules", self.sudo_rules != other.sudo_rules),
        ];
        let differing = all.into_iter().filter(|(_, differs)| *differs);
        differing.map(|(key, _)| key).collect()
    }
}

impl NodeKeys {
    /// Only with `sudo`.
    pub fn sudo_group(&self, accounts: &Accounts) -> Result<Option<SudoGroup>, ConfigError> {
        Ok(sudo_group(self, accounts)?.filter(|_| self.sudo))
    }
}

fn sudo_group(keys: &NodeKeys, accounts: &Accounts) -> Result<Option<SudoGroup>, ConfigError> {
    let (name, gid) = match (keys.sudo_group.optional()?, keys.sudo_gid.optional()?) {
        (Some(name), Some(gid)) => (name, gid),
        (Some(_), None) => return Err(keys.sudo_gid.missing("a gid that is not in use")),
        (None, Some(_)) => return Err(keys.sudo_group.missing("that group's name")),
        (None, None) => return Ok(None),
    };
    if accounts.is_in_pool(gid) {
        return Err(keys.sudo_gid.invalid("must lie outside [accounts] id_pool"));
    }
    if (accounts.subids.pool.as_ref()).is_some_and(|it| it.0.contains(&gid)) {
        return Err(keys
            .sudo_gid
            .invalid("must lie outside [accounts] subid_pool"));
    }
    Ok(Some(SudoGroup {
        // It travels in a snapshot, to nodes of any release.
        name: GroupName::plain(&name, false).map_err(|fault| keys.sudo_group.invalid(fault))?,
        gid: Gid::new(gid).ok_or_else(|| keys.sudo_gid.invalid("is reserved"))?,
    }))
}
