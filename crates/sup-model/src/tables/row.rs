//! What all tables have in common.

use std::hash::Hash;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::origin::Origin;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Table {
    Subids,
    Automount,
    SudoRules,
    HostRules,
}

impl Table {
    pub const ALL: [Self; 4] = [
        Self::Subids,
        Self::Automount,
        Self::SudoRules,
        Self::HostRules,
    ];

    /// In a snapshot, a cache, the log and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Subids => "subids",
            Self::Automount => "automount",
            Self::SudoRules => "sudo-rules",
            Self::HostRules => "host-rules",
        }
    }

    /// For its rows.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Subids => "subid ranges",
            Self::Automount => "mounts",
            Self::SudoRules => "sudo rules",
            Self::HostRules => "host rules",
        }
    }

    pub fn noun(self) -> &'static str {
        self.plural().trim_end_matches('s')
    }
}

/// To deserialise one is to check it again, so a stolen signing key gets no more past a node than
/// a source does.
pub trait Row: Serialize + DeserializeOwned {
    const TABLE: Table;

    /// No other row of its table has the same.
    fn name(&self) -> String;

    /// All that it says, in short phrases for the dry run and the log.
    fn details(&self) -> Vec<String>;

    /// Whether the plan shows it, and so whether the guard counts it.
    fn is_listed(&self) -> bool {
        true
    }

    /// What must hold between the rows. The error completes "its TABLE …".
    fn check_together(_rows: &[Self]) -> Result<(), String> {
        Ok(())
    }
}

/// As a source gives it. Two reads of the same entry must hash alike, in whatever order its values came.
pub trait RawRow: Hash {
    fn origin(&self) -> &Origin;
}
