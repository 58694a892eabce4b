//! The last full read of a source that has a change marker. While the marker and all other inputs
//! are as they were, a run fetches no record.

use std::fs;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::inputs::{self, Inputs};
use super::{Options, Run};
use crate::config::Config;
use crate::console::Console;
use crate::directory::Directory;
use crate::draft::remove_if_there;
use crate::error::Error;
use crate::findings::Finding;
use crate::quota::Quota;
use crate::snapshot::{Digest, body};
use crate::source::{Coverage, Source, Version};
use crate::store::{Store, StoreError, Writer};

const NOTE: &str = "reading.json";
/// For the targets, which mend what others have changed even while the source stands still.
const DIRECTORY: &str = "reading-directory";

/// Holds the time until which the marker is not believed.
const DISTRUST: &str = "marker-distrust.json";
const DISTRUST_SECONDS: i64 = 7 * 24 * 60 * 60;
const MISSED_CHANGE: &str = "the source has changed, but its change marker has not, so for a week each \
    run reads it in full. If this recurs, set [source] change_marker = false";

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Reading {
    version: Version,
    settings: Digest,
    fingerprint: Digest,
    findings: Vec<Finding>,
    directory_checksum: Option<u32>,
}

impl Reading {
    pub fn load(store: &Store) -> Option<Self> {
        store.note(NOTE).ok()?
    }

    /// Before a full read: whatever that finds or fails at must not be hidden by the next shortcut.
    pub fn forget(writer: &Writer) -> Result<(), StoreError> {
        writer.keep_note(NOTE, &None::<Self>)
    }

    /// Whether nothing but the source can have changed since, and no time in it has come.
    fn holds(&self, inputs: &Inputs, store: &Store) -> bool {
        let (version, now) = (&self.version, Timestamp::now().as_second());
        (version.read_at..version.due_at).contains(&now)
            && version.next_expiry.is_none_or(|it| now < it)
            && self.fingerprint == inputs.fingerprint(store)
            && store.note(DISTRUST).unwrap_or(0) <= now
    }

    /// The whole run, if the source has not changed either.
    pub fn shortcut(
        &self,
        config: &Config,
        inputs: &Inputs,
        options: Options,
        store: &Store,
        writer: &Writer,
        console: Console,
    ) -> Result<Option<Run>, Error> {
        let Source::Records(source) = &config.source else {
            return Ok(None);
        };
        if !self.holds(inputs, store)
            || inputs::needs_full_run(options, &self.findings, store)
            || source.marker(&console.progress())?.as_ref() != Some(&self.version.marker)
        {
            return Ok(None);
        }
        let directory = self.directory(store);
        let is_whole = directory.is_some() || config.targets.is_empty();
        let run = || {
            inputs::unchanged_run(
                config,
                self.findings.clone(),
                directory.as_ref(),
                store,
                writer,
            )
        };
        Ok(is_whole.then(run).flatten())
    }

    fn directory(&self, store: &Store) -> Option<Directory> {
        let (checksum, bytes) = (
            self.directory_checksum?,
            fs::read(store.state_dir().join(DIRECTORY)).ok()?,
        );
        (crc32fast::hash(&bytes) == checksum).then_some(())?;
        Some(body::decode(&bytes, Quota::AMPLE).ok()?.directory)
    }

    /// Stops believing the marker if `next` shows that it misses changes.
    pub fn check_marker(
        last: Option<&Self>,
        next: &Version,
        inputs: &Inputs,
        writer: &Writer,
        console: Console,
    ) {
        let has_missed = last.is_some_and(
            |Self {
                 version, settings, ..
             }| {
                *settings == inputs.settings
                    && version.marker == next.marker
                    && version.checksum != next.checksum
            },
        );
        if has_missed {
            console.warn(MISSED_CHANGE);
        }
        if has_missed || next.coverage == Coverage::Partial {
            let until = next.read_at.saturating_add(DISTRUST_SECONDS);
            (writer.keep_note(DISTRUST, &until)).unwrap_or_else(|error| console.error(error));
        }
    }

    /// Once the cache and the ledger agree with what was read.
    pub fn new(version: Version, findings: &[Finding], inputs: &Inputs, store: &Store) -> Self {
        Self {
            version,
            settings: inputs.settings,
            fingerprint: inputs.fingerprint(store),
            findings: findings.into(),
            directory_checksum: None,
        }
    }

    pub fn keep(
        mut self,
        directory: Option<&Directory>,
        store: &Store,
        writer: &Writer,
    ) -> Result<(), StoreError> {
        match directory.and_then(|it| body::encode(it, "").ok()) {
            Some(bytes) => {
                writer.write_note(DIRECTORY, &bytes)?;
                self.directory_checksum = Some(crc32fast::hash(&bytes));
            }
            None => _ = remove_if_there(&store.state_dir().join(DIRECTORY)),
        }
        writer.keep_note(NOTE, &Some(self))
    }
}
