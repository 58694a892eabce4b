//! Which of the two kinds of id is meant.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum IdField {
    Uid,
    Gid,
}

impl IdField {
    pub fn holder_noun(self) -> &'static str {
        if self == Self::Uid { "user" } else { "group" }
    }

    /// The command that hands one file system's files from `old` to `new`.
    pub fn chown_command(self, old: u32, new: u32) -> String {
        let colon = if self == Self::Uid { "" } else { ":" };
        format!("find / -xdev -{self} {old} -exec chown -h {colon}{new} {{}} +")
    }
}

impl fmt::Display for IdField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Uid { "uid" } else { "gid" })
    }
}
