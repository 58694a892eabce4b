//! `state/last-run.json`: how the runs have gone. It is apart from the ledger, so that it can
//! tell of damage to that.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, fs};

use serde::{Deserialize, Serialize};
use sup_cache::Counts;
use sup_io::atomic_file::{if_there, overwrite};
use sup_model::stamp::Stamp;
use sup_model::standstill::Standstill;

use crate::backlog::Work;
use crate::error::{StoreError, failed};
use crate::folder::Store;
use crate::writer::Writer;

const RECORD: &str = "last-run.json";
const VERSION: u32 = 1;

/// Times are seconds since 1970.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RunRecord {
    version: u32,
    /// How many times a cache has been published.
    pub generation: u64,
    /// That cache's mtime in seconds and nanoseconds, which shows up a publication whose run was
    /// killed before it got here.
    pub cache_written: Option<(i64, i64)>,
    #[serde(with = "CountFields")]
    pub totals: Counts,
    pub last_run: Option<LastRun>,
    /// How many syncs have gone on record, and which of them `last_run` is. They may end in another order.
    #[serde(default)]
    pub syncs: u64,
    #[serde(default)]
    pub last_run_number: u64,
    /// When the cache was last seen to agree with the source.
    pub last_good_run: Option<i64>,
    pub failures_in_a_row: u64,
    /// By the last run that got as far as a plan.
    pub refused: usize,
    /// They stand until a run passes the guard.
    pub objections: Vec<String>,
    /// Each target, with its error if it failed.
    pub targets: BTreeMap<String, Option<String>>,
    /// Of those that have any.
    #[serde(default)]
    pub target_notes: BTreeMap<String, TargetNotes>,
    /// The targets that are being updated, or were when their run was killed.
    #[serde(default)]
    pub work: BTreeMap<String, Work>,
    /// Who was to lose something by a run that published nothing. They stand until one gets through.
    #[serde(default)]
    pub withheld: Vec<String>,
    /// This and the next are for the commands that have no configuration to ask.
    pub metrics_file: Option<PathBuf>,
    #[serde(default)]
    pub stuck_after: Option<Duration>,
    /// The last that was applied, if the source is a snapshot.
    #[serde(default)]
    pub snapshot: Option<Stamp>,
    /// What the last snapshot that was heard of says of its publisher.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub publisher_stuck: Option<Standstill>,
    /// The last snapshot that this host has published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<Stamp>,
    /// Those of `[sources.NAME]`, in order of priority.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceNote>,
}

/// How one of several sources has fared.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceNote {
    pub name: String,
    /// When the cache last agreed with it.
    pub last_good: Option<i64>,
    /// Why it could not be read or admitted.
    pub error: Option<String>,
    /// Why the guard refuses its changes.
    pub objections: Vec<String>,
    /// Who keeps their access meanwhile.
    #[serde(skip)]
    pub withheld: Vec<String>,
    /// Who is parked all the same.
    #[serde(skip)]
    pub parked: Vec<String>,
}

impl SourceNote {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    pub fn is_behind(&self) -> bool {
        self.error.is_some() || !self.objections.is_empty()
    }

    /// For scripts.
    pub fn word(&self) -> &'static str {
        match self.error {
            Some(_) => "failed",
            None if self.is_behind() => "stopped-by-guard",
            None => "ok",
        }
    }

    pub fn failure(&self) -> Option<String> {
        let (name, error) = (&self.name, self.error.as_ref()?);
        Some(format!(
            "the source {name} has failed, so its changes and revocations wait: {error}"
        ))
    }

    /// Each with the source's name.
    pub fn named_objections(&self) -> impl Iterator<Item = String> {
        (self.objections.iter()).map(|it| format!("in the source {}, {it}", self.name))
    }
}

/// What a target had to say when it was last applied, besides its error.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TargetNotes {
    pub cautions: Vec<String>,
    pub unrevoked: Vec<Unrevoked>,
    /// Who has lost something since the target last got through all its steps.
    pub behind_on: BTreeSet<String>,
}

/// Somebody who has something that they should have lost.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Unrevoked {
    pub user: String,
    /// It ends in the remedy.
    pub why: String,
}

impl fmt::Display for Unrevoked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "not revoked from {}: {}", self.user, self.why)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LastRun {
    pub ended: i64,
    pub seconds: f64,
    /// As in `sync --json`.
    pub result: String,
    pub error: Option<String>,
}

impl LastRun {
    /// A refusal by the guard, a hold and a target's failure do not count.
    pub fn has_failed(&self) -> bool {
        ["failed", "stopped-by-strict"].contains(&self.result.as_str())
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Counts")]
struct CountFields {
    users: usize,
    parked: usize,
    groups: usize,
    memberships: usize,
    keys: usize,
    netgroups: usize,
}

impl RunRecord {
    /// Whether some source's records in the directory are from an earlier run.
    pub fn has_stale_source(&self) -> bool {
        (self.sources.iter()).any(|it| it.is_behind() && it.last_good.is_some())
    }

    /// After how long a sync counts as stuck.
    pub fn stuck_after(&self) -> Duration {
        self.stuck_after.unwrap_or(Duration::from_secs(15 * 60))
    }

    /// Starts a new generation, unless a sound cache with this mtime is the one on record.
    pub fn count_publication(&mut self, written: Option<(i64, i64)>) {
        if written != self.cache_written {
            self.generation = self.generation.saturating_add(1);
            self.cache_written = written;
        }
    }
}

impl Store {
    pub fn record(&self) -> Result<Option<RunRecord>, StoreError> {
        let path = self.state_dir().join(RECORD);
        let Some(bytes) = if_there(fs::read(&path)).map_err(failed("read", &path))? else {
            return Ok(None);
        };
        match serde_json::from_slice::<RunRecord>(&bytes) {
            Ok(record) if record.version == VERSION => Ok(Some(record)),
            _ => Err(StoreError::BadRecord(path)),
        }
    }

    /// The record to go on from, which is a fresh one in place of a damaged one.
    pub fn record_to_update(&self) -> RunRecord {
        let mut record = self.record().ok().flatten().unwrap_or_default();
        record.version = VERSION;
        let written = self.cache_written();
        if written != record.cache_written
            && let Ok(totals) = self.check()
        {
            record.totals = totals;
            record.count_publication(written);
        }
        record
    }

    pub fn cache_written(&self) -> Option<(i64, i64)> {
        let cache = self.cache_path().metadata().ok()?;
        Some((cache.mtime(), cache.mtime_nsec()))
    }
}

impl Writer {
    pub fn write_record(&self, record: &RunRecord) -> Result<(), StoreError> {
        let json = serde_json::to_vec(record)
            .map_err(|cause| failed("write", &self.state_dir().join(RECORD))(cause.into()))?;
        let _lock = self.lock_briefly()?;
        self.write_public_record(record);
        self.write_file(RECORD, &json)
            .or_else(|error| overwrite(&self.state_dir().join(RECORD), &json).map_err(|_| error))
    }
}
