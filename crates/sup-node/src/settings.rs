//! `[node]`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sup_config::{ConfigError, Section};
use sup_model::checked::{Gid, GroupName};
use sup_policy::access::SudoGroup;
use sup_policy::accounts::Accounts;

/// Of the section, and among the targets.
pub const NAME: &str = "node";

#[derive(Clone)]
pub struct NodeSettings {
    pub role: Role,
    pub switches: Switches,
    /// Only with `sudo`.
    pub sudo_group: Option<SudoGroup>,
    pub end_processes: bool,
    /// From TERM to KILL.
    pub kill_after: Duration,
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
    pub homes: bool,
    /// Only with `homes`.
    pub home_key_pair: bool,
    pub ssh_keys: Option<KeyMethod>,
    pub sudo: bool,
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
    pub fn read(root: &Section<'_>, accounts: &Accounts) -> Result<Self, ConfigError> {
        let keys = [
            "users",
            "homes",
            "home_key_pair",
            "ssh_keys",
            "ssh_keys_method",
            "sudo",
            "sudo_group",
            "sudo_gid",
            "end_processes",
            "kill_after",
        ];
        let section = root.section("node", &keys)?;
        let methods = [("command", KeyMethod::Command), ("file", KeyMethod::File)];
        let method = section.choice_or("ssh_keys_method", &methods, "command")?;
        let homes = section.get_or("homes", false)?;
        let switches = Switches {
            users: section.get_or("users", true)?,
            homes,
            home_key_pair: section.get_or("home_key_pair", false)? && homes,
            ssh_keys: section.get_or::<bool>("ssh_keys", false)?.then_some(method),
            sudo: section.get_or("sudo", false)?,
        };
        Ok(Self {
            role: Role::Alone,
            switches,
            sudo_group: read_sudo_group(&section, accounts)?.filter(|_| switches.sudo),
            end_processes: section.get_or("end_processes", false)?,
            kill_after: section.get_or("kill_after", "5s")?,
        })
    }
}

impl Switches {
    /// Assumed where `setup` has never run: nsswitch.conf may well have been edited by hand.
    pub const HAND_MADE: Self = Self {
        users: true,
        homes: false,
        home_key_pair: false,
        ssh_keys: None,
        sudo: false,
    };

    pub(super) fn goes_beyond_users(self) -> bool {
        self.homes || self.ssh_keys.is_some() || self.sudo
    }

    /// By their keys.
    pub(super) fn differences(self, other: Self) -> Vec<&'static str> {
        let all = [
            ("users", self.users != other.users),
            ("homes", self.homes != other.homes),
            ("home_key_pair", self.home_key_pair != other.home_key_pair),
            ("ssh_keys", self.ssh_keys != other.ssh_keys),
            ("sudo", self.sudo != other.sudo),
        ];
        let differing = all.into_iter().filter(|(_, differs)| *differs);
        differing.map(|(key, _)| key).collect()
    }
}

fn read_sudo_group(
    section: &Section<'_>,
    accounts: &Accounts,
) -> Result<Option<SudoGroup>, ConfigError> {
    let (name, gid) = match (
        section.get::<String>("sudo_group")?,
        section.get("sudo_gid")?,
    ) {
        (Some(name), Some(gid)) => (name, gid),
        (Some(_), None) => return Err(section.missing("sudo_gid", "a gid that is not in use")),
        (None, Some(_)) => return Err(section.missing("sudo_group", "that group's name")),
        (None, None) => return Ok(None),
    };
    if accounts.is_in_pool(gid) {
        return Err(section.invalid("sudo_gid", "must lie outside [accounts] id_pool"));
    }
    Ok(Some(SudoGroup {
        name: GroupName::new(&name, false).map_err(|fault| section.invalid("sudo_group", fault))?,
        gid: Gid::new(gid).ok_or_else(|| section.invalid("sudo_gid", "is reserved"))?,
    }))
}
