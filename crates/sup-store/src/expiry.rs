//! How old a node's snapshot is, and when `[source] max_age` runs out.
//!
//! Both files lie beside the cache, since `keys` reads neither the configuration nor the state
//! folder. Each gives the expiry, so the loss of one neither lifts it nor locks anybody out.

use std::os::unix::fs::MetadataExt;
use std::{fmt, fs};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_io::atomic_file::{Draft, remove_if_there};
use sup_model::stamp::{CLOCK_SLACK, Stamp};

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::writer::Writer;

/// The expiry alone, on one line. It counts where the other is lost. Release 0.1.0 wrote only this.
const EXPIRY: &str = "keys-expire";
/// A checksum, a blank and the `Validity` in JSON.
const VALIDITY: &str = "snapshot-age";
const MODE: u32 = 0o644;

/// Times are seconds since 1970.
#[derive(Serialize, Deserialize)]
pub struct Validity {
    /// `None` if every record of the snapshot was lost.
    pub age: Option<SnapshotAge>,
    pub keys_expire_at: Option<i64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SnapshotAge {
    pub stamp: Stamp,
    /// When it was signed or, for one from the future, when it arrived.
    pub counted_from: i64,
    /// The last sync, for as long as each has found the signing still to come.
    pub seen_ahead_at: Option<i64>,
}

/// Why `keys` prints nobody's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lapse {
    TooOld,
    ClockSetBack,
    RecordsDamaged,
}

impl fmt::Display for Lapse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (cause, remedy) = match self {
            Self::TooOld => (
                "the last snapshot is older than [source] max_age",
                "Check the publisher, that this node can reach it, and both their clocks",
            ),
            Self::ClockSetBack => (
                "the clock has gone back to before the last snapshot, and [source] max_age is set",
                "Set the clock right, and run `sup-builder sync`",
            ),
            Self::RecordsDamaged => (
                "the record of when [source] max_age runs out is damaged",
                "Run `sup-builder sync`, which mends it",
            ),
        };
        write!(
            f,
            "{cause}, so nobody's keys work through `sup-builder keys`. {remedy}"
        )
    }
}

impl Store {
    pub fn validity(&self) -> Option<Validity> {
        let text = fs::read_to_string(self.dir.join(VALIDITY)).ok()?;
        let (sum, json) = text.split_once(' ')?;
        (sum.parse() == Ok(crc32fast::hash(json.as_bytes())))
            .then(|| serde_json::from_str(json).ok())?
    }

    /// As the file without a checksum has it.
    pub fn spare_keys_expiry(&self) -> Option<i64> {
        let line = fs::read_to_string(self.dir.join(EXPIRY)).ok()?;
        line.strip_suffix('\n')?.trim().parse().ok()
    }

    pub fn keys_lapse(&self) -> Option<Lapse> {
        let (age, expiry) = match (self.validity(), self.spare_keys_expiry()) {
            (Some(validity), _) => (validity.age, validity.keys_expire_at?),
            (None, Some(expiry)) => (None, expiry),
            (None, None) => {
                let is_unlimited = matches!(self.dir.join(EXPIRY).try_exists(), Ok(false));
                return (!is_unlimited).then_some(Lapse::RecordsDamaged);
            }
        };
        let now = Timestamp::now().as_second();
        match age {
            _ if now > expiry => Some(Lapse::TooOld),
            Some(age) if now + CLOCK_SLACK < age.counted_from => Some(Lapse::ClockSetBack),
            _ => None,
        }
    }

    /// `None` on a host that follows no snapshot.
    pub fn set_keys_expiry(
        &self,
        validity: Option<Validity>,
        _lock: &Writer,
    ) -> Result<(), StoreError> {
        let expiry = validity.as_ref().and_then(|it| it.keys_expire_at);
        let json = validity.and_then(|it| serde_json::to_string(&it).ok());
        let summed = json.map(|json| format!("{} {json}", crc32fast::hash(json.as_bytes())));
        self.keep_public(VALIDITY, summed)?;
        self.keep_public(EXPIRY, expiry.map(|time| format!("{time}\n")))
    }

    fn keep_public(&self, name: &str, text: Option<String>) -> Result<(), StoreError> {
        let path = self.dir.join(name);
        let holds = |text: &str| {
            path.metadata().is_ok_and(|it| it.mode() & 0o777 == MODE)
                && fs::read_to_string(&path).is_ok_and(|old| old == text)
        };
        let written = match text {
            None => remove_if_there(&path),
            Some(text) if holds(&text) => Ok(()),
            Some(text) => Draft::write(&path, text.as_bytes(), MODE).and_then(Draft::commit),
        };
        written.map_err(failed("write", &path))
    }
}
