//! Why an automount entry is left out. None quotes a value, which may hold a password.

use serde::{Deserialize, Serialize};
use sup_io::text::Printable;

#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum MountFault {
    #[error("its key or offset is not a plain name or path")]
    Key,
    #[error("its value holds {0:?}")]
    Character(char),
    #[error("it is too long, or one too many")]
    TooLarge,
    #[error("one of its options cannot be read")]
    Option,
    #[error("it holds a password or key, which every user of a node could read")]
    Secret,
    #[error("it has no location, or one that cannot be read")]
    Location,
    #[error("a user could choose more than a folder's name through its `&` or variables")]
    Substitution,
    #[error("it names or includes a kind of map that SUP does not pass on")]
    MapKind,
    #[error("no single map under automount_base is the one that it names")]
    NoSuchMap,
    #[error("its map holds itself, or is nested too deep")]
    Circle,
    #[error("it meets the mount {}", Printable(.0))]
    Taken(Box<str>),
    #[error("it is in no map that the master map leads to")]
    Unused,
    #[error("there is no master map under this automount_base")]
    NoMaster,
    #[error("there are several master maps, so none is used")]
    SeveralMasters,
}

impl MountFault {
    pub(crate) fn is_refusal(&self) -> bool {
        !matches!(self, Self::Unused | Self::NoMaster)
    }

    /// The cause's name, and the remedy.
    #[rustfmt::skip]
    pub(crate) fn describe(&self) -> (&'static str, &'static str) {
        match self {
            Self::Key => ("bad-mount-key",
                "Correct it in the source: a name holds ASCII letters, digits and . _ - @ +, and only a direct or master map has paths as keys."),
            Self::Character(_) | Self::Option | Self::Location => ("bad-mount",
                "Write it in the source on one line, with no quotes, as in `-rw,vers=4 server:/export/&`."),
            Self::TooLarge => ("mount-too-large",
                "Keep to 200 bytes for a path, 4,000 for an entry, 1,000 maps and 500,000 mounts."),
            Self::Secret => ("mount-secret",
                "Take it out of the source and change it. Use sec=krb5, or a credentials file on each node."),
            Self::Substitution => ("mount-substitution",
                "Use one `&` in a location's path, no $HOME or $GROUP, and in options only $UID, $GID and $USER."),
            Self::MapKind => ("mount-map-kind",
                "Name a map of the directory, or move the line to each node's own auto.master."),
            Self::NoSuchMap => ("no-such-map",
                "Correct the name in the source, or widen automount_base."),
            Self::Circle => ("mount-circle", "Nest maps at most 8 deep, and none in itself."),
            Self::Taken(_) => ("mount-taken", "Remove or move one of the two."),
            Self::Unused => ("unused-map",
                "Add its map to the master map, remove it, or narrow automount_base."),
            Self::NoMaster => ("no-master-map",
                "Add auto.master to the source, or check automount_base and automount_master."),
            Self::SeveralMasters => ("several-master-maps",
                "Narrow automount_base to one of them. In FreeIPA, that is cn=LOCATION,cn=automount."),
        }
    }
}
