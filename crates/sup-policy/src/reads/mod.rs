//! Which of a source's reads to believe. One read takes several requests, and a change between two of
//! them can tear it: it then shows a state that never was, such as a user whom no group lists.

mod fingerprint;
mod identity;
mod majority;
mod memberships;
mod screening;
#[cfg(test)]
mod tests;

use sup_model::records::RawRecords;

pub use fingerprint::Fingerprint;
pub use majority::majority;
pub use memberships::Unsettled;
pub use screening::Screening;

/// One read of a source.
pub struct Reading {
    pub records: RawRecords,
    pub steadiness: Steadiness,
    /// The source's own note, by which a later read can tell that it got less than this one.
    pub bookmark: Option<String>,
    pub screening: Option<Screening>,
}

/// What a source knows of changes during a read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steadiness {
    /// Its reads are of one instant.
    Atomic,
    /// Its change marker stood still.
    Still,
    Unknown,
    /// It changed, or a reply may have been cut short.
    Doubtful,
}

/// What a read is told of those before it.
#[derive(Clone, Copy, Default)]
pub struct Earlier<'a> {
    /// The latest one. There is none under `--force`.
    pub bookmark: Option<&'a str>,
    /// The settings have changed since, so it may be of another server.
    pub is_reconfigured: bool,
    /// The last read was in this same run.
    pub is_repeat: bool,
}

impl Reading {
    pub fn new(records: RawRecords, steadiness: Steadiness) -> Self {
        Self {
            records,
            steadiness,
            bookmark: None,
            screening: None,
        }
    }
}

impl Steadiness {
    pub fn is_certain(self) -> bool {
        matches!(self, Self::Atomic | Self::Still)
    }

    /// For a read that no earlier one agrees with. The first sync of a host has nothing to take away.
    pub fn needs_confirming(self, is_first_sync: bool) -> bool {
        self == Self::Doubtful || self == Self::Unknown && !is_first_sync
    }
}
