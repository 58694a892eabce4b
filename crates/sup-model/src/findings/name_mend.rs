//! The setting that would admit a name which is refused.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum NameMend {
    ReplaceSpace,
    Email,
    FullName,
    Prefix,
    GroupTable,
}

impl NameMend {
    #[rustfmt::skip]
    pub(super) fn remedy(self) -> &'static str {
        match self {
            Self::ReplaceSpace =>
                "Rename it in the source, or set [accounts] replace_space = \"_\", which renames groups with spaces too.",
            Self::Email =>
                "Set [accounts] names = \"email\", which names every newcomer by their address, or rename it in the source.",
            Self::FullName =>
                "Set [accounts] names = \"full_name\", which names every newcomer by their full name, or rename it in the source.",
            Self::Prefix =>
                "Set [accounts] names = \"prefix\" and name_prefix, which name every newcomer by their uid, or rename it in the source.",
            Self::GroupTable =>
                "Give it another name with `name` in [accounts.groups.\"NAME\"], or rename it in the source.",
        }
    }
}
