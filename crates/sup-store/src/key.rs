//! The entries of `state.db`. Each belongs to one part of SUP, which gives its value a meaning.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    /// A node's last snapshot, and what it made of that.
    AppliedSnapshot,
    /// The source's cursor at the last full read, and that read's findings.
    Checkpoint,
    /// What the latest runs took away.
    GuardWindow,
    /// The homes that may hold a block of keys.
    KeyFiles,
    /// A fingerprint of the records that the last run went by, and how far their source had come.
    LastRead,
    /// Until when the source's change marker is not believed.
    MarkerDistrust,
    /// The key with which each node signs its receipts.
    NodeKeys,
    /// A publisher's own signatures, and which bodies it keeps.
    Publisher,
    /// Whose processes are still to be ended.
    Revocations,
    /// The highest snapshot that a node has taken.
    SerialFloor,
    /// The switches that `setup` applied, and what each edited file held before.
    Setup,
    /// Which accounts, associations and levels in Slurm are SUP's.
    Slurm,
    /// The netgroup file that the text target has written.
    TextNetgroup,
    /// Which of the optional requests Waldur has answered.
    Waldur,
}

impl Key {
    pub const ALL: [Self; 14] = [
        Self::AppliedSnapshot,
        Self::Checkpoint,
        Self::GuardWindow,
        Self::KeyFiles,
        Self::LastRead,
        Self::MarkerDistrust,
        Self::NodeKeys,
        Self::Publisher,
        Self::Revocations,
        Self::SerialFloor,
        Self::Setup,
        Self::Slurm,
        Self::TextNetgroup,
        Self::Waldur,
    ];

    /// It is stored, so it never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::AppliedSnapshot => "applied-snapshot",
            Self::Checkpoint => "checkpoint",
            Self::GuardWindow => "guard-window",
            Self::KeyFiles => "key-files",
            Self::LastRead => "last-read",
            Self::MarkerDistrust => "marker-distrust",
            Self::NodeKeys => "node-keys",
            Self::Publisher => "publisher",
            Self::Revocations => "revocations",
            Self::SerialFloor => "serial-floor",
            Self::Setup => "setup",
            Self::Slurm => "slurm",
            Self::TextNetgroup => "text-netgroup",
            Self::Waldur => "waldur",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|key| key.name() == name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
