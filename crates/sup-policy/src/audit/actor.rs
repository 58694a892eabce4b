//! Who ran a command, and why.

use std::fmt;

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;
use sup_model::checked::StatedReason;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    /// The kernel's, which sudo and su leave as it is. A timer or a container has none.
    pub login_uid: Option<u32>,
    pub login_name: Option<String>,
    /// Of the process.
    pub uid: u32,
    /// From the environment, which whoever runs the command can set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claims_to_be: Option<String>,
}

/// A command that somebody gave, as against a routine sync.
#[derive(Clone)]
pub struct Order {
    pub actor: Actor,
    pub reason: Option<StatedReason>,
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.login_uid, &self.login_name) {
            (Some(uid), Some(name)) => write!(f, "{} (login uid {uid})", Printable(name))?,
            (Some(uid), None) => write!(f, "login uid {uid}")?,
            (None, _) => write!(f, "uid {} with no login uid", self.uid)?,
        }
        let mut claim = self.claims_to_be.iter();
        claim.try_for_each(|name| write!(f, ", who claims to be {name:?}"))
    }
}
