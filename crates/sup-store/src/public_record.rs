//! What `status` needs, for those who may not enter the state folder. It lies beside the cache.

use std::fs;
use std::io;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_io::atomic_file::{Draft, if_there, overwrite, remove_if_there};
use sup_io::text::counted;

use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::lock::LOCK;
use crate::record::RunRecord;
use crate::writer::Writer;

const RECORD: &str = "runs.json";
const WITHHELD: &str = "only root may read why. Run `sup-builder status` as root";

#[derive(Serialize, Deserialize)]
pub struct PublicRecord {
    /// Without the text of errors and warnings, and without the names of people.
    pub record: RunRecord,
    /// Whether it leaves out somebody whose revocation waits.
    pub has_unrevoked: bool,
    held_since: Option<i64>,
}

impl PublicRecord {
    fn of(mut record: RunRecord, held_since: Option<Timestamp>) -> Self {
        let mut has_unrevoked = !std::mem::take(&mut record.withheld).is_empty();
        for (target, notes) in &mut record.target_notes {
            has_unrevoked |= !notes.unrevoked.is_empty() || !notes.behind_on.is_empty();
            let count = std::mem::take(notes).cautions.len();
            let caution = format!("{target} has {}: {WITHHELD}", counted(count, "warning"));
            notes.cautions.extend((count > 0).then_some(caution));
        }
        let errors = record.last_run.iter_mut().map(|it| &mut it.error);
        let errors = errors.chain(record.sources.iter_mut().map(|it| &mut it.error));
        for error in errors.chain(record.targets.values_mut()).flatten() {
            *error = WITHHELD.into();
        }
        record.metrics_file = None;
        Self {
            record,
            has_unrevoked,
            held_since: held_since.map(Timestamp::as_second),
        }
    }

    pub fn held_since(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.held_since?).ok()
    }
}

impl Store {
    /// Whether this process may not enter the state folder.
    pub fn is_state_closed(&self) -> bool {
        let lock = self.dir.join(LOCK).metadata();
        lock.is_err_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied)
    }

    pub fn public_record(&self) -> Result<Option<PublicRecord>, StoreError> {
        let path = self.dir.join(RECORD);
        let bytes = if_there(fs::read(&path)).map_err(failed("read", &path))?;
        let record = bytes.map(|it| serde_json::from_slice(&it)).transpose();
        record.map_err(|_| StoreError::BadRecord(path))
    }
}

impl Writer {
    /// No copy is better than an old one, which may be good news.
    pub(crate) fn write_public_record(&self, record: &RunRecord) {
        let (store, path) = (&self.store, self.store.dir.join(RECORD));
        let public = PublicRecord::of(record.clone(), store.hold().ok().flatten());
        let written = (serde_json::to_vec(&public).map_err(io::Error::from)).and_then(|json| {
            let replaced = Draft::write(&path, &json, 0o644).and_then(Draft::commit);
            replaced.or_else(|_| overwrite(&path, &json))
        });
        if written.is_err() {
            let _ = remove_if_there(&path);
        }
    }
}
