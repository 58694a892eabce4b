//! The last read of a source that has a change marker. While the marker and all other inputs are as
//! they were, a run fetches no record and builds nothing.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_io::failure::Failure;
use sup_model::findings::Finding;
use sup_model::records::Cursor;
use sup_store::{Key, StoreError, Writer, read_accepted};
use tracing::error;

use crate::candidate::{Candidate, FollowUp, Settled};
use crate::context::{Context, Extent};
use crate::digest::Digest;

/// The entry counts only while this empty file is there, since a file can be removed even on a full disk.
const MARK: &str = "checkpoint-directory";
/// Its name in release 0.1.0.
const FORMER_MARK: &str = "reading-directory";

const DISTRUST_SECONDS: i64 = 7 * 24 * 60 * 60;

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    cursor: Cursor,
    fingerprint: Digest,
    findings: Vec<Finding>,
}

impl Checkpoint {
    /// `None` if anything but the source has changed since, and in a dry run, which always reads.
    pub fn load(cx: &Context<'_>) -> Option<Self> {
        cx.writer
            .filter(|_| cx.store.state_dir().join(MARK).exists() && cx.store.has_accepted())?;
        let last: Self = cx.store.get::<Option<_>>(Key::Checkpoint).ok()??;
        (last.is_in_date(cx) && cx.may_reuse(last.fingerprint, &last.findings)).then_some(last)
    }

    pub fn cursor(&self) -> &Cursor {
        &self.cursor
    }

    /// Before a read: whatever that finds or fails at must not be hidden by the next reuse.
    pub fn forget(writer: &Writer) -> Result<(), StoreError> {
        [MARK, FORMER_MARK]
            .into_iter()
            .try_for_each(|name| writer.remove_file(name))
    }

    /// The last run's result, if the source has not changed.
    pub fn reuse(
        &self,
        changes_in_pieces: bool,
        marker: impl FnOnce() -> Result<Option<String>, Failure>,
        cx: &Context<'_>,
    ) -> Result<Option<Candidate>, Failure> {
        if has_uncounted_losses(changes_in_pieces, cx)
            || marker()?.as_ref() != Some(&self.cursor.marker)
        {
            return Ok(None);
        }
        cx.note_extent(Extent::Nothing);
        let (settings, findings) = (Arc::clone(cx.config.settings()), self.findings.clone());
        // The targets mend what others have changed even while the source stands still.
        let is_needed = settings.targets.need_directory();
        let accepted = is_needed.then(|| read_accepted(&cx.store.accepted_folder()));
        Ok(Candidate::unchanged(
            cx,
            settings,
            findings,
            accepted.flatten().map(|it| it.directory),
            Box::new(()),
        ))
    }

    /// Whether no time has come that calls for a full read.
    fn is_in_date(&self, cx: &Context<'_>) -> bool {
        let (cursor, now) = (&self.cursor, Timestamp::now().as_second());
        (cursor.read_at..cursor.due_at).contains(&now) && !cx.distrusts_marker()
    }
}

impl Context<'_> {
    pub fn distrusts_marker(&self) -> bool {
        self.store.get(Key::MarkerDistrust).unwrap_or(0) > Timestamp::now().as_second()
    }

    /// For a source that has found its marker to miss changes.
    pub fn distrust_marker(&self) {
        let until = Timestamp::now().as_second() + DISTRUST_SECONDS;
        if let Some(Err(error)) = self.writer.map(|it| it.set(Key::MarkerDistrust, &until)) {
            error!("{error}");
        }
    }
}

/// The guard's window counts what other nodes lose once it is sent, and only for a fresh read.
fn has_uncounted_losses(changes_in_pieces: bool, cx: &Context<'_>) -> bool {
    (changes_in_pieces || cx.is_watched())
        && cx.config.settings().targets.reach_fleet()
        && !cx.store.have_targets_followed()
}

/// Becomes the checkpoint, once the cache and the ledger agree with what was read.
impl FollowUp for Cursor {
    fn confirm(&self, settled: Settled<'_>, cx: &Context<'_>) -> Result<(), StoreError> {
        let checkpoint = Checkpoint {
            cursor: self.clone(),
            fingerprint: cx.fingerprint(),
            findings: settled.findings.into(),
        };
        settled.writer.set(Key::Checkpoint, &Some(checkpoint))?;
        settled.writer.write_file(MARK, b"")
    }
}
