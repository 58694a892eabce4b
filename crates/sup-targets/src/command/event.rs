//! What the program is told. These types are its input, and are stored, so their JSON never changes.

use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::text::{Printable, Text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub name: Text,
    pub uid: u32,
    pub gid: u32,
    pub home: Text,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    /// The same in each delivery, and never that of another event, even after a restore.
    pub id: String,
    pub time: String,
    #[serde(flatten)]
    pub step: Step,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    #[serde(flatten)]
    pub kind: Kind,
    /// As it is afterwards. For a leaver, as it last was.
    #[serde(flatten)]
    pub account: Account,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub enum Kind {
    /// `initial` is for those who were there when the record was begun.
    Join {
        initial: bool,
    },
    /// `interim` is for a step aside, which a later one completes.
    Rename {
        old: Account,
        interim: bool,
    },
    Change {
        old: Account,
        interim: bool,
    },
    Park {
        reason: Reason,
    },
    Unpark,
    Leave {
        reason: Reason,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Left,
    NoAccess,
    Disabled,
    Expired,
    Locked,
    /// Their departure is in doubt, but somebody else has their name or uid.
    Replaced,
}

impl Step {
    pub fn of_move(old: Account, account: Account, interim: bool) -> Self {
        let kind = match old.name == account.name {
            true => Kind::Change { old, interim },
            false => Kind::Rename { old, interim },
        };
        Self { kind, account }
    }

    pub fn is_about(&self, name: &str) -> bool {
        self.account.name == name
            || matches!(&self.kind, Kind::Rename { old, .. } if old.name == name)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Join { .. } => f.write_str("join"),
            Kind::Rename { old, .. } => write!(f, "rename {} to", Printable(&old.name)),
            Kind::Change { .. } => f.write_str("change"),
            Kind::Park { .. } => f.write_str("park"),
            Kind::Unpark => f.write_str("unpark"),
            Kind::Leave { .. } => f.write_str("leave"),
        }?;
        let Account { name, uid, .. } = &self.account;
        write!(f, " {} (uid {uid})", Printable(name))
    }
}
