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
use crate::snapshot::{Digest, body};
use crate::source::quota::Quota;
use crate::source::{Fetch, Version};
use crate::store::{Store, StoreError, Writer};

const NOTE: &str = "reading.json";
/// For the targets, which mend what others have changed even while the source stands still.
const DIRECTORY: &str = "reading-directory";

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Reading {
    version: Version,
    fingerprint: Digest,
    findings: Vec<Finding>,
    directory_checksum: Option<u32>,
    /// Records have changed under this marker.
    is_marker_stuck: bool,
}

impl Reading {
    /// `None` if anything but the source has changed since, or if a time in it has come.
    pub fn load(inputs: &Inputs, store: &Store) -> Option<Self> {
        let (reading, now) = (
            store.note::<Option<Self>>(NOTE).ok()??,
            Timestamp::now().as_second(),
        );
        let Version {
            read_at,
            next_expiry,
            ..
        } = reading.version;
        let is_current = read_at <= now && next_expiry.is_none_or(|it| now < it);
        (is_current && reading.fingerprint == inputs.fingerprint(store)).then_some(reading)
    }

    /// The whole run, if the source has not changed either.
    pub fn shortcut(
        &self,
        config: &Config,
        source: &dyn Fetch,
        options: Options,
        store: &Store,
        writer: &Writer,
        console: Console,
    ) -> Result<Option<Run>, Error> {
        if self.is_marker_stuck
            || Timestamp::now().as_second() >= self.version.due_at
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

    /// Whether the full read after this one shows that the marker misses changes.
    pub fn exposes_marker(&self, next: &Version, has_changed: bool) -> bool {
        self.version.marker == next.marker && (has_changed || self.is_marker_stuck)
    }

    /// Once the cache and the ledger agree with what was read.
    pub fn new(
        version: Version,
        is_marker_stuck: bool,
        findings: &[Finding],
        inputs: &Inputs,
        store: &Store,
    ) -> Self {
        Self {
            version,
            fingerprint: inputs.fingerprint(store),
            findings: findings.into(),
            directory_checksum: None,
            is_marker_stuck,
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
